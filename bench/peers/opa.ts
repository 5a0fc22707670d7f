// OPA, as Wasm and as a server. As its performance guide advises, the data is objects and the rule needs no search.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import type { Exchange } from "../load/load.js";
import { eventually, freePort, LOOPBACK, programNamed, start } from "../support/programs.js";
import type { Ask, Scope } from "../support/workload.js";
import { installed, type Peer } from "./installed.js";

interface OpaWasm {
  loadPolicy(wasm: Buffer): Promise<{ setData(data: object): void; evaluate(input: object): { result: boolean }[] }>;
}

const POLICY = `package bench

default allow := false

allow if data.scopes[input.scope][input.resource][input.operation]
`;

const keyed = <A>(items: readonly A[], entry: (item: A) => [string, unknown]) => Object.fromEntries(items.map(entry));

const dataOf = (scopes: readonly Scope[]) => ({
  scopes: keyed(scopes, ({ id, grants }) => [
    id,
    keyed(grants, ({ resource, operations }) => [resource, keyed(operations, (name) => [name, true])]),
  ]),
});

const inputOf = (leaves: readonly Scope[], { leaf, resource, operation }: Ask) => ({
  scope: leaves[leaf]?.id,
  resource,
  operation,
});

export const opaWasm: Peer = async (scopes, leaves) => {
  const { loadPolicy } = installed<OpaWasm>("@open-policy-agent/opa-wasm");
  writeFileSync("policy.rego", POLICY);
  execFileSync(programNamed("opa"), ["build", "--target", "wasm", "--entrypoint", "bench/allow", "policy.rego"]);
  const policy = await loadPolicy(execFileSync("tar", ["-xzOf", "bundle.tar.gz", "/policy.wasm"], { stdio: "pipe" }));
  policy.setData(dataOf(scopes));
  return (ask) => policy.evaluate(inputOf(leaves, ask))[0]?.result === true;
};

/** Gives the URL of the decision. The server logs no request, and calls nobody. */
export async function opaServer(scopes: readonly Scope[]): Promise<string> {
  const [program, address] = [programNamed("opa"), `${LOOPBACK}:${await freePort()}`];
  writeFileSync("policy.rego", POLICY);
  writeFileSync("data.json", JSON.stringify(dataOf(scopes)));
  const options = ["--skip-version-check", "--log-level", "error", "--optimize-store-for-read-speed"];
  await start(program, ["run", "--server", "--addr", address, ...options, "policy.rego", "data.json"]);
  await eventually(async () => assert.ok((await fetch(`http://${address}/health`)).ok), 30_000);
  return `http://${address}/v1/data/bench/allow`;
}

export const opaChecks = (leaves: readonly Scope[], asks: readonly Ask[]): Exchange[] =>
  asks.map((ask) => ({
    token: "unused",
    body: JSON.stringify({ input: inputOf(leaves, ask) }),
    expected: `"result":${ask.allowed}`,
  }));
