import { oneOf, type TypeOf } from "./codec.js";

export const closedStatuses = ["revoked", "expired", "invalidated"] as const;
export type ClosedStatus = (typeof closedStatuses)[number];

export const ScopeStatus = oneOf(["active", ...closedStatuses], "a scope's status");
export type ScopeStatus = TypeOf<typeof ScopeStatus>;

const outcomes = ["succeeded", "failed", "cancelled"] as const;
export const JobOutcome = oneOf(outcomes, "a job's outcome");

export const JobStatus = oneOf(["admitted", ...outcomes, "lost"], "a job's status");
export type JobStatus = TypeOf<typeof JobStatus>;
