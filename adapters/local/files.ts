// The data operations of the local provider.
import { readdir, rm, rmdir, stat, unlink } from "node:fs/promises";
import { join } from "node:path";
import type { FileStat, Files, Place } from "../../commands/targets.js";
import { instantAt } from "../../domain/instant.js";
import { Confinement } from "./confinement.js";
import { replace, writeNew } from "./drafts.js";
import { type Entry, entryAt, isWithin } from "./entries.js";
import { openFile } from "./reading.js";
import { refusalAt, worded } from "./refusals.js";
import { copyTree } from "./tree-copy.js";

const statOf = (entry: Entry): FileStat => ({
  type: entry.isFile() ? "file" : entry.isDirectory() ? "directory" : entry.isSymbolicLink() ? "link" : "other",
  size: entry.isFile() ? Number(entry.size) : 0,
  modified_at: instantAt(Number(entry.mtimeMs)),
});

/** `base` is the folder that roots are relative to, and `own` lists Ambit's files, which are out of reach. */
export function localFiles(base: string, own: readonly string[]): Files {
  const within = <A>(place: Place, work: (view: Confinement) => Promise<A>): Promise<A> =>
    Confinement.of(place, base, own)
      .then(work)
      .catch((error) => Promise.reject(worded(place, error)));

  return {
    list: (place, after, limit) =>
      within(place, async (view) => {
        const directory = await view.target();
        const names = (await readdir(directory)).filter((name) => name > after).sort();
        const entries = [];
        for (const name of names) {
          const entry = await entryAt(join(directory, name));
          if (!entry || view.isHidden(join(directory, name), entry)) continue;
          if (entries.length === limit) return { entries, more: true };
          entries.push({ name, ...statOf(entry) });
        }
        return { entries, more: false };
      }),

    stat: (place) => within(place, async (view) => statOf(await stat(await view.target(), { bigint: true }))),

    open: (place) =>
      within(place, async (view) => {
        const [handle, entry] = await openFile(place, await view.target());
        return {
          stat: statOf(entry),
          async read(offset, length) {
            const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(length), 0, length, offset);
            return buffer.subarray(0, bytesRead);
          },
          close: () => handle.close(),
        };
      }),

    write: (place, chunks, signal) =>
      within(place, async (view) => {
        const path = await view.target();
        const old = await view.requireRemovable(path);
        if (old && !old.isFile()) throw refusalAt(place, "invalid_request", "is not a regular file");
        await replace(path, old, signal, (draft) => writeNew(draft, chunks, old));
      }),

    delete: (place, recursive) =>
      within(place, async (view) => {
        const path = await view.entry();
        const old = await view.requireRemovable(path);
        await (!old?.isDirectory() ? unlink(path) : recursive ? rm(path, { recursive }) : rmdir(path));
      }),

    copy: (from, to, signal) =>
      within(from, async (source) => {
        const top = await source.target();
        const isTree = (await stat(top)).isDirectory();
        return within(to, async (destination) => {
          const path = await destination.target();
          const old = await destination.requireRemovable(path);
          if (isWithin(path, top) || isWithin(top, path)) throw refusalAt(to, "invalid_request", "overlaps the source");
          if (old?.isDirectory() && !isTree)
            throw refusalAt(to, "invalid_request", "is a directory", "name the file in it");
          return replace(path, old, signal, (draft) => copyTree(from, source, top, draft, signal));
        });
      }),
  };
}
