// What has been spent against each budget.
import { amountIn, type Budget, type Charges } from "../domain/budget.js";
import type { Stamp } from "../domain/event.js";
import { addSeconds, type Instant } from "../domain/instant.js";
import { isPrincipal, type Position, type ScopeId } from "../domain/name.js";
import { compoundKey } from "./keys.js";
import { principalOf } from "./principals.js";
import type { State } from "./state.js";

/** A charge that still counts against a budget with a period. */
export interface Spending {
  readonly position: Position;
  readonly amount: number;
  readonly until: Instant;
}

export interface Meter extends Budget {
  /** The task scope or the principal whose budget it is. */
  readonly payer: string;
  readonly key: string;
}

const budgetsOf = (state: State, payer: string): readonly Budget[] =>
  isPrincipal(payer)
    ? (principalOf(state, payer).definition?.budgets ?? [])
    : state.scopes.require(payer as ScopeId).budgets;

/** The limit is no part of the key, so defining a principal again refills nothing. */
export const metersOf = (state: State, payers: readonly string[]): Meter[] =>
  payers.flatMap((payer) =>
    budgetsOf(state, payer).map((budget) => ({
      ...budget,
      payer,
      key: compoundKey(payer, budget.unit, budget.per_seconds),
    })),
  );

function lapsed(state: State, { key }: Meter, now: Instant): Spending[] {
  const found: Spending[] = [];
  for (const spending of state.spendings.after(key)) {
    if (spending.until > now) break;
    found.push(spending);
  }
  return found;
}

export const spentOn = (state: State, meter: Meter, now: Instant): number =>
  lapsed(state, meter, now).reduce((spent, { amount }) => spent - amount, state.spent.get(meter.key) ?? 0);

/** The first budget that has no room for these charges. One that is overrun, or is 0, has room for nothing. */
export const exhausted = (state: State, payers: readonly string[], charges: Charges, now: Instant): Meter | undefined =>
  metersOf(state, payers).find(
    (meter) => meter.limit === 0 || spentOn(state, meter, now) + amountIn(charges, meter.unit) > meter.limit,
  );

export function charge(state: State, payers: readonly string[], charges: Charges, { position, at }: Stamp): void {
  for (const meter of metersOf(state, payers)) {
    const [{ key, per_seconds }, amount] = [meter, amountIn(charges, meter.unit)];
    if (amount === 0) continue;
    state.spent.set(key, spentOn(state, meter, at) + amount);
    if (per_seconds === undefined) continue;
    for (const old of lapsed(state, meter, at)) state.spendings.remove(key, old);
    state.spendings.add(key, { position, amount, until: addSeconds(at, per_seconds) });
  }
}
