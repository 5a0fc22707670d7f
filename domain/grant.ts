import * as t from "io-ts";
import { at, described, list, refine, struct, type TypeOf } from "./codec.js";
import { fail } from "./fault.js";
import { limits } from "./limits.js";
import { Name } from "./name.js";
import { quote } from "./suggestion.js";
import { Path } from "./view.js";

const Operations = list(Name, { max: limits.declarations });

export const TaskGrant = refine(
  struct(
    { resource: Name },
    {
      operations: described(Operations, "What the scope may use itself"),
      delegation: described(Operations, "What it may hand on"),
      data_root: described(Path, "Its view, relative to the parent's"),
    },
  ),
  (grant, context) =>
    grant.operations?.length || grant.delegation?.length
      ? t.success(grant)
      : fail(context, "must list at least one operation in operations or delegation"),
);
export type TaskGrant = TypeOf<typeof TaskGrant>;

export const TaskGrants = refine(list(TaskGrant, { min: 1, max: limits.listLength }), (grants, context) => {
  for (const [index, { resource }] of grants.entries()) {
    if (grants.findIndex((other) => other.resource === resource) === index) continue;
    const hint = () => "put all of a resource's operations in one grant";
    return fail(at(context, String(index)), `names ${quote(resource)} a second time`, hint);
  }
  return t.success(grants);
});
