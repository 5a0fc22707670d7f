import * as E from "fp-ts/lib/Either.js";
import { boolean, described, integer, list } from "../../domain/codec.js";
import { addSeconds, Instant } from "../../domain/instant.js";
import { limits } from "../../domain/limits.js";
import { Reason, RecordId } from "../../domain/name.js";
import { CLAIM_SECONDS, storedAt } from "../../domain/payload.js";
import { messageOf, refuse } from "../../domain/refusal.js";
import { ownerOf, pastRetention } from "../../projections/payloads.js";
import { mayHave } from "../../projections/permissions.js";
import type { State } from "../../projections/state.js";
import { anyRecord } from "../lookup.js";
import type { LoadedWorkspace, Ports } from "../ports.js";
import { recordReply, SuccessorReply } from "../replies.js";
import { command } from "../request.js";
import { recordId } from "./record-reads.js";

export const recordPurge = command({
  name: "record.purge",
  description: "Destroy the key of a record's payload; the record and its lineage stay",
  callers: "purge",
  required: { id: recordId, reason: described(Reason, "Why, for the audit") },
  result: { record: described(SuccessorReply, "With its body only if you may read it") },
  example: { id: "RECORD_ID", reason: "erasure request" },
  unlocksRecord: "query",
  decide: (state, { args: { id, reason } }) =>
    E.flatMap(anyRecord(state, id), ({ payload }) => {
      if (!payload) return refuse("conflict", "this record has no payload, and its body cannot leave the log");
      return E.right(payload.purged ? [] : [{ type: "RecordPurged", data: { id, reason } } as const]);
    }),
  reply(state, { caller, args }) {
    const record = state.records.require(args.id);
    const { body, ...rest } = recordReply(record);
    return { record: mayHave(state, caller, "query", record) ? { ...rest, body } : rest };
  },
  // The event comes first. If the key then outlives a crash, purging again or a sweep destroys it.
  async around({ args, commit, state, ports }) {
    const outcome = await commit();
    const payload = E.isRight(outcome) && !args.dry_run && state.records.require(args.id).payload;
    try {
      if (payload) await ports.payloads.destroy(payload.id);
      return outcome;
    } catch (error) {
      return refuse("unavailable", `the purge is recorded, but the key is not destroyed yet: ${messageOf(error)}`, {
        hint: "purge again, or sweep",
      });
    }
  },
});

const WEEK = 7 * 86_400;

/** Retention is an option, so only a file that describes the log's own resource can say what it is. */
function* expiredIn(state: State, file: LoadedWorkspace | undefined, now: Instant): Generator<RecordId> {
  for (const { name, identity } of file?.policy.resources ?? []) {
    const seconds = file?.resources.get(name)?.retention_seconds;
    if (typeof seconds === "number" && state.policy.resources.get(name)?.identity === identity) {
      yield* pastRetention(state, name, seconds, now);
    }
  }
}

/** `at` is when the sweep was decided. */
async function collect({ payloads, outputs }: Ports, state: State, at: Instant, keepOutput: number, really: boolean) {
  const collected = { orphans: 0, outputs: 0 };
  for await (const id of payloads.list()) {
    const owner = ownerOf(state, id);
    if (owner ? !owner.payload?.purged : at < addSeconds(storedAt(id), CLAIM_SECONDS)) continue;
    if (!owner) collected.orphans++;
    if (really) await payloads.destroy(id);
  }
  for (const id of await outputs.list()) {
    const endedAt = state.jobs.get(id)?.endedAt;
    if (!endedAt || at < addSeconds(endedAt, keepOutput)) continue;
    collected.outputs++;
    if (really) await outputs.remove(id);
  }
  return collected;
}

export const sweep = command({
  name: "sweep",
  description: "Collect payloads past their retention, orphaned payloads, and this node's old job output",
  callers: "sweep",
  optional: {
    keep_output_seconds: described(
      integer(0, limits.seconds),
      "How long after a job's end its output stays; a week by default",
    ),
  },
  result: {
    expired: described(list(RecordId), "The records whose payloads were past their retention, up to 1,000"),
    more: described(boolean, "Whether another sweep would find more of them"),
    swept_at: Instant,
  },
  resultMayHave: { orphans: integer(0), outputs: described(integer(0), "How many jobs' output was removed") },
  example: { dry_run: true },
  prepare: ({ workspace }, _args: object) => E.right(workspace.current()),
  decide(state, { args: file, now }) {
    const expired: RecordId[] = [];
    for (const id of expiredIn(state, file, now)) if (expired.push(id) === limits.pageItems) break;
    return E.right([{ type: "Swept", data: { expired } }]);
  },
  reply: (state, { args: file, now }, [event]) => ({
    expired: event?.type === "Swept" ? event.data.expired : [],
    more: !expiredIn(state, file, now).next().done,
    swept_at: now,
  }),
  async around({ args, commit, state, ports }) {
    const outcome = await commit();
    if (E.isLeft(outcome)) return outcome;
    const { keep_output_seconds = WEEK, dry_run } = args;
    return E.right({
      ...outcome.right,
      ...(await collect(ports, state, outcome.right.swept_at as Instant, keep_output_seconds, !dry_run)),
    });
  },
});
