// Whether the cost of a check grows with the depth of the scope's chain.
import assert from "node:assert/strict";
import type { ScopeId } from "../domain/name.js";
import { evaluate, holderOf } from "../projections/permissions.js";
import { microsEach, report } from "./measure.js";
import { inScratchWorkspace, USE } from "./workspace.js";

const [EVALUATIONS, REQUESTS, IN_FLIGHT] = [200_000, 12_800, 64];

export const depth = () =>
  inScratchWorkspace(async ({ engine: { state }, as, chain }) => {
    async function measure(depth: number): Promise<[number, number]> {
      const { id, token } = await chain(depth);
      const [holder, client] = [holderOf(state.scopes.require(id as ScopeId)), as(token)];
      const evaluator = await microsEach(EVALUATIONS, 7, () => {
        for (let count = 0; count < EVALUATIONS; count++) assert.ok(evaluate(state, holder, USE).allowed);
      });
      const caller = async () => {
        for (let count = 0; count < REQUESTS / IN_FLIGHT; count++) assert.ok((await client.check(USE)).allowed);
      };
      return [evaluator, await microsEach(REQUESTS, 5, () => Promise.all(Array.from({ length: IN_FLIGHT }, caller)))];
    }
    await measure(4);
    const base = await measure(1);
    const results = [[1, base] as const, [8, await measure(8)] as const, [32, await measure(32)] as const];
    report("A check, by depth of chain", [
      ["depth", "evaluator, µs", "× depth 1", "embedded request, µs", "× depth 1"],
      ...results.map(([depth, [bare, full]]) => [String(depth), bare, bare / base[0], full, full / base[1]]),
    ]);
  });
