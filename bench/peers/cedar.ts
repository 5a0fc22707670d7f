// Cedar with its policy parsed in advance. A request carries only the entity that it needs: the scope.
import assert from "node:assert/strict";
import { installed, type Peer } from "./installed.js";

interface Cedar {
  preparsePolicySet(id: string, policies: { staticPolicies: string }): { type: string };
  statefulIsAuthorized(call: object): { type: string; response?: { decision: string } };
}

const POLICY = "permit (principal, action, resource) when { principal.uses.contains(context.use) };";

export const cedar: Peer = async (_scopes, leaves) => {
  const { preparsePolicySet, statefulIsAuthorized } = installed<Cedar>("@cedar-policy/cedar-wasm/nodejs");
  assert.equal(preparsePolicySet("bench", { staticPolicies: POLICY }).type, "success");
  const entities = leaves.map(({ id, grants }) => ({
    uid: { type: "Scope", id },
    attrs: { uses: grants.flatMap(({ resource, operations }) => operations.map((name) => `${resource}/${name}`)) },
    parents: [],
  }));
  return ({ leaf, resource, operation }) =>
    statefulIsAuthorized({
      principal: entities[leaf]?.uid,
      action: { type: "Action", id: operation },
      resource: { type: "Resource", id: resource },
      context: { use: `${resource}/${operation}` },
      preparsedPolicySetId: "bench",
      entities: [entities[leaf]],
    }).response?.decision === "allow";
};
