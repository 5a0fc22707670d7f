import { decideDeadline } from "../commands/deadlines.js";
import type { LogReader } from "../commands/ports.js";
import { entriesBetween } from "../commands/reading.js";
import { eventOf } from "../domain/chain.js";
import { type Instant, later } from "../domain/instant.js";
import { START, SYSTEM } from "../domain/name.js";
import type { Point } from "../domain/point.js";
import { AmbitError } from "../domain/refusal.js";
import { dueDeadline } from "../projections/deadlines.js";
import { absorb, fold } from "../projections/evolve.js";
import { emptyState, type State } from "../projections/state.js";

export interface Moment {
  readonly state: State;
  readonly at: Instant;
}

/** Lets the deadlines up to `time` pass, as the engine would have before answering then, but writes nothing. */
function passTime(state: State, time: Instant): Moment {
  const at = later(time, state.tip.at);
  for (let due = dueDeadline(state, at); due; due = dueDeadline(state, at)) {
    fold(state, { ...decideDeadline(due), ...state.tip, at: due.at, actor: SYSTEM });
  }
  return { state, at };
}

/** The state at `point`, or at the head as of `now`. The chain is checked on the way. */
export async function stateAt(log: LogReader, point: Point | undefined, now: Instant): Promise<Moment> {
  const head = await log.head();
  if (typeof point === "number" && point > head.position) {
    const message = `position ${point} is past the end of the log, which is at ${head.position}`;
    throw new AmbitError({ code: "invalid_request", message, field: "at" });
  }
  const state = emptyState();
  for await (const entries of entriesBetween(log, START, typeof point === "number" ? point : head.position)) {
    for (const entry of entries) {
      if (typeof point === "string" && eventOf(entry).at > point) return passTime(state, point);
      absorb(state, entry);
    }
  }
  return passTime(state, typeof point === "number" ? state.tip.at : (point ?? now));
}
