import { AmbitError, messageOf } from "../../domain/refusal.js";
import { authorization, type ConnectOptions, DEFAULT_TIMEOUT_MS, type Transport } from "../client/transport.js";

export function httpTransport(url: string, { timeoutMs = DEFAULT_TIMEOUT_MS }: ConnectOptions): Transport {
  const { origin, pathname } = new URL(url);
  const base = origin + pathname.replace(/\/$/, "");
  return {
    async send(name, credential, body, abandoned) {
      const headers = { "content-type": "application/json", authorization: authorization(credential) };
      const stop = new AbortController();
      const timer = setTimeout(() => stop.abort(new Error(`it took more than ${timeoutMs} ms`)), timeoutMs);
      const abandon = () => stop.abort();
      abandoned?.addEventListener("abort", abandon);
      try {
        // A redirect could take the token somewhere else.
        const request = { method: "POST", headers, body, signal: stop.signal, redirect: "error" } as const;
        return await (await fetch(`${base}/v1/${name}`, request)).text();
      } catch (error) {
        const message = `no reply from ${base}: ${messageOf((error as Error).cause ?? error)}`;
        throw new AmbitError({ code: "unavailable", message, hint: "is `ambit serve` running there?" });
      } finally {
        clearTimeout(timer);
        abandoned?.removeEventListener("abort", abandon);
      }
    },
    close: async () => {},
  };
}
