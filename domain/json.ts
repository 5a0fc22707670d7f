import type { Fault } from "./fault.js";
import { limits } from "./limits.js";
import { holdsToken } from "./token.js";

function textProblem(text: string, forLog: boolean): string | undefined {
  if (!text.isWellFormed()) return "holds half of a surrogate pair";
  return forLog && holdsToken(text) ? "holds an Ambit token, which must never reach the log" : undefined;
}

/**
 * The first place where parsed JSON is too deep or has no RFC 8785 form. What is bound `forLog` may not hold a token
 * either, since the log keeps it for good and every observer reads it.
 */
export function jsonFault(value: unknown, forLog: boolean, depth = 1): Fault | undefined {
  if (typeof value === "string") {
    const message = textProblem(value, forLog);
    return message === undefined ? undefined : { path: [], message };
  }
  if (typeof value === "number" && !Number.isFinite(value)) return { path: [], message: "is not a finite number" };
  if (typeof value !== "object" || value === null) return undefined;
  if (depth > limits.requestDepth) return { path: [], message: `is nested deeper than ${limits.requestDepth} levels` };
  for (const [key, entry] of Object.entries(value)) {
    const problem = textProblem(key, forLog);
    if (problem !== undefined) return { path: [], message: `has a key that ${problem}` };
    const fault = jsonFault(entry, forLog, depth + 1);
    if (fault) return { ...fault, path: [key, ...fault.path] };
  }
  return undefined;
}
