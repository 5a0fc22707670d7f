// Grants as they were issued, and permissions as they are in effect.
import type { Result } from "../../client/client.js";
import { NONE, names, table } from "./layout.js";

type Permission = Result<"access.inspect">["resources"][number];
type Grant = Result<"scope.inspect">["scope"]["grants"][number];
type Alternative = Permission["conditions"][number];

export function conditionsText({
  patterns,
  authors,
  labels,
}: Pick<Alternative, "patterns" | "authors" | "labels">): string {
  return [
    ...patterns.map((pattern) => JSON.stringify(pattern)),
    ...authors.map((author) => `written by ${author}`),
    ...(labels ? [labels.length > 0 ? `no label but ${labels.join(" or ")}` : "unlabelled"] : []),
  ].join(" and ");
}

/** The ways in which a grant or a permission allows something, each with its conditions. */
function waysOf(grant: Grant | Permission): Alternative[] {
  const { operations = [], delegation = [] } = grant;
  if ("conditions" in grant) {
    return grant.conditions.length > 0
      ? [...grant.conditions]
      : [{ operations, delegation, patterns: [], authors: [], labels: null }];
  }
  const { pattern, own, labels = null } = grant;
  return [{ operations, delegation, patterns: pattern ? [pattern] : [], authors: own ? ["its holder"] : [], labels }];
}

function wayText(way: Alternative): string {
  const sides = Object.entries({ use: way.operations, delegate: way.delegation }).filter(([, list]) => list.length > 0);
  const where = conditionsText(way);
  return sides.map(([side, list]) => `${side} ${names(list)}`).join("; ") + (where && ` where ${where}`);
}

export const grantLine = (grant: Grant | Permission): string =>
  `${grant.resource}${grant.data_root ? ` under ${grant.data_root}` : ""}: ${waysOf(grant).map(wayText).join("; or ")}`;

export const grantTable = (grants: readonly (Grant | Permission)[], empty: string): string[] =>
  table(
    ["RESOURCE", "USE", "DELEGATE", "VIEW", "CONDITIONS"],
    grants.flatMap((grant) =>
      waysOf(grant).map((way) => [
        grant.resource,
        names(way.operations),
        names(way.delegation),
        grant.data_root,
        conditionsText(way) || NONE,
      ]),
    ),
    empty,
  );
