// What a use keeps others from doing while it lasts.
import type { ViewKind } from "./view.js";

export interface Claim {
  readonly lockKey: string;
  readonly exclusive: boolean;
  /** Two claims overlap when one's extent starts with the other's. The whole resource is the empty text. */
  readonly extent: string;
}

const EXCLUSIVE = new Map([
  ["data.list", false],
  ["data.read", false],
  ["data.stat", false],
  ["data.write", true],
  ["data.delete", true],
  ["compute.exec", true],
]);

/** `path` is resolved, from the resource's root. */
export function claimOf(lockKey: string, views: ViewKind | null, operation: string, path?: string): Claim | undefined {
  const exclusive = EXCLUSIVE.get(operation);
  if (exclusive === undefined) return undefined;
  if (path === undefined || operation === "compute.exec") return { lockKey, exclusive, extent: "" };
  // No path holds a NUL, so nothing lies below a key.
  if (views === "prefix") return { lockKey, exclusive, extent: `${path}/\0` };
  return { lockKey, exclusive, extent: path === "." ? "" : `${path}/` };
}

/** The extents that hold this one, apart from itself. */
export function* extentsAbove(extent: string): Generator<string> {
  for (let end = 0; end < extent.length; end = extent.indexOf("/", end) + 1 || extent.length)
    yield extent.slice(0, end);
}
