// CASL, with one ability built in advance for each scope, and subjects as plain types: its fastest form.
import { installed, type Peer } from "./installed.js";

interface Casl {
  createMongoAbility(rules: { action: string[]; subject: string }[]): { can(action: string, subject: string): boolean };
}

export const casl: Peer = async (_scopes, leaves) => {
  const { createMongoAbility } = installed<Casl>("@casl/ability");
  const abilities = leaves.map(({ grants }) =>
    createMongoAbility(grants.map(({ resource, operations }) => ({ action: operations, subject: resource }))),
  );
  return (ask) => abilities[ask.leaf]?.can(ask.operation, ask.resource) === true;
};
