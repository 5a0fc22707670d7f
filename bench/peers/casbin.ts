// Casbin as its performance guide advises: few rules, granted to roles, with the role test last in the matcher.
import { OPERATIONS, RESOURCES } from "../support/workload.js";
import { installed, type Peer } from "./installed.js";

interface Casbin {
  newModelFromString(text: string): unknown;
  newEnforcer(model: unknown): Promise<{
    addPolicies(rules: string[][]): Promise<boolean>;
    addGroupingPolicies(rules: string[][]): Promise<boolean>;
    enforceSync(...request: unknown[]): boolean;
  }>;
}

const MODEL = `
[request_definition]
r = scope, resource, operation
[policy_definition]
p = role, resource, operation
[role_definition]
g = _, _
[policy_effect]
e = some(where (p.eft == allow))
[matchers]
m = r.resource == p.resource && r.operation == p.operation && g(r.scope, p.role)`;

const roleFor = (resource: string, operation: string) => `${resource}/${operation}`;

export const casbin: Peer = async (scopes, leaves) => {
  const { newEnforcer, newModelFromString } = installed<Casbin>("casbin");
  const enforcer = await newEnforcer(newModelFromString(MODEL));
  await enforcer.addPolicies(
    RESOURCES.flatMap((resource) => OPERATIONS.map((name) => [roleFor(resource, name), resource, name])),
  );
  await enforcer.addGroupingPolicies(
    scopes.flatMap(({ id, grants }) =>
      grants.flatMap(({ resource, operations }) => operations.map((name) => [id, roleFor(resource, name)])),
    ),
  );
  return (ask) => enforcer.enforceSync(leaves[ask.leaf]?.id, ask.resource, ask.operation);
};
