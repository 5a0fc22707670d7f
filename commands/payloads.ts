// Payloads on their way in and out. Each is durable before its event, so a crash leaves an orphan at worst.
import { randomBytes } from "node:crypto";
import * as E from "fp-ts/lib/Either.js";
import type { RecordId } from "../domain/name.js";
import { payloadIdOf } from "../domain/payload.js";
import { type Outcome, refuse } from "../domain/refusal.js";
import type { StoredRecord } from "../projections/records.js";
import type { State } from "../projections/state.js";
import type { Payloads } from "./ports.js";
import type { Arguments, Passage } from "./request.js";

export const recordIn = (state: State, result: Arguments): StoredRecord | undefined =>
  result.record ? state.records.get((result.record as { id: RecordId }).id) : undefined;

/** Commits a command that writes a record with the payload `text`, if it has one. */
export async function storing(
  passage: Passage<{ dry_run?: boolean }>,
  text: string | undefined,
): Promise<Outcome<Arguments>> {
  if (text === undefined) return passage.commit();
  const { payloads } = passage.ports;
  const [id, bytes] = [payloadIdOf(passage.now(), randomBytes(16)), Buffer.from(text, "base64")];
  if (passage.args.dry_run) return passage.commit(id);
  // A caller that may not write must not be able to fill the store. It is still refused on the record.
  if (!(await passage.passes(id))) return passage.commit();
  await payloads.seal(id, bytes);
  const outcome = await passage.commit(id);
  if (E.isRight(outcome) && !outcome.right.replayed) return outcome;
  // If this fails, a sweep collects it.
  await payloads.destroy(id).catch(() => {});
  const first = E.isRight(outcome) ? recordIn(passage.state, outcome.right)?.payload : undefined;
  if (!first || first.purged || ((await payloads.open(first.id))?.equals(bytes) ?? true)) return outcome;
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
