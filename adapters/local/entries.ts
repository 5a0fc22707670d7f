// Looking at directory entries, without following them.
import type { BigIntStats } from "node:fs";
import { lstat } from "node:fs/promises";
import { sep } from "node:path";

export type Entry = BigIntStats;

export const isWithin = (path: string, top: string): boolean =>
  path === top || path.startsWith(top.endsWith(sep) ? top : top + sep);

/** Undefined only if nothing is there. What cannot be looked at may be a link, so that is an error. */
export const entryAt = (path: string): Promise<Entry | undefined> =>
  lstat(path, { bigint: true }).catch((error: NodeJS.ErrnoException) =>
    error.code === "ENOENT" || error.code === "ENOTDIR" ? undefined : Promise.reject(error),
  );
