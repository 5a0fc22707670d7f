// Who is asking, and whether they may make a request at all.
import * as E from "fp-ts/lib/Either.js";
import { SYSTEM } from "../domain/name.js";
import { type Outcome, refuse } from "../domain/refusal.js";
import { hashToken } from "../domain/token.js";
import { operatorTokenHash } from "../projections/credentials.js";
import type { Scope } from "../projections/scopes.js";
import type { State } from "../projections/state.js";

/** The credential of a process that opened the log itself. A symbol, so that nothing from a network can equal it. */
export const LOG_ACCESS = Symbol("access to the log");
/** The same authority, for what Ambit does without being asked. */
export const AMBIT_ITSELF = Symbol("Ambit itself");
export type Credential = string | typeof LOG_ACCESS | typeof AMBIT_ITSELF;

export type Caller =
  | { readonly kind: "operator"; readonly name: string; readonly local: boolean }
  | { readonly kind: "scope"; readonly scope: Scope };

export const actorOf = (caller: Caller): string => (caller.kind === "scope" ? caller.scope.id : caller.name);

export const scopeOf = (caller: Caller): Scope | null => (caller.kind === "scope" ? caller.scope : null);

/** Whose token this is. A closed scope is still identified; `admit` decides what it can do. */
export function identify(state: State, credential: Credential): Outcome<Caller> {
  if (typeof credential === "symbol") {
    const name = credential === LOG_ACCESS ? state.policy.operators[0] : undefined;
    return E.right({ kind: "operator", name: name ?? SYSTEM, local: true });
  }
  if (!credential) return refuse("invalid_token", "no token was given", { hint: "send Authorization: Bearer TOKEN" });
  const hash = hashToken(credential);
  const holder = state.credentials.get(hash);
  if (holder?.kind === "scope") return E.right({ kind: "scope", scope: state.scopes.require(holder.id) });
  if (holder && operatorTokenHash(state, holder.name) === hash) {
    return E.right({ kind: "operator", name: holder.name, local: false });
  }
  return refuse("invalid_token", "the token is not valid in this workspace");
}

export const callerRules = {
  holders: "an operator or an active scope",
  settlers: "an operator or a scope, even a closed one",
  observers: "an operator",
  operators: "an operator",
  local: "an operator who opens the log directly",
} as const;
export type Callers = keyof typeof callerRules;

/** Refuses a caller whose scope is closed. It gives no reason, which might name what the scope cannot see. */
export function requireActive(caller: Caller): Outcome<Caller> {
  const closure = scopeOf(caller)?.closure;
  if (!closure) return E.right(caller);
  return refuse(
    closure.status,
    `this scope ${closure.status === "expired" ? "" : "was "}${closure.status} at ${closure.at}`,
  );
}

export function admit(caller: Caller, request: { name: string; callers: Callers }): Outcome<Caller> {
  const { name, callers } = request;
  if (callers === "settlers") return E.right(caller);
  const active = requireActive(caller);
  if (E.isLeft(active) || callers === "holders") return active;
  if (caller.kind === "operator" && (caller.local || callers !== "local")) return active;
  return refuse("not_permitted", `${name} is for ${callerRules[callers]}`);
}
