// Payloads on their way in and out. Each is durable before its event, so a crash leaves an orphan at worst.
import { randomBytes } from "node:crypto";
import * as E from "fp-ts/lib/Either.js";
import type { RecordId } from "../domain/name.js";
import { payloadIdOf } from "../domain/payload.js";
import { type Outcome, refuse } from "../domain/refusal.js";
import { ownerOf } from "../projections/payloads.js";
import type { StoredRecord } from "../projections/records.js";
import type { State } from "../projections/state.js";
import type { Payloads } from "./ports.js";
import type { Arguments, Passage } from "./request.js";

export const recordIn = (state: State, result: Arguments): StoredRecord | undefined =>
  result.record ? state.records.get((result.record as { id: RecordId }).id) : undefined;

export const isPurged = (state: State, { id }: StoredRecord): boolean =>
  state.records.require(id).payload?.purged === true;

type Writing = Passage<{ dry_run?: boolean; idempotency_key?: string }>;

async function commitWith(passage: Writing, bytes: Buffer): Promise<Outcome<Arguments>> {
  const { args, state, ports } = passage;
  const id = payloadIdOf(passage.now(), randomBytes(16));
  if (args.dry_run) return passage.commit(id);
  // Only a retry passes with nothing stored. It must leave no second copy, which a purge would miss.
  if (args.idempotency_key !== undefined && (await passage.passes())) return passage.commit();
  // A caller that may not write must not be able to fill the store. It is still refused on the record.
  if (!(await passage.passes(id))) return passage.commit();
  await ports.payloads.seal(id, bytes);
  const outcome = await passage.commit(id);
  // If this fails, a sweep collects it.
  if (!ownerOf(state, id)) await ports.payloads.destroy(id).catch(() => {});
  return outcome;
}

/** Commits a command that writes a record with the payload `text`, if it has one. */
export async function storing(passage: Writing, text: string | undefined): Promise<Outcome<Arguments>> {
  if (text === undefined) return passage.commit();
  const outcome = await commitWith(passage, Buffer.from(text, "base64"));
  // A receipt knows nothing of its payload, so a retry is compared with the stored one, while there is one.
  const first = E.isRight(outcome) && outcome.right.replayed ? recordIn(passage.state, outcome.right) : undefined;
  if (!first || isPurged(passage.state, first)) return outcome;
  const stored = await payloadOf(first, passage.ports.payloads);
  if (stored === undefined) return MISSING;
  if (stored === text) return outcome;
  return refuse("idempotency_conflict", "this idempotency key was used with another payload", {
    field: "idempotency_key",
  });
}

export const PURGED = refuse("purged", "this record's payload has been purged", {
  hint: "without_payload gives the record alone",
});

/** A record's payload in base64, or nothing if it has none or its key is gone. */
export async function payloadOf({ payload }: StoredRecord, payloads: Payloads): Promise<string | undefined> {
  return payload && !payload.purged ? (await payloads.open(payload.id))?.toString("base64") : undefined;
}

export const MISSING = refuse("unavailable", "the payload store does not hold this record's payload");
