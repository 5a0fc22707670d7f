// What a holder can see. Requests answer for what is hidden exactly as for what does not exist.
import { permits } from "../domain/authority.js";
import { isJobWithin, type Job } from "./jobs.js";
import { accessOf, type Holder } from "./permissions.js";
import { isWithin, type Scope } from "./scopes.js";
import type { State } from "./state.js";

export const seesScope = (holder: Holder, scope: Scope): boolean =>
  holder.kind === "operator" || isWithin(scope, holder.scope);

export function seesJob(state: State, holder: Holder, job: Job): boolean {
  if (holder.kind === "operator") return true;
  if (!isJobWithin(state, job, holder.scope)) return false;
  const own = job.scope === holder.scope.id;
  return job.uses.every(({ resource, operation }) => {
    const { use, delegate } = accessOf(state, holder, resource);
    return permits(use, operation) || (!own && permits(delegate, operation));
  });
}
