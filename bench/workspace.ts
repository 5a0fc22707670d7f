import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Client, clientOf } from "../adapters/client/client.js";
import { embeddedTransport } from "../adapters/client/transport.js";
import { type OpenWorkspace, openEngine } from "../adapters/workspace.js";
import { type Credential, LOG_ACCESS } from "../commands/caller.js";

export const USE = { resource: "inputs", operation: "data.read", path: "reports/q3.csv" };
export const GRANTS = [{ resource: "inputs", operations: ["data.read"], delegation: ["data.read"] }];

export interface Bench extends OpenWorkspace {
  as(credential: Credential): Client;
  /** Issues a chain of scopes, and gives the last. */
  chain(depth: number): Promise<{ id: string; token: string }>;
}

export async function inScratchWorkspace(work: (bench: Bench) => Promise<void>): Promise<void> {
  const directory = mkdtempSync(join(tmpdir(), "ambit-bench-"));
  const config = { resources: { inputs: { provider: "local", root: "." } }, delegation: { inputs: ["data.read"] } };
  writeFileSync(join(directory, "ambit.yaml"), JSON.stringify(config));
  const workspace = await openEngine(join(directory, "ambit.yaml"));
  const as = (credential: Credential) => clientOf(embeddedTransport(workspace.engine), credential);
  async function chain(depth: number): Promise<{ id: string; token: string }> {
    const parent = depth > 1 ? (await chain(depth - 1)).token : LOG_ACCESS;
    const { scope, token } = await as(parent).scope.create({ grants: GRANTS });
    return { id: scope.id, token };
  }
  try {
    await work({ ...workspace, as, chain });
  } finally {
    await workspace.engine.close();
    rmSync(directory, { recursive: true });
  }
}
