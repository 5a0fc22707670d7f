// The reference model keeps only what happened, and works out everything else on each question. Nothing in this
// folder imports the product. A holder is a scope, a principal, or OPERATOR.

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
  principals: new Map(),
  definitions: [],
  records: [],
  /** The scope or definition that the latest token belongs to. */
  minted: undefined,
});

export function principalNamed(model, name) {
  if (!model.principals.has(name))
    model.principals.set(name, { kind: "principal", name, parent: OPERATOR, grants: [], powers: [] });
  return model.principals.get(name);
}

export function authorOf(holder) {
  if (holder === OPERATOR) return "human:local";
  if (holder.kind === "task") return holder.parent === OPERATOR ? holder.id : authorOf(holder.parent);
  return holder.kind === "principal" ? holder.name : authorOf(holder.actsFor ?? holder.principal);
}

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

export function failAttempt(model, stored) {
  Object.assign(stored, { status: stored.attempts === 5 ? "dead" : "available", lease: undefined });
  record(model);
}

export function passTime(model) {
  for (const stored of model.records) if (stored.lease?.until <= now(model)) failAttempt(model, stored);
  for (const grant of [...model.principals.values()].flatMap((principal) => principal.grants)) {
    if (grant.status !== "active" || !(grant.expiresAt <= now(model))) continue;
    grant.status = "expired";
    record(model);
  }
  const due = model.scopes.filter((scope) => expiryOf(scope) <= now(model) && isActive(model, scope));
  if (due.length > 0) close(model, due, "expired");
  for (const job of model.jobs) {
    if (job.status !== "admitted" || job.timeoutAt > now(model)) continue;
    job.status = "lost";
    record(model);
  }
}
