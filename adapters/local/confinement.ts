// Where a path really leads, and whether that is still inside the view. Checked on every use, since disks change.
import type { BigIntStats } from "node:fs";
import { lstat, realpath, stat } from "node:fs/promises";
import { basename, dirname, join, resolve, sep } from "node:path";
import type { Place } from "../../commands/targets.js";
import { AmbitError, type RefusalCode } from "../../domain/refusal.js";
import { quote } from "../../domain/suggestion.js";

export const isWithin = (path: string, top: string): boolean =>
  path === top || path.startsWith(top.endsWith(sep) ? top : top + sep);

/** It names the path as the caller did, and never a place on this machine. */
export const refusalAt = ({ path, resource }: Place, code: RefusalCode, problem: string, hint?: string): AmbitError =>
  new AmbitError({ code, message: `${quote(path || ".")} in ${quote(resource)} ${problem}`, hint });

export const entryAt = (path: string): Promise<BigIntStats | undefined> =>
  lstat(path, { bigint: true }).catch(() => undefined);

const identityOf = ({ dev, ino }: BigIntStats): string => `${dev}:${ino}`;
const upwards = (path: string): string[] => (dirname(path) === path ? [] : [path, ...upwards(dirname(path))]);

async function identities(paths: readonly string[]): Promise<Set<string>> {
  const entries = await Promise.all(paths.map(entryAt));
  return new Set(entries.flatMap((entry) => (entry ? identityOf(entry) : [])));
}

/** A view's real root, and the ways into it. */
export class Confinement {
  private constructor(
    private readonly place: Place,
    readonly root: string,
    /** Ambit's own files, as they really lie. */
    private readonly reserved: readonly string[],
    /** The same by inode, which no other spelling and no hard link gets around. */
    private readonly hidden: ReadonlySet<string>,
    /** Those, and every directory and link on the way to them. */
    private readonly pinned: ReadonlySet<string>,
  ) {}

  /** `base` is the folder that roots are relative to. `own` are the absolute paths of Ambit's own files. */
  static async of(place: Place, base: string, own: readonly string[]): Promise<Confinement> {
    let root: string | undefined;
    for (const step of [resolve(base, place.options.root as string), ...place.chain]) {
      const real = await realpath(resolve(root ?? base, step)).catch(() => undefined);
      if (real === undefined || !isWithin(real, root ?? real) || !(await stat(real)).isDirectory()) {
        const which = root === undefined ? "the root" : `the data_root ${quote(step)}`;
        const message = `${which} of ${quote(place.resource)} is not a directory${root === undefined ? "" : " within its parent's view"}`;
        throw new AmbitError({ code: root === undefined ? "unavailable" : "not_permitted", message });
      }
      root = real;
    }
    const reserved = await Promise.all(own.map((path) => realpath(path).catch(() => path)));
    const named = [...own, ...reserved];
    const [hidden, pinned] = await Promise.all([identities(named), identities([...new Set(named.flatMap(upwards))])]);
    return new Confinement(place, root as string, reserved, hidden, pinned);
  }

  #outside(): AmbitError {
    return refusalAt(this.place, "not_permitted", "leads out of your view");
  }

  isHidden(path: string, entry?: BigIntStats): boolean {
    return (
      this.reserved.some((own) => isWithin(path, own)) || (entry !== undefined && this.hidden.has(identityOf(entry)))
    );
  }

  /** Where `path` leads, through every link. What does not exist yet is taken as written. */
  async target(path = join(this.root, this.place.path)): Promise<string> {
    let [existing, rest] = [path, ""];
    while (!(await entryAt(existing)) && existing !== dirname(existing)) {
      [existing, rest] = [dirname(existing), join(basename(existing), rest)];
    }
    // A link to nowhere is refused like one that leads out, so that links tell nothing of what is outside.
    const real = await realpath(existing).catch(() => undefined);
    if (real === undefined || !isWithin(real, this.root)) throw this.#outside();
    const target = join(real, rest);
    if (this.isHidden(target, await entryAt(real))) throw this.#outside();
    return target;
  }

  /** The directory entry itself, even if it is a link. */
  async entry(): Promise<string> {
    const path = join(this.root, this.place.path);
    return join(await this.target(dirname(path)), basename(path));
  }

  /** Refuses to delete or replace the view's root, or anything that Ambit's own files hang on. */
  async requireRemovable(path: string): Promise<BigIntStats | undefined> {
    if (path === this.root) {
      throw refusalAt(this.place, "not_permitted", "is the root of your view, which stays", "name a path below it");
    }
    const entry = await entryAt(path);
    if (this.isHidden(path, entry)) throw this.#outside();
    if (entry && this.pinned.has(identityOf(entry)))
      throw refusalAt(this.place, "not_permitted", "holds Ambit's own files");
    return entry;
  }
}
