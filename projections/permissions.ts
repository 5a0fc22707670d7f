// Effective permissions, and the one evaluator that checks, admissions and audits share.
import { type Access, NO_ACCESS, type Permit, permits, taskAccess } from "../domain/authority.js";
import { boolean, list, nullable, oneOf, type Struct, string, struct, type TypeOf } from "../domain/codec.js";
import { Name, nameSet } from "../domain/name.js";
import { closedStatuses } from "../domain/status.js";
import type { Use } from "../domain/use.js";
import { resolvePath } from "../domain/view.js";
import type { Resource } from "./policy.js";
import { issuedAccess, type Scope } from "./scopes.js";
import type { State } from "./state.js";

/** Anyone of whom it can be asked what they may do. */
export type Holder = { readonly kind: "operator" } | { readonly kind: "scope"; readonly scope: Scope };

export const holderOf = (scope: Scope): Holder => ({ kind: "scope", scope });

function accessTo(holder: Holder, resource: Resource): Access {
  if (holder.kind === "operator") return resource.ceiling;
  if (holder.scope.closure) return NO_ACCESS;
  return taskAccess(issuedAccess(holder.scope, resource.name), resource.ceiling);
}

/** What `holder` may use and delegate on a resource, derived from the present state. */
export function accessOf(state: State, holder: Holder, name: string): Access {
  const resource = state.policy.resources.get(name);
  return resource ? accessTo(holder, resource) : NO_ACCESS;
}

/** The resources that a holder can see, in order of name. */
export function resourcesOf(state: State, holder: Holder): Resource[] {
  const { resources } = state.policy;
  if (holder.kind === "operator") return [...resources.values()];
  return nameSet(holder.scope.grants.map((grant) => grant.resource)).flatMap((name) => resources.get(name) ?? []);
}

const reasons = ["granted", "not_permitted", "outside_view", ...closedStatuses] as const;
export const verdictFields = {
  required: { allowed: boolean, reason: oneOf(reasons, "a reason") },
  optional: { resolved_path: string },
};
export type Verdict = Struct<typeof verdictFields.required, typeof verdictFields.optional>;

const GRANTED: Verdict = { allowed: true, reason: "granted" };
const denied = (reason: Verdict["reason"]): Verdict => ({ allowed: false, reason });

export function evaluate(state: State, holder: Holder, { resource: name, operation, path }: Use): Verdict {
  if (holder.kind === "scope" && holder.scope.closure) return denied(holder.scope.closure.status);
  const resource = state.policy.resources.get(name);
  if (!resource) return denied("not_permitted");
  const access = accessTo(holder, resource);
  if (!permits(access.use, operation)) return denied("not_permitted");
  // A resource without views is granted whole, so no path can lie outside it.
  if (path === undefined || resource.views === null) return GRANTED;
  const resolved = resolvePath(resource.views, access.view, operation, path);
  return resolved === undefined
    ? denied("outside_view")
    : { allowed: true, reason: "granted", resolved_path: resolved };
}

export const Permission = struct({
  resource: Name,
  operations: list(Name),
  delegation: list(Name),
  data_root: nullable(string),
  data_root_chain: list(string),
  conditions: list(struct({})),
});
export type Permission = TypeOf<typeof Permission>;

export const operationsIn = (alternatives: readonly Permit[]): string[] =>
  nameSet(alternatives.flatMap((alternative) => alternative.operations));

/** A holder's effective permissions: one row for each resource on which it may use or delegate anything. */
export const permissionsOf = (state: State, holder: Holder): Permission[] =>
  resourcesOf(state, holder).flatMap((resource) => {
    const { use, delegate, view } = accessTo(holder, resource);
    if (use.length === 0 && delegate.length === 0) return [];
    return {
      resource: resource.name,
      operations: operationsIn(use),
      delegation: operationsIn(delegate),
      data_root: view.root || null,
      data_root_chain: view.chain,
      conditions: [],
    };
  });
