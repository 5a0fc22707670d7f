import * as E from "fp-ts/lib/Either.js";
import { connect, type NatsConnection } from "nats";
import { WorkspaceName } from "../../domain/name.js";
import { AmbitError, messageOf } from "../../domain/refusal.js";
import { quote } from "../../domain/suggestion.js";
import { withoutCredentials } from "../credentials.js";
import { parseAddress } from "./address.js";

export function subjectPrefix(workspace: string): string {
  if (E.isRight(WorkspaceName.decode(workspace))) return `ambit.${workspace}`;
  const message = `the workspace name ${quote(workspace)} must be made of letters, digits, _ and -`;
  throw new AmbitError({ code: "invalid_request", message });
}

/** A connection that keeps reconnecting for as long as it is open. */
export async function connectNats(address: string, { options } = parseAddress(address)): Promise<NatsConnection> {
  try {
    return await connect({
      ...options,
      name: "ambit",
      timeout: 4000,
      maxReconnectAttempts: -1,
      reconnectTimeWait: 250,
      // A server that is paused or cut off closes nothing, so only missed pings lead on to the next one.
      pingInterval: 2000,
      noAsyncTraces: true,
    });
  } catch (error) {
    const message = `cannot connect to NATS at ${withoutCredentials(address)}: ${messageOf(error)}`;
    throw new AmbitError({ code: "unavailable", message });
  }
}
