// Copies a file or a tree out of a view. Links are copied as what they lead to, so no data operation ever makes one.
import { lstat, mkdir, readdir } from "node:fs/promises";
import { join } from "node:path";
import type { Place } from "../../commands/targets.js";
import type { Confinement } from "./confinement.js";
import { writeNew } from "./drafts.js";
import { entryAt, isWithin } from "./entries.js";
import { openFile } from "./reading.js";
import { refusalAt, worded } from "./refusals.js";

/** `top` is where `place` really lies, and `into` does not exist yet. */
export async function copyTree(place: Place, view: Confinement, top: string, into: string, signal: AbortSignal) {
  const copied = { files: 0, bytes: 0 };
  // Other faults are taken for the destination's.
  const ofSource = <A>(step: Promise<A>): Promise<A> => step.catch((error) => Promise.reject(worded(place, error)));

  async function copyFile(source: string, destination: string): Promise<void> {
    const [handle, entry] = await ofSource(openFile(place, source));
    const chunks = handle.createReadStream({ signal, highWaterMark: 1 << 20, autoClose: false });
    // It may be stopped before anything reads it, and an error that nobody hears would end the process.
    chunks.on("error", () => {});
    await writeNew(destination, chunks, entry).finally(() => handle.close());
    copied.files++;
    copied.bytes += Number(entry.size);
  }

  async function copy(source: string, destination: string, above: readonly string[]): Promise<void> {
    signal.throwIfAborted();
    const entry = await ofSource(lstat(source));
    if (!entry.isDirectory()) {
      if (entry.isFile() || source === top) return copyFile(source, destination);
      throw refusalAt(place, "invalid_request", "holds something that is neither a file nor a directory");
    }
    if (above.includes(source) || isWithin(into, source))
      throw refusalAt(place, "invalid_request", "would be copied into itself");
    // A private directory stays private.
    await mkdir(destination, (entry.mode & 0o777) | 0o700);
    for (const name of await ofSource(readdir(source))) {
      const path = join(source, name);
      if (view.isHidden(path, await ofSource(entryAt(path)))) continue;
      const real = await view.follow(path);
      if (real === undefined) throw refusalAt(place, "not_permitted", "holds a link that leads out of your view");
      await copy(real, join(destination, name), [...above, source]);
    }
  }

  await copy(top, into, []);
  return copied;
}
