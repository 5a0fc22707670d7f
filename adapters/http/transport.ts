import { AmbitError, messageOf } from "../../domain/refusal.js";
import { authorization, type ConnectOptions, DEFAULT_TIMEOUT_MS, type Transport } from "../client/transport.js";

export function httpTransport(url: string, { timeoutMs = DEFAULT_TIMEOUT_MS }: ConnectOptions): Transport {
  const { origin, pathname } = new URL(url);
  const base = origin + pathname.replace(/\/$/, "");
  return {
    async send(name, credential, body) {
      const headers = { "content-type": "application/json", authorization: authorization(credential) };
      try {
        const signal = AbortSignal.timeout(timeoutMs);
        // A redirect could take the token somewhere else.
        return await (
          await fetch(`${base}/v1/${name}`, { method: "POST", headers, body, signal, redirect: "error" })
        ).text();
      } catch (error) {
        const message = `no reply from ${base}: ${messageOf((error as Error).cause ?? error)}`;
        throw new AmbitError({ code: "unavailable", message, hint: "is `ambit serve` running there?" });
      }
    },
    close: async () => {},
  };
}
