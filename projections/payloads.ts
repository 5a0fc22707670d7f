// Which payloads the log still vouches for. A declassified successor shares its original's.
import type { Event } from "../domain/event.js";
import { addSeconds, type Instant } from "../domain/instant.js";
import { type RecordId, START } from "../domain/name.js";
import type { PayloadId } from "../domain/payload.js";
import { recordAt, type StoredRecord } from "./records.js";
import type { State } from "./state.js";

export function holdPayload(state: State, record: StoredRecord, id: PayloadId): void {
  if (state.sharersOf.size(id) === 0) state.sealed.add(record.resource, record.position);
  state.sharersOf.append(id, record.position);
}

/** The record that a payload was written with, if there is one. */
export function ownerOf(state: State, id: PayloadId): StoredRecord | undefined {
  const [position] = state.sharersOf.after(id, START);
  return position && recordAt(state, position);
}

function purge(state: State, id: RecordId): void {
  const { payload } = state.records.require(id);
  if (!payload) throw new Error(`it purges ${id}, which has no payload`);
  for (const position of state.sharersOf.after(payload.id, START)) {
    const sharer = state.records.update(state.recordAt.require(position), (row) => {
      row.payload = { id: payload.id, purged: true };
    });
    state.sealed.remove(sharer.resource, position);
  }
}

export const recordPurged = (state: State, { data }: Event<"RecordPurged">): void => purge(state, data.id);

export function swept(state: State, { data }: Event<"Swept">): void {
  for (const id of data.expired) purge(state, id);
}

/** The records of a resource whose payloads have been kept for `seconds` by `now`, oldest first. */
export function* pastRetention(state: State, resource: string, seconds: number, now: Instant): Generator<RecordId> {
  for (const position of state.sealed.after(resource)) {
    const { id, createdAt } = recordAt(state, position);
    if (addSeconds(createdAt, seconds) > now) return;
    yield id;
  }
}
