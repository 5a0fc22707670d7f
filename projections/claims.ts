// Who holds which claims: running jobs, lost jobs, and reservations.
import { type Claim, claimOf, extentsAbove } from "../domain/claim.js";
import type { Event } from "../domain/event.js";
import { addSeconds, type Instant } from "../domain/instant.js";
import { byText, type JobId, type Position, type ScopeId, START } from "../domain/name.js";
import type { Use } from "../domain/use.js";
import { resolvePath, type View, WHOLE_RESOURCE } from "../domain/view.js";
import { ALL } from "./keys.js";
import { accessTo, holderOf } from "./permissions.js";
import type { Resource } from "./policy.js";
import { issuedAccess } from "./scopes.js";
import type { State } from "./state.js";

/** A job or a reservation, for as long as it holds claims. */
export interface Hold {
  readonly id: string;
  readonly position: Position;
  readonly scope: ScopeId | null;
  readonly actor: string;
  readonly uses: readonly Use[];
  readonly claims: readonly Claim[];
}

export interface Reservation extends Hold {
  readonly tokenHash: string;
  readonly leaseSeconds: number;
  readonly expiresAt: Instant;
  readonly held: boolean;
}

export interface Stake {
  readonly extent: string;
  readonly position: Position;
}
export const byStake = (a: Stake, b: Stake): number => byText(a.extent, b.extent) || a.position - b.position;

const setOf = (lockKey: string, exclusive: boolean): string => (exclusive ? "!" : "+") + lockKey;

function viewOf(state: State, id: ScopeId | null, resource: Resource): View {
  if (id === null) return WHOLE_RESOURCE;
  const scope = state.scopes.require(id);
  return (scope.kind === "task" ? issuedAccess(scope, resource.name) : accessTo(state, holderOf(scope), resource)).view;
}

/** What these uses by a scope, or by an operator, would claim. */
export function claimsOf(state: State, scope: ScopeId | null, uses: readonly Use[]): Claim[] {
  return uses.flatMap(({ resource: name, operation, path }) => {
    const resource = state.policy.resources.get(name);
    if (!resource) return [];
    const { views, lock_key } = resource;
    if (views === null || path === undefined) return claimOf(lock_key, views, operation) ?? [];
    const view = viewOf(state, scope, resource);
    return claimOf(lock_key, views, operation, resolvePath(views, view, operation, path)) ?? [];
  });
}

function* overlapping(state: State, set: string, extent: string): Generator<Position> {
  if (state.stakes.size(set) === 0) return;
  for (const above of extentsAbove(extent)) {
    for (const stake of state.stakes.after(set, { extent: above, position: START })) {
      if (stake.extent !== above) break;
      yield stake.position;
    }
  }
  for (const stake of state.stakes.after(set, { extent, position: START })) {
    if (!stake.extent.startsWith(extent)) break;
    yield stake.position;
  }
}

const holdAt = (state: State, position: Position): Hold => {
  const job = state.jobAt.get(position);
  return job ? state.jobs.require(job) : state.reservations.require(state.reservationAt.require(position));
};

/** A hold that stands in the way of a claim. The claimant's `own` reservation does not. */
export function obstacleTo(state: State, { lockKey, exclusive, extent }: Claim, own?: Hold): Hold | undefined {
  for (const theirs of exclusive ? [true, false] : [true]) {
    for (const position of overlapping(state, setOf(lockKey, theirs), extent)) {
      if (position !== own?.position) return holdAt(state, position);
    }
  }
  return undefined;
}

function change(state: State, how: "add" | "remove", { claims, position }: Hold): void {
  for (const { lockKey, exclusive, extent } of claims)
    state.stakes[how](setOf(lockKey, exclusive), { extent, position });
  state.holds[how](ALL, position);
}

export const stake = (state: State, hold: Hold): void =>
  hold.claims.length > 0 ? change(state, "add", hold) : undefined;
export const unstake = (state: State, hold: Hold): void =>
  hold.claims.length > 0 ? change(state, "remove", hold) : undefined;

export const isHolding = (state: State, { position }: Hold): boolean =>
  state.holds.next(ALL, (position - 1) as Position) === position;

export function* holdsAfter(state: State, after: Position): Generator<Hold> {
  for (const position of state.holds.after(ALL, after)) yield holdAt(state, position);
}

const deadlineOf = ({ id, expiresAt }: Reservation) => ({ at: expiresAt, kind: "lock", id }) as const;

export function lockAcquired(state: State, { data, position, at, actor }: Event<"LockAcquired">): void {
  const { id, scope, uses, seconds, token_hash } = data;
  const reservation: Reservation = {
    id,
    position,
    scope,
    actor,
    uses,
    claims: claimsOf(state, scope, uses),
    tokenHash: token_hash,
    leaseSeconds: seconds,
    expiresAt: addSeconds(at, seconds),
    held: true,
  };
  state.reservations.insert(id, reservation);
  state.reservationAt.set(position, id);
  state.reservationFor.insert(token_hash, id);
  state.deadlines.add(ALL, deadlineOf(reservation));
  stake(state, reservation);
}

export function lockRenewed(state: State, { data, at }: Event<"LockRenewed">): void {
  state.deadlines.remove(ALL, deadlineOf(state.reservations.require(data.id)));
  const renewed = state.reservations.update(data.id, (row) => {
    row.expiresAt = addSeconds(at, data.seconds);
  });
  state.deadlines.add(ALL, deadlineOf(renewed));
}

export function lockEnded(state: State, { data: { id } }: Event<"LockReleased" | "LockExpired" | "LockForced">): void {
  const job = state.jobs.get(id as JobId);
  if (job) {
    unstake(state, job);
    return;
  }
  const reservation = state.reservations.update(id, (row) => {
    row.held = false;
  });
  state.deadlines.remove(ALL, deadlineOf(reservation));
  unstake(state, reservation);
}
