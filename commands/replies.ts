// Scopes and jobs as replies show them.
import { anything, boolean, list, nullable, oneOf, string, struct, type TypeOf } from "../domain/codec.js";
import { TaskGrant } from "../domain/grant.js";
import { Instant } from "../domain/instant.js";
import { JobId, Name, Position, ScopeId } from "../domain/name.js";
import { JobStatus, ScopeStatus } from "../domain/status.js";
import { Uses } from "../domain/use.js";
import type { Job } from "../projections/jobs.js";
import { expiryOf, type Scope, statusOf } from "../projections/scopes.js";
import type { State } from "../projections/state.js";

export const ScopeReply = struct({
  id: ScopeId,
  kind: oneOf(["task"], "a kind of scope"),
  parent: nullable(ScopeId),
  principal: nullable(Name),
  name: nullable(Name),
  grants: list(TaskGrant),
  issued_by: string,
  created_at: Instant,
  expires_at: nullable(Instant),
  status: ScopeStatus,
  closure: nullable(
    struct({ at: Instant, position: Position, actor: string, origin: ScopeId, reason: nullable(string) }),
  ),
});
export type ScopeReply = TypeOf<typeof ScopeReply>;

export function scopeReply(state: State, scope: Scope): ScopeReply {
  const { closure } = scope;
  return {
    id: scope.id,
    kind: scope.kind,
    parent: scope.parent,
    principal: null,
    name: scope.name,
    grants: scope.grants,
    issued_by: scope.issuedBy,
    created_at: scope.createdAt,
    expires_at: expiryOf(state, scope),
    status: statusOf(scope),
    closure: closure && {
      at: closure.at,
      position: closure.position,
      actor: closure.actor,
      origin: closure.origin,
      reason: closure.reason,
    },
  };
}

export const JobReply = struct({
  id: JobId,
  scope: nullable(ScopeId),
  actor: string,
  uses: Uses,
  status: JobStatus,
  cancel_requested: boolean,
  admitted_at: Instant,
  timeout_at: Instant,
  ended_at: nullable(Instant),
  result: anything,
});
export type JobReply = TypeOf<typeof JobReply>;

export const jobReply = (job: Job): JobReply => ({
  id: job.id,
  scope: job.scope,
  actor: job.actor,
  uses: job.uses,
  status: job.status,
  cancel_requested: job.cancelRequested,
  admitted_at: job.admittedAt,
  timeout_at: job.timeoutAt,
  ended_at: job.endedAt,
  result: job.result,
});
