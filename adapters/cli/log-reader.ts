// Reading the log without ever appending to it, locally or through a server.
import * as E from "fp-ts/lib/Either.js";
import { admit, identify, LOG_ACCESS } from "../../commands/caller.js";
import type { LogReader } from "../../commands/ports.js";
import { EMPTY_LOG } from "../../domain/chain.js";
import { instantAt } from "../../domain/instant.js";
import { orThrow } from "../../domain/refusal.js";
import { stateAt } from "../../replay/state-at.js";
import { clientOf } from "../client/client.js";
import { remoteLog } from "../client/remote-log.js";
import { openLogToRead } from "../workspace.js";
import { binding, type GlobalOptions, withSession, workspaceFile } from "./session.js";

const NO_LOG: LogReader = { head: async () => EMPTY_LOG, read: async () => [] };

export async function withLog<A>(
  options: GlobalOptions,
  verb: string,
  work: (log: LogReader) => Promise<A>,
): Promise<A> {
  if (options.url !== undefined) {
    return withSession(options, ({ transport, credential }) => work(remoteLog(clientOf(transport, credential))));
  }
  const credential = binding(options);
  const log = await openLogToRead(await workspaceFile(options), process.env.AMBIT_LOG);
  try {
    if (credential !== LOG_ACCESS) {
      const { state } = await stateAt(log ?? NO_LOG, undefined, instantAt(Date.now()));
      orThrow(
        E.flatMap(identify(state, credential), (caller) => admit(state, caller, { name: verb, callers: "observe" })),
      );
    }
    return await work(log ?? NO_LOG);
  } finally {
    await log?.close();
  }
}
