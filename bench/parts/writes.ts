// Whether writes elsewhere slow a check down. Only the checks are timed.
import { openWorkspace } from "../../adapters/library.js";
import { boundTo, type Decide, stopwatch, TIMING_HEADINGS, timingCells } from "../support/deciders.js";
import { openScopes } from "../support/events.js";
import { inTurns, mapValues, median, spreadOf } from "../support/measure.js";
import { atMost, type Cell, judged, report } from "../support/report.js";
import { scale } from "../support/scale.js";
import { asksOf, DEPTH, leafOf, leavesOf, RESOURCES } from "../support/workload.js";
import { workspaceWith } from "../support/workspace.js";

const CHECKS_PER_WRITE = 99;
const [chains, writesPerTurn] = [scale.scopes / DEPTH, 2 * scale.turnMs];
const spareChains = scale.rounds * writesPerTurn;
const workspace = await openWorkspace((await workspaceWith(openScopes(chains + spareChains))).path);
const [operator, leaves] = [workspace.asOperator(), leavesOf(chains)];
const [ambit, asks] = [await boundTo(workspace, leaves), asksOf(leaves)];

let [revoked, granted] = [0, 0];
/** By turns, revokes the leaf of a chain that does not ask, and changes a standing grant on a resource in use. */
function write(): Promise<unknown> {
  if (revoked === granted) return operator.scope.revoke({ id: leafOf(chains + revoked++).id });
  const lap = Math.floor(granted / RESOURCES.length);
  const resource = RESOURCES[granted++ % RESOURCES.length] as string;
  return operator.grant.put({ principal: "agent:other", resource, operations: [lap % 2 ? "data.read" : "data.list"] });
}

async function rowsFor(suffix: string, decide: Decide): Promise<Cell[][]> {
  const time = stopwatch({ decide, asks });
  time(10 * asks.length);
  async function turn(between?: () => Promise<unknown>): Promise<number[]> {
    const runs: number[] = [];
    while (runs.length < writesPerTurn) {
      await between?.();
      runs.push(time(CHECKS_PER_WRITE));
    }
    return runs;
  }
  const turns = await inTurns(scale.rounds, { quiet: () => turn(), busy: () => turn(write) });
  const { quiet, busy } = mapValues(turns, (results) => ({
    mean: median(results.map((runs) => runs.reduce((sum, micros) => sum + micros) / runs.length)),
    ...spreadOf(results.flat()),
  }));
  return [
    [`no writes${suffix}`, ...timingCells(quiet)],
    [`1% writes${suffix}`, ...timingCells(busy), ...judged(busy.mean / quiet.mean, atMost(2))],
  ];
}

report(
  `A synchronous check among revocations and grant changes (percentiles are of runs of ${CHECKS_PER_WRITE})`,
  ["setting", ...TIMING_HEADINGS, "ratio", "target", "met"],
  [...(await rowsFor("", ambit.withoutPath)), ...(await rowsFor(", with a path", ambit.withPath))],
);
