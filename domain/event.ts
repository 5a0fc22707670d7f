import { anything, integer, nullable, object, oneOf, string, struct, type TypeOf } from "./codec.js";
import { TaskGrants } from "./grant.js";
import { Instant } from "./instant.js";
import { JobId, Name, type Position, Principal, Reason, ScopeId } from "./name.js";
import { Policy } from "./policy.js";
import { JobOutcome } from "./status.js";
import { Uses } from "./use.js";

/** The `data` of each type of event. */
export const eventData = {
  ConfigApplied: Policy,
  OperatorTokenIssued: struct({ operator: Principal, token_hash: string }),
  ScopeIssued: struct({
    id: ScopeId,
    kind: oneOf(["task"], "a kind of scope"),
    parent: nullable(ScopeId),
    name: nullable(Name),
    grants: TaskGrants,
    /** Null follows the parent's expiry. */
    expires_at: nullable(Instant),
    token_hash: string,
  }),
  ScopeRevoked: struct({ id: ScopeId }, { reason: Reason }),
  ScopeExpired: struct({ id: ScopeId }),
  JobAdmitted: struct({ id: JobId, scope: nullable(ScopeId), uses: Uses, timeout_at: Instant }),
  JobCancelRequested: struct({ id: JobId }),
  JobSettled: struct({ id: JobId, status: JobOutcome }, { result: anything }),
  JobLost: struct({ id: JobId }),
  RequestDenied: struct({ request: Name, code: Name, message: string }),
  DenialsCounted: struct({ count: integer(1) }),
  IdempotencyKeyUsed: struct({ owner: string, key: Name, request: Name, digest: string, result: object }),
};

export type EventType = keyof typeof eventData;
export const eventTypes = Object.keys(eventData) as EventType[];
export const EventType = oneOf(eventTypes, "a type of event");

/** An event as a decider gives it, before it has a place in the log. */
export type Draft<Type extends EventType = EventType> = {
  [T in Type]: { readonly type: T; readonly data: TypeOf<(typeof eventData)[T]> };
}[Type];

export type Event<Type extends EventType = EventType> = Draft<Type> & {
  readonly position: Position;
  readonly at: Instant;
  /** A scope's id, an operator's name, or `system`. */
  readonly actor: string;
  readonly hash: string;
};
