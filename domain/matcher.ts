// What patterns mean. Each is compiled once into a function.
import { posix } from "node:path";
import * as t from "io-ts";
import { canonical } from "./digest.js";
import { type Clause, type Comparison, type Pattern, parsePattern, pathsIn, type Test } from "./pattern.js";

type Predicate = (value: unknown) => boolean;

/** Plain data, so that a state which holds one can be stored. */
export interface Matcher {
  readonly pattern: Pattern;
  readonly clause: Clause;
  readonly paths: readonly string[];
}

/** The value at a dotted path's steps. Only an object's own fields count, so an array has no `length` or `0`. */
export function valueAt(root: unknown, steps: readonly string[]): unknown {
  let value = root;
  for (const step of steps) value = t.UnknownRecord.is(value) && Object.hasOwn(value, step) ? value[step] : undefined;
  return value;
}

export const isScalar = (value: unknown): value is string | number | boolean | null =>
  value === null || (typeof value !== "object" && value !== undefined);

function among(values: readonly unknown[]): Predicate {
  const scalars = new Set(values.filter(isScalar));
  const compounds = new Set(values.filter((value) => !isScalar(value)).map(canonical));
  return (value) =>
    isScalar(value) ? scalars.has(value) : value !== undefined && compounds.size > 0 && compounds.has(canonical(value));
}

const comparisons: Record<Comparison, <A extends number | string>(value: A, bound: A) => boolean> = {
  $gt: (value, bound) => value > bound,
  $gte: (value, bound) => value >= bound,
  $lt: (value, bound) => value < bound,
  $lte: (value, bound) => value <= bound,
};

const segmentsOf = (path: string): string[] =>
  posix
    .normalize(path)
    .split("/")
    .filter((segment) => segment !== "" && segment !== ".");

function under(directory: string): Predicate {
  const top = segmentsOf(directory);
  return (path) => {
    if (typeof path !== "string" || path.includes("\0") || path.startsWith("/") !== directory.startsWith("/"))
      return false;
    const segments = segmentsOf(path);
    return top.every((segment, index) => segments[index] === segment) && segments[top.length] !== "..";
  };
}

const all =
  (predicates: readonly Predicate[]): Predicate =>
  (value) =>
    predicates.every((predicate) => predicate(value));

function compileTest(test: Test): Predicate {
  switch (test.op) {
    case "$in":
      return among(test.values);
    case "$exists":
      return (value) => (value !== undefined) === test.present;
    case "$under":
      return under(test.directory);
    case "$any":
    case "$each": {
      const passes = all(test.tests.map(compileTest));
      return (value) => Array.isArray(value) && (test.op === "$any" ? value.some(passes) : value.every(passes));
    }
    default: {
      const [compare, { bound }] = [comparisons[test.op], test];
      return (value) => typeof value === typeof bound && compare(value as typeof bound, bound);
    }
  }
}

function compileClause(clause: Clause): Predicate {
  if (clause.op === "field") {
    const [steps, passes] = [clause.path.split("."), all(clause.tests.map(compileTest))];
    return (body) => passes(valueAt(body, steps));
  }
  const parts = clause.clauses.map(compileClause);
  return clause.op === "$and" ? all(parts) : (body) => parts.some((part) => part(body));
}

export function compile(pattern: Pattern): Matcher {
  const clause = parsePattern(pattern);
  return { pattern, clause, paths: pathsIn(clause) };
}

const compiled = new WeakMap<Clause, Predicate>();

export function matches({ clause }: Matcher, value: unknown): boolean {
  let predicate = compiled.get(clause);
  if (!predicate) {
    predicate = compileClause(clause);
    compiled.set(clause, predicate);
  }
  return predicate(value);
}

/** Only what lies at `paths`: all that a pattern can see of `value`, and so all that the log needs of it. */
export function pick(value: Readonly<Record<string, unknown>>, paths: readonly string[]): Record<string, unknown> {
  const kept = Object.entries(value).flatMap(([key, field]): [string, unknown][] => {
    if (key.includes(".")) return [];
    if (paths.includes(key)) return [[key, field]];
    const below = paths.filter((path) => path.startsWith(`${key}.`)).map((path) => path.slice(key.length + 1));
    return below.length > 0 && t.UnknownRecord.is(field) ? [[key, pick(field, below)]] : [];
  });
  return Object.fromEntries(kept);
}
