import type { Event } from "../domain/event.js";
import type { Position } from "../domain/name.js";
import { compoundKey } from "./keys.js";
import type { State } from "./state.js";

/** What a command with an idempotency key was, and what it answered. */
export interface Receipt {
  readonly request: string;
  readonly digest: string;
  readonly result: Readonly<Record<string, unknown>>;
  readonly position: Position;
}

export function idempotencyKeyUsed(state: State, { data, position }: Event<"IdempotencyKeyUsed">): void {
  const { owner, key, request, digest, result } = data;
  state.receipts.insert(compoundKey(owner, key), { request, digest, result, position });
}

export const receiptFor = (state: State, owner: string, key: string): Receipt | undefined =>
  state.receipts.get(compoundKey(owner, key));
