// Atomic replacement: a file or a tree is built under another name, and moved into place when it is whole.
import { randomUUID } from "node:crypto";
import { lstat, mkdir, open, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { type Entry, entryAt } from "./entries.js";

export const isDraft = (name: string): boolean => /^\.ambit-[\da-f-]{36}$/.test(name);
const draftIn = (directory: string): string => join(directory, `.ambit-${randomUUID()}`);

async function sync(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}

/** It takes only the permission bits of `like`: what an agent wrote must not run as its owner. */
export async function writeNew(path: string, chunks: AsyncIterable<Buffer>, like?: Entry): Promise<void> {
  const handle = await open(path, "wx", like ? 0o600 : 0o666);
  try {
    for await (const chunk of chunks) await handle.writeFile(chunk);
    if (like) await handle.chmod(Number(like.mode) & 0o777);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

const existing = async (path: string): Promise<string> => ((await entryAt(path)) ? path : existing(dirname(path)));

/** Puts what `build` makes in the place of `old`. If that fails or is stopped, not even a directory is left. */
export async function replace<A>(
  path: string,
  old: Entry | undefined,
  signal: AbortSignal,
  build: (draft: string) => Promise<A>,
): Promise<A> {
  const [draft, aside] = [draftIn(await existing(dirname(path))), draftIn(dirname(path))];
  try {
    const built = await build(draft);
    signal.throwIfAborted();
    await mkdir(dirname(path), { recursive: true });
    // Only a file can be renamed over a file.
    const swaps = old && (old.isDirectory() || (await lstat(draft)).isDirectory());
    if (swaps) await rename(path, aside);
    await rename(draft, path).catch(async (error) => {
      if (swaps) await rename(aside, path);
      throw error;
    });
    await sync(dirname(path));
    if (swaps) await rm(aside, { recursive: true });
    return built;
  } finally {
    if (await entryAt(draft)) await rm(draft, { recursive: true });
  }
}
