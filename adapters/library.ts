// Everything that `import … from "ambit"` offers.
import { LOG_ACCESS } from "../commands/caller.js";
import { type Client, clientOf } from "./client/client.js";
import { remoteTransport } from "./client/remote.js";
import { type ConnectOptions, embeddedTransport, type Transport } from "./client/transport.js";

export { AmbitError } from "../domain/refusal.js";
export type { Args, Client, Result } from "./client/client.js";

export interface Connection {
  /** A client that acts with this token and no more. */
  as(token: string): Client;
  /** Finishes the requests under way, and lets go of the log or the server. */
  close(): Promise<void>;
}

export interface Workspace extends Connection {
  /** A client that acts as the first operator. Access to the log is the trust boundary, so it needs no token. */
  asOperator(): Client;
}

const connectionOf = (transport: Transport): Connection => ({
  as: (token) => clientOf(transport, typeof token === "string" ? token : ""),
  close: () => transport.close(),
});

/** Runs the engine in this process, on the workspace that `file` describes. */
export async function openWorkspace(file: string): Promise<Workspace> {
  const { openEngine } = await import("./workspace.js");
  const transport = embeddedTransport((await openEngine(file)).engine);
  return { ...connectionOf(transport), asOperator: () => clientOf(transport, LOG_ACCESS) };
}

/** Reaches a server at an `http://`, `https://` or `nats://` address. */
export const connect = async (url: string, options: ConnectOptions = {}): Promise<Connection> =>
  connectionOf(await remoteTransport(url, options));
