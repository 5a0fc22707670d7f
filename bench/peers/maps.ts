// No authorizer, but the floor for one: two lookups in tables that were made in advance.
import type { Peer } from "./installed.js";

export const maps: Peer = async (_scopes, leaves) => {
  const tables = leaves.map(
    ({ grants }) => new Map(grants.map((grant) => [grant.resource, new Set(grant.operations)])),
  );
  return (ask) => tables[ask.leaf]?.get(ask.resource)?.has(ask.operation) === true;
};
