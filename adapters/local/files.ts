// The data operations of the local provider.
import { randomUUID } from "node:crypto";
import { type BigIntStats, constants } from "node:fs";
import { type FileHandle, lstat, mkdir, open, readdir, rename, rm, rmdir, stat, unlink } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { FileStat, Files, Place } from "../../commands/targets.js";
import { instantAt } from "../../domain/instant.js";
import { AmbitError, type RefusalCode } from "../../domain/refusal.js";
import { Confinement, entryAt, isWithin, refusalAt } from "./confinement.js";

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
function worded(place: Place, error: unknown): unknown {
  const { code, syscall } = error as NodeJS.ErrnoException;
  if (error instanceof AmbitError || syscall === undefined) return error;
  const [refusal, problem, hint] = FAULTS[code as string] ?? ["unavailable", `cannot be used (${code})`];
  return refusalAt(place, refusal, problem, hint);
}

const statOf = (entry: BigIntStats): FileStat => ({
  type: entry.isFile() ? "file" : entry.isDirectory() ? "directory" : entry.isSymbolicLink() ? "link" : "other",
  size: entry.isFile() ? Number(entry.size) : 0,
  modified_at: instantAt(Number(entry.mtimeMs)),
});

/** A link put in the file's place since it was resolved is not followed, and a pipe does not block. */
async function openFile(place: Place, path: string): Promise<[FileHandle, BigIntStats]> {
  const handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const entry = await handle.stat({ bigint: true });
  if (entry.isFile()) return [handle, entry];
  await handle.close();
  throw refusalAt(place, "invalid_request", entry.isDirectory() ? "is a directory" : "is not a regular file");
}

async function sync(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

/** Permission bits only: what an agent wrote must not run as its owner. */
async function writeNew(path: string, chunks: AsyncIterable<Buffer>, like?: BigIntStats): Promise<void> {
  const handle = await open(path, "wx", like ? 0o600 : 0o666);
  try {
    for await (const chunk of chunks) await handle.writeFile(chunk);
    if (like) await handle.chmod(Number(like.mode) & 0o777);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

const DRAFT = /^\.ambit-[\da-f-]{36}$/;
const draftBeside = (path: string): string => join(dirname(path), `.ambit-${randomUUID()}`);

/** Builds something beside `path`, and moves it there only when it is whole. */
async function replace(
  path: string,
  old: BigIntStats | undefined,
  build: (draft: string) => Promise<void>,
): Promise<void> {
  await mkdir(dirname(path), { recursive: true });
  const [draft, aside] = [draftBeside(path), draftBeside(path)];
  try {
    await build(draft);
    // Only a file can be renamed over a file.
    const swaps = old && (old.isDirectory() || (await lstat(draft)).isDirectory());
    if (swaps) await rename(path, aside);
    await rename(draft, path).catch(async (error) => {
      if (swaps) await rename(aside, path);
      throw error;
    });
    await sync(dirname(path));
    if (swaps) await rm(aside, { recursive: true });
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

/** Links are copied as what they lead to, so that no data operation ever makes one. */
async function copyTree(place: Place, view: Confinement, top: string, into: string, signal: AbortSignal) {
  const copied = { files: 0, bytes: 0 };
  async function copy(source: string, destination: string, above: readonly string[]): Promise<void> {
    signal.throwIfAborted();
    if (!(await lstat(source)).isDirectory()) {
      const [handle, entry] = await openFile(place, source);
      const chunks = handle.createReadStream({ signal, highWaterMark: 1 << 20, autoClose: false });
      await writeNew(destination, chunks, entry).finally(() => handle.close());
      copied.files++;
      copied.bytes += Number(entry.size);
      return;
    }
    if (above.includes(source) || isWithin(into, source))
      throw refusalAt(place, "invalid_request", "would be copied into itself");
    await mkdir(destination);
    for (const name of await readdir(source)) {
      const path = join(source, name);
      if (DRAFT.test(name) || view.isHidden(path, await entryAt(path))) continue;
      await copy(await view.target(path), join(destination, name), [...above, source]);
    }
  }
  await copy(top, into, []);
  return copied;
}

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
        const names = (await readdir(directory)).filter((name) => name > after && !DRAFT.test(name)).sort();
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

    write: (place, chunks) =>
      within(place, async (view) => {
        const path = await view.target();
        const old = await view.requireRemovable(path);
        if (old && !old.isFile()) throw refusalAt(place, "invalid_request", "is not a regular file");
        await replace(path, old, (draft) => writeNew(draft, chunks, old));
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
          let copied = { files: 0, bytes: 0 };
          await replace(path, old, async (draft) => {
            copied = await copyTree(from, source, top, draft, signal);
          });
          return copied;
        });
      }),
  };
}
