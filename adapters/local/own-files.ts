// Ambit's own files, such as the workspace file and the state directory, as they lie on the disk just now.
import { readlink } from "node:fs/promises";
import { isAbsolute, join, sep } from "node:path";
import { type Entry, entryAt, isWithin } from "./entries.js";

/** As many as the system follows. */
const MOST_LINKS = 40;

const identityOf = ({ dev, ino }: Entry): string => `${dev}:${ino}`;

interface Way {
  /** Where it ends, whether or not anything is there yet. */
  readonly real: string;
  readonly end: Entry | undefined;
  /** Every directory and link that it passes, which realpath would not tell. */
  readonly passed: readonly Entry[];
}

async function wayTo(path: string): Promise<Way> {
  const [ahead, passed] = [path.split(sep), [] as Entry[]];
  let real: string = sep;
  let end: Entry | undefined;
  for (let links = 0; ahead.length > 0; ) {
    const next = join(real, ahead.shift() as string);
    // What the server cannot look at, no caller can reach through it.
    end = await entryAt(next).catch(() => undefined);
    if (end) passed.push(end);
    if (end?.isSymbolicLink() && links++ < MOST_LINKS) {
      const target = await readlink(next);
      ahead.unshift(...target.split(sep));
      if (isAbsolute(target)) real = sep;
    } else real = next;
  }
  return { real, end, passed };
}

/** They are known by path, since one may not exist yet, and by inode, which no other spelling gets around. */
export class OwnFiles {
  private constructor(private readonly ways: readonly Way[]) {}

  static async at(paths: readonly string[]): Promise<OwnFiles> {
    return new OwnFiles(await Promise.all([...new Set(paths)].map(wayTo)));
  }

  /** Whether this is one of them, or lies in one. */
  include(path: string, entry?: Entry): boolean {
    return this.ways.some(
      ({ real, end }) => isWithin(path, real) || (entry && end && identityOf(entry) === identityOf(end)),
    );
  }

  /** Whether replacing this would remove one of them, or put another in its place. */
  hangOn(path: string, entry?: Entry): boolean {
    return this.ways.some(
      ({ real, passed }) => isWithin(real, path) || (entry && passed.map(identityOf).includes(identityOf(entry))),
    );
  }
}
