// Acts for a principal with its definition token: mints a run when one is needed, and keeps it renewed.
import { AmbitError } from "../../domain/refusal.js";
import { type Caller, callerOn, type Result } from "./client.js";
import type { Transport } from "./transport.js";

/** Timers cannot be set further ahead. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const SHORTEST_TIMER_MS = 100;

export function agentCaller(transport: Transport, definitionToken: string, closed: AbortSignal): Caller {
  let run: Promise<Caller> | undefined;

  /** Renews at half of the time left, also while idle, since subagents expire with the run. */
  function keepAlive(call: Caller, { created_at, expires_at }: Result<"run.mint">["scope"]): void {
    // Times are taken on the server's clock, counted from the minting, so skew does not matter.
    const skew = Date.parse(created_at) - Date.now();
    const schedule = (expiry: string | null) => {
      const left = Date.parse(expiry ?? "") - (Date.now() + skew);
      if (!(left > SHORTEST_TIMER_MS)) return;
      const renew = async () => {
        if (closed.aborted) return;
        try {
          const renewed = (await call<Result<"run.renew">>("run.renew")).scope.expires_at;
          if (renewed !== expiry) schedule(renewed);
        } catch (error) {
          if (error instanceof AmbitError && error.code === "unavailable") schedule(expiry);
        }
      };
      setTimeout(renew, Math.min(left / 2, LONGEST_TIMER_MS)).unref();
    };
    schedule(expires_at);
  }

  async function mint(): Promise<Caller> {
    try {
      const { scope, token } = await callerOn(transport, definitionToken)<Result<"run.mint">>("run.mint");
      const call = callerOn(transport, token as string);
      keepAlive(call, scope);
      return call;
    } catch (error) {
      run = undefined;
      throw error;
    }
  }

  return async (name, args, signal) => {
    run ??= mint();
    const used = run;
    try {
      return await (await used)(name, args, signal);
    } catch (error) {
      // Only an expiry is mended. Minting anew after a revocation would undo what an operator meant.
      if (!(error instanceof AmbitError && error.code === "expired")) throw error;
      if (run === used || run === undefined) run = mint();
      return (await run)(name, args, signal);
    }
  };
}
