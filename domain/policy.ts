import { Charges } from "./budget.js";
import { integer, list, nullable, oneOf, string, struct, type TypeOf } from "./codec.js";
import { digest } from "./digest.js";
import { Seconds } from "./instant.js";
import { Name, nameSet, Principal, WorkspaceName } from "./name.js";
import { providerNames } from "./provider.js";
import { Oidc } from "./sign-in.js";

/** The version of the log's format that this release writes, and the newest that it reads. */
export const FORMAT = 1;

/** A resource as the log knows it. Its other options appear as digests only, since they may be secrets. */
export const ResourcePolicy = struct(
  {
    name: Name,
    provider: oneOf(providerNames, "a provider"),
    operations: list(Name),
    paths: list(Name),
    lock_key: Name,
    identity: string,
    options: list(struct({ name: Name, digest: string })),
    permissions: list(Name),
    delegation: list(Name),
  },
  { costs: list(struct({ operation: Name, charges: Charges })) },
);
export type ResourcePolicy = TypeOf<typeof ResourcePolicy>;

/** The operator's ceiling: all of the workspace file that a decision depends on. */
export const Policy = struct(
  {
    format: integer(1),
    workspace: WorkspaceName,
    /** A digest of the file's path and the state directory, where those belong to every scope's identity. */
    location: nullable(string),
    operators: list(Principal, { min: 1 }),
    resources: list(ResourcePolicy),
    supervisors: list(struct({ principal: Principal, resource: Name, operations: list(Name) })),
    runs: struct({ ttl_seconds: Seconds, ceiling_seconds: Seconds }),
  },
  { oidc: Oidc },
);
export type Policy = TypeOf<typeof Policy>;

export const ResourceChange = struct({
  resource: Name,
  change: oneOf(["added", "removed", "identity", "policy"], "a kind of change"),
  /** The options whose digests differ, for a change of identity. */
  options: list(Name),
});
export type ResourceChange = TypeOf<typeof ResourceChange>;

export const samePolicy = (a: unknown, b: unknown): boolean => digest(a ?? null) === digest(b ?? null);

function changeOf(resource: string, before?: ResourcePolicy, after?: ResourcePolicy): ResourceChange[] {
  if (!before || !after) return [{ resource, change: before ? "removed" : "added", options: [] }];
  if (before.identity === after.identity) {
    return samePolicy(before, after) ? [] : [{ resource, change: "policy", options: [] }];
  }
  const all = [...before.options, ...after.options];
  const differing = all.filter((a) => !all.some((b) => a !== b && a.name === b.name && a.digest === b.digest));
  return [{ resource, change: "identity", options: nameSet(differing.map((option) => option.name)) }];
}

const resourcesByName = (policy: Policy | null): ReadonlyMap<string, ResourcePolicy> =>
  new Map(policy?.resources.map((resource) => [resource.name, resource]));

export function resourceChanges(before: Policy | null, after: Policy): ResourceChange[] {
  const [old, next] = [resourcesByName(before), resourcesByName(after)];
  return nameSet([...old.keys(), ...next.keys()]).flatMap((name) => changeOf(name, old.get(name), next.get(name)));
}

/** The names of the settings that differ, resources apart. */
export const settingChanges = (before: Policy | null, after: Policy): string[] =>
  (Object.keys({ ...after, ...before }) as (keyof Policy)[]).filter(
    (key) => before !== null && key !== "resources" && !samePolicy(before[key], after[key]),
  );
