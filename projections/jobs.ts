import type { Event } from "../domain/event.js";
import type { Instant } from "../domain/instant.js";
import { type JobId, type Position, type ScopeId, START } from "../domain/name.js";
import type { JobStatus } from "../domain/status.js";
import type { Use } from "../domain/use.js";
import { ALL } from "./keys.js";
import { isWithin, type Scope } from "./scopes.js";
import type { State } from "./state.js";

export interface Job {
  readonly id: JobId;
  readonly position: Position;
  /** Null for an operator's job. */
  readonly scope: ScopeId | null;
  readonly actor: string;
  readonly uses: readonly Use[];
  readonly status: JobStatus;
  readonly cancelRequested: boolean;
  readonly admittedAt: Instant;
  readonly timeoutAt: Instant;
  readonly endedAt: Instant | null;
  readonly result: unknown;
}

export function jobAdmitted(state: State, { data, position, at, actor }: Event<"JobAdmitted">): void {
  const { id, scope } = data;
  state.jobs.insert(id, {
    id,
    position,
    scope,
    actor,
    uses: data.uses,
    status: "admitted",
    cancelRequested: false,
    admittedAt: at,
    timeoutAt: data.timeout_at,
    endedAt: null,
    result: null,
  });
  state.jobAt.set(position, id);
  state.jobsUnder.append(ALL, position);
  if (scope !== null) for (const link of state.scopes.require(scope).chain) state.jobsUnder.append(link, position);
  state.runningJobs.add(ALL, position);
  state.deadlines.add(ALL, { at: data.timeout_at, kind: "job", id });
}

export function jobCancelRequested(state: State, { data }: Event<"JobCancelRequested">): void {
  state.jobs.update(data.id, (row) => {
    row.cancelRequested = true;
  });
}

export function jobEnded(state: State, event: Event<"JobSettled" | "JobLost">): void {
  const job = state.jobs.update(event.data.id, (row) => {
    row.status = event.type === "JobLost" ? "lost" : event.data.status;
    row.endedAt = event.type === "JobLost" ? row.timeoutAt : event.at;
    if (event.type === "JobSettled") row.result = event.data.result ?? null;
  });
  state.runningJobs.remove(ALL, job.position);
  state.deadlines.remove(ALL, { at: job.timeoutAt, kind: "job", id: job.id });
}

const jobAt = (state: State, position: Position): Job => state.jobs.require(state.jobAt.require(position));

export const isJobWithin = (state: State, job: Job, top: Scope): boolean =>
  job.scope !== null && isWithin(state.scopes.require(job.scope), top);

/** The jobs of a subtree, or all jobs, oldest first. */
export function* jobsOf(state: State, top: Scope | null, status?: JobStatus, after = START): Generator<Job> {
  const key = top?.id ?? ALL;
  const fewerRunning = status === "admitted" && state.runningJobs.size(ALL) < state.jobsUnder.size(key);
  for (const position of fewerRunning ? state.runningJobs.after(ALL, after) : state.jobsUnder.after(key, after)) {
    const job = jobAt(state, position);
    if ((status === undefined || job.status === status) && (!top || isJobWithin(state, job, top))) yield job;
  }
}
