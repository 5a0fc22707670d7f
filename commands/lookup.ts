// Finding by id. The refusal is the same for what is hidden as for what never existed, and so names no id.
import * as E from "fp-ts/lib/Either.js";
import type { JobId, ScopeId } from "../domain/name.js";
import { type Outcome, refuse } from "../domain/refusal.js";
import type { Job } from "../projections/jobs.js";
import type { Holder } from "../projections/permissions.js";
import type { Scope } from "../projections/scopes.js";
import type { State } from "../projections/state.js";
import { seesJob, seesScope } from "../projections/visibility.js";

export const notFound = (what: string, field = "id"): Outcome<never> =>
  refuse("not_found", `there is no ${what} with this id, or it is not yours to see`, { field });

export function findScope(state: State, viewer: Holder, id: ScopeId, field?: string): Outcome<Scope> {
  const scope = state.scopes.get(id);
  return scope && seesScope(viewer, scope) ? E.right(scope) : notFound("scope", field);
}

export function findJob(state: State, viewer: Holder, id: JobId): Outcome<Job> {
  const job = state.jobs.get(id);
  return job && seesJob(state, viewer, job) ? E.right(job) : notFound("job");
}
