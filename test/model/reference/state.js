// The reference model keeps only what happened, and works out everything else on each question. Nothing in this
// folder imports the product. A holder is a scope, or OPERATOR.

export const OPERATOR = null;

export const newModel = (file, clock) => ({
  /** The workspace file as it is on disk, and as it was last applied. */
  file,
  config: file,
  clock,
  lastEventAt: clock,
  scopes: [],
  /** Each scope that was closed in its own right, in order. */
  closures: [],
  jobs: [],
  receipts: [],
});

export const now = (model) => Math.max(model.clock, model.lastEventAt);

/** Notes that the log gained an event, which the clock can no longer go back behind. */
export function record(model) {
  model.lastEventAt = now(model);
}

/** A holder's scopes, from the top down to itself. */
export const chainOf = (holder) => (holder === OPERATOR ? [] : [...chainOf(holder.parent), holder]);

export const isWithin = (holder, top) => holder === top || (holder !== OPERATOR && isWithin(holder.parent, top));

export const statusOf = (model, holder) =>
  model.closures.find(({ scope }) => isWithin(holder, scope))?.status ?? "active";

export const isActive = (model, holder) => statusOf(model, holder) === "active";

export const expiryOf = (holder) => (holder === OPERATOR ? Infinity : (holder.expiresAt ?? expiryOf(holder.parent)));

/** Closes scopes with all that lies below them, and counts those that were active until now. */
export function close(model, scopes, status) {
  const active = () => model.scopes.filter((scope) => isActive(model, scope)).length;
  const before = active();
  for (const scope of scopes) model.closures.push({ scope, status });
  const closed = before - active();
  if (closed > 0) record(model);
  return closed;
}

export function passTime(model) {
  const due = model.scopes.filter((scope) => expiryOf(scope) <= now(model) && isActive(model, scope));
  if (due.length > 0) close(model, due, "expired");
  for (const job of model.jobs) {
    if (job.status !== "admitted" || job.timeoutAt > now(model)) continue;
    job.status = "lost";
    record(model);
  }
}
