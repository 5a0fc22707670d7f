// A program's values as the JSON text that the engine takes.
import { AmbitError, messageOf } from "../../domain/refusal.js";

const JSON_KINDS = ["String", "Number", "Boolean", "Object", "Array", "Null", "Undefined"];
const PATTERN_KEYS = ["pattern", "match"];

/** JSON would turn these into something else, and `{team: undefined}` into a pattern that matches everything. */
function refuseLoss(key: string, value: unknown, inPattern = false): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${key} is ${value}`);
  const kind = Object.prototype.toString.call(value).slice("[object ".length, -1);
  if (!JSON_KINDS.includes(kind)) throw new Error(`${key || "the whole"} is of the type ${kind}`);
  if (inPattern && value === undefined) throw new Error(`${key} in a pattern is undefined`);
  if (!inPattern && PATTERN_KEYS.includes(key) && typeof value === "object") {
    JSON.stringify(value, (inner, part) => refuseLoss(inner, part, true));
  }
  return value;
}

export function encode(args: unknown): string {
  try {
    return JSON.stringify(args, (key, value) => refuseLoss(key, value));
  } catch (error) {
    const problem =
      error instanceof RangeError ? "are too large or too deeply nested" : `are not JSON: ${messageOf(error)}`;
    throw new AmbitError({ code: "invalid_request", message: `the arguments ${problem}` });
  }
}
