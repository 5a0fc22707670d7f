import type { Result } from "../../client/client.js";
import { counted, fields, names, table, tree } from "./layout.js";

export type Scope = Result<"scope.inspect">["scope"];
type Permission = Result<"access.inspect">["resources"][number];
type Grant = Scope["grants"][number];

export const scopeTitle = ({ id, name }: Pick<Scope, "id" | "name">): string =>
  name === null ? id : `${name} (${id})`;

function standing({ id, status, closure, expires_at }: Scope): string {
  if (!closure) return expires_at === null ? status : `${status} until ${expires_at}`;
  const how = closure.origin === id ? "" : ` with ${closure.origin}`;
  return `${status}${how} at ${closure.at}${closure.reason === null ? "" : `: ${closure.reason}`}`;
}

/** A grant or an effective permission, on one line. */
export function grantLine(grant: Grant | Permission): string {
  const { resource, operations = [], delegation = [], data_root } = grant;
  const parts = [
    ...(operations.length > 0 ? [`use ${names(operations)}`] : []),
    ...(delegation.length > 0 ? [`delegate ${names(delegation)}`] : []),
  ];
  return `${resource}${data_root ? ` under ${data_root}` : ""}: ${parts.join("; ")}`;
}

const grantTable = (grants: readonly (Grant | Permission)[], empty: string): string[] =>
  table(
    ["RESOURCE", "USE", "DELEGATE", "VIEW"],
    grants.map((grant) => [
      grant.resource,
      names(grant.operations ?? []),
      names(grant.delegation ?? []),
      grant.data_root,
    ]),
    empty,
  );

export const renderScope = ({ scope }: { scope: Scope }): string[] => [
  ...fields({
    scope: scope.id,
    name: scope.name,
    status: standing(scope),
    parent: scope.parent,
    issued: `${scope.created_at} by ${scope.issued_by}`,
  }),
  "",
  ...grantTable(scope.grants, "It was issued no grants."),
];

export const renderScopeTree = <Node extends Scope>(scopes: readonly Node[], details: (scope: Node) => string[]) =>
  scopes.length === 0
    ? ["No scopes."]
    : tree(scopes, (scope) => [`${scopeTitle(scope)}  ${standing(scope)}`, ...details(scope)]);

export function* renderRevocation({ scope, closed, running_jobs, running_count }: Result<"scope.revoke">) {
  yield closed === 0
    ? `${scopeTitle(scope)} was already ${scope.status}. Nothing changed.`
    : `Revoked ${scopeTitle(scope)}, which closed ${counted(closed, "scope")}.`;
  if (running_count === 0) return;
  yield `Still running, ${counted(running_count, "job")}; \`ambit job cancel ID\` asks one to stop:`;
  for (const id of running_jobs) yield `  ${id}`;
}

export const renderAccess = ({ scope, resources }: Result<"access.inspect">): string[] => [
  scope ? `${scopeTitle(scope)}  ${standing(scope)}` : "operator",
  "",
  ...grantTable(resources, "No permissions."),
];
