// The workspace that histories start from, and the edits that they make to its file.

import fc from "fast-check";
import { DECLARED_PATHS } from "./bodies.js";
import { among, index, sometimes, subset, weighted } from "./choices.js";
import { permitted, supported } from "./reference/config.js";

const resources = {
  archive: { provider: "s3", bucket: "acme", prefix: "runs" },
  billing: { provider: "external", operations: ["quote", "refund"], paths: DECLARED_PATHS },
  inputs: { provider: "local", root: "./inputs" },
  notes: { provider: "records", paths: DECLARED_PATHS },
  results: { provider: "local", root: "./results", properties: { owner: "research" } },
};

export const RESOURCES = Object.keys(resources);
export const PRINCIPALS = ["agent:lead", "agent:worker", "human:asker"];
export const operationsOn = (name) => supported({ resources }, name);

const forEach = (names, value) => Object.fromEntries(names.map((name) => [name, value(name)]));

export const FIRST_CONFIG = {
  resources,
  delegation: { ...forEach(RESOURCES, operationsOn), inputs: ["data.list", "data.read", "data.stat"] },
  supervisors: { "agent:lead": { notes: ["put", "query", "take"], inputs: ["data.read"] } },
  runs: { ttl_seconds: 65, ceiling_seconds: 80 },
};

const without = (section, name) =>
  section && Object.fromEntries(Object.entries(section).filter(([key]) => key !== name));
const reversed = (section) => Object.fromEntries(Object.entries(section).reverse());

const withOptions = (file, name, options) => ({
  ...file,
  resources: { ...file.resources, [name]: { ...file.resources[name], ...options } },
});

const EDITS = {
  permissions(file, name, mask) {
    const present = forEach(Object.keys(file.resources), (other) => permitted(file, other));
    return { ...file, permissions: { ...present, [name]: subset(operationsOn(name), mask) } };
  },
  delegation: (file, name, mask) => ({
    ...file,
    delegation: { ...file.delegation, [name]: subset(operationsOn(name), mask) },
  }),
  permitNothing: (file) => ({ ...file, permissions: {} }),
  delegateNothing: (file) => ({ ...file, delegation: undefined }),
  properties: (file, name, mask) => withOptions(file, name, { properties: { owner: `team-${mask % 2}` } }),
  lockKey: (file, name) => withOptions(file, name, { lock_key: "shared" }),
  fewerPaths: (file) => (file.resources.notes ? withOptions(file, "notes", { paths: DECLARED_PATHS.slice(1) }) : file),
  respell(file, name) {
    const next = withOptions(file, name, reversed({ lock_key: name, ...file.resources[name] }));
    return { ...next, resources: reversed(next.resources) };
  },
  remove(file, name) {
    if (Object.keys(file.resources).length === 1) return file;
    const sections = forEach(["resources", "permissions", "delegation"], (section) => without(file[section], name));
    return { ...file, ...sections, supervisors: { "agent:lead": without(file.supervisors["agent:lead"], name) } };
  },
  restore: () => FIRST_CONFIG,
};

const edit = fc.record({
  change: weighted({
    restore: 8,
    permissions: 5,
    delegation: 5,
    permitNothing: 1,
    delegateNothing: 1,
    properties: 2,
    lockKey: 1,
    fewerPaths: 2,
    respell: 2,
    remove: 2,
  }),
  resource: among(...RESOURCES),
  mask: index,
});

export const maybeEdit = (percent) => sometimes(percent, edit);

/** Editing a resource that was removed puts everything back. */
export const edited = (file, { change, resource, mask }) =>
  file.resources[resource] ? EDITS[change](file, resource, mask) : FIRST_CONFIG;
