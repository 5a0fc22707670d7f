// What a caller is told of a path. It is named as the caller named it, and never as a place on this machine.
import type { Place } from "../../commands/targets.js";
import { AmbitError, type RefusalCode } from "../../domain/refusal.js";
import { quote } from "../../domain/suggestion.js";

export const refusalAt = ({ path, resource }: Place, code: RefusalCode, problem: string, hint?: string): AmbitError =>
  new AmbitError({ code, message: `${quote(path || ".")} in ${quote(resource)} ${problem}`, hint });

const FAULTS: Readonly<Record<string, readonly [RefusalCode, string, string?]>> = {
  ENOENT: ["not_found", "does not exist"],
  ENOTDIR: ["invalid_request", "is not a directory, or lies below something that is not"],
  EEXIST: ["invalid_request", "lies below something that is not a directory"],
  EISDIR: ["invalid_request", "is a directory"],
  ENAMETOOLONG: ["invalid_request", "has too long a name"],
  ENOTEMPTY: ["conflict", "is not empty", "recursive deletes all that it holds"],
  EACCES: ["unavailable", "is not open to the server's user"],
  ENOSPC: ["unavailable", "is on a full disk"],
};

/** The system's messages hold real paths, so only their codes get out. */
export function worded(place: Place, error: unknown): unknown {
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (error instanceof AmbitError || syscall === undefined) return error;
  const [refusal, problem, hint] = FAULTS[code as string] ?? ["unavailable", `cannot be used (${code})`];
  return refusalAt(place, refusal, problem, hint);
}
