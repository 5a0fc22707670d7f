// A step is generated before the history runs, so it holds plain numbers. They pick from what exists when its turn
// comes, which keeps most steps valid and lets any of them be dropped while shrinking.
import fc from "fast-check";
import { STRANGER } from "./reference/answer.js";
import { chainOf, isActive, OPERATOR } from "./reference/state.js";

export const index = fc.noBias(fc.nat(9999));

/** Picks from the end, since the newest things are the likeliest to be alive. */
export const pick = (items, index) => items[items.length - 1 - (index % items.length)];

export const subset = (items, mask) => items.filter((_, bit) => (mask >> bit) & 1);

/** One of the keys, each as often as its weight says. */
export const weighted = (weights) =>
  fc.oneof(...Object.entries(weights).map(([key, weight]) => ({ arbitrary: fc.constant(key), weight })));

/** A value about this many times in a hundred, and otherwise undefined. */
export const sometimes = (percent, arbitrary = fc.constant(true)) =>
  fc.oneof({ arbitrary: fc.constant(undefined), weight: 100 - percent }, { arbitrary, weight: percent });

export const among = (...values) => fc.noBias(fc.constantFrom(...values));

export const who = fc.record({ among: weighted({ fitting: 40, anyone: 6, closed: 3, stranger: 1 }), index });

/** Usually one of the `fitting` holders, for whom the step should succeed. */
export function holderFor(model, { among, index }, fitting) {
  if (among === "stranger") return STRANGER;
  const anyone = [OPERATOR, ...model.definitions, ...model.scopes];
  const candidates = { fitting, anyone, closed: anyone.filter((holder) => !isActive(model, holder)) }[among];
  return pick(candidates.length > 0 ? candidates : anyone, index);
}

export const activeHolders = (model) => [OPERATOR, ...model.scopes].filter((holder) => isActive(model, holder));

export const withAncestors = (holder) => [OPERATOR, ...chainOf(holder)];
