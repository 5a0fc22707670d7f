// Claims, compared pair by pair and segment by segment.
import { viewsOf } from "./config.js";

const SHARED = ["data.list", "data.read", "data.stat"];
const EXCLUSIVE = ["data.write", "data.delete", "compute.exec"];

/** A list of one claim, or of none. `path` is resolved, from the resource's root. */
export function claimsFor(config, { resource, operation }, path) {
  if (![...SHARED, ...EXCLUSIVE].includes(operation)) return [];
  const isKey = viewsOf(config, resource) === "prefix";
  const whole = path === undefined || operation === "compute.exec" || (path === "." && !isKey);
  return [
    {
      lockKey: config.resources[resource].lock_key ?? resource,
      exclusive: EXCLUSIVE.includes(operation),
      segments: whole ? [] : path.split("/"),
      alone: isKey && !whole,
    },
  ];
}

const covers = (a, b) =>
  a.segments.every((segment, index) => segment === b.segments[index]) &&
  (!a.alone || (b.alone && a.segments.length === b.segments.length));

export const clash = (ours, theirs) =>
  ours.some((a) =>
    theirs.some((b) => a.lockKey === b.lockKey && (a.exclusive || b.exclusive) && (covers(a, b) || covers(b, a))),
  );
