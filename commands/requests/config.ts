import * as E from "fp-ts/lib/Either.js";
import { pipe } from "fp-ts/lib/function.js";
import { boolean, described, integer, list, string } from "../../domain/codec.js";
import { limits } from "../../domain/limits.js";
import { ScopeId } from "../../domain/name.js";
import { ResourceChange, resourceChanges, samePolicy, settingChanges } from "../../domain/policy.js";
import { closedBy } from "../../projections/closure.js";
import type { Arguments } from "../request.js";
import { command } from "../request.js";

export const configApply = command({
  name: "config.apply",
  description: "Read the workspace file again, and make it the policy",
  callers: "operators",
  result: {
    changed: boolean,
    resources: list(ResourceChange),
    settings: described(list(string), "The other settings that changed"),
    closed: described(integer(0), "How many scopes this invalidated"),
    invalidated: described(list(ScopeId), "The first 1,000 of them"),
  },
  example: {},

  prepare: ({ workspace }, args: Arguments) =>
    pipe(
      args.dry_run ? workspace.preview() : workspace.reload(),
      E.map((file) => file.policy),
    ),

  decide: (state, { args: policy }) =>
    E.right(samePolicy(state.policy.source, policy) ? [] : [{ type: "ConfigApplied", data: policy }]),

  reply(state, { args: policy }, events) {
    if (events.length === 0) return { changed: false, resources: [], settings: [], closed: 0, invalidated: [] };
    const [previous, invalidated] = [state.policy.previous?.source ?? null, closedBy(state, events[0])];
    return {
      changed: true,
      resources: resourceChanges(previous, policy),
      settings: settingChanges(previous, policy),
      closed: invalidated.length,
      invalidated: invalidated.slice(0, limits.pageItems),
    };
  },
});
