import * as E from "fp-ts/lib/Either.js";
import { type ConnectionOptions, connect, type NatsConnection } from "nats";
import { WorkspaceName } from "../../domain/name.js";
import { AmbitError, messageOf } from "../../domain/refusal.js";
import { quote } from "../../domain/suggestion.js";
import { withoutCredentials } from "../credentials.js";

export function subjectPrefix(workspace: string): string {
  if (E.isRight(WorkspaceName.decode(workspace))) return `ambit.${workspace}`;
  const message = `the workspace name ${quote(workspace)} must be made of letters, digits, _ and -`;
  throw new AmbitError({ code: "invalid_request", message });
}

function optionsIn(address: string): ConnectionOptions {
  if (!/^(nats|tls):\/\/./i.test(address) || !URL.canParse(address)) {
    const message = `${quote(withoutCredentials(address))} is not an address such as nats://127.0.0.1:4222`;
    throw new AmbitError({ code: "invalid_request", message });
  }
  // The client reads only the host and port of an address.
  const { protocol, host, username, password } = new URL(address);
  const [user, pass] = [decodeURIComponent(username), decodeURIComponent(password)];
  return {
    servers: host,
    ...(protocol === "tls:" && { tls: {} }),
    ...(pass ? { user, pass } : user ? { token: user } : {}),
  };
}

/** A connection that keeps reconnecting for as long as it is open. */
export async function connectNats(address: string): Promise<NatsConnection> {
  const options = optionsIn(address);
  try {
    return await connect({
      ...options,
      name: "ambit",
      timeout: 4000,
      maxReconnectAttempts: -1,
      reconnectTimeWait: 250,
    });
  } catch (error) {
    const message = `cannot connect to NATS at ${withoutCredentials(address)}: ${messageOf(error)}`;
    throw new AmbitError({ code: "unavailable", message });
  }
}
