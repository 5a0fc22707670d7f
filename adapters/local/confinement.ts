// Where a path really leads, and whether that is still inside the view. Checked on every use, since disks change.
import { realpath, stat } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import type { Place } from "../../commands/targets.js";
import { AmbitError } from "../../domain/refusal.js";
import { quote } from "../../domain/suggestion.js";
import { isDraft } from "./drafts.js";
import { type Entry, entryAt, isWithin } from "./entries.js";
import { OwnFiles } from "./own-files.js";
import { refusalAt } from "./refusals.js";

const realOf = (path: string): Promise<string | undefined> => realpath(path).catch(() => undefined);

/** The view's real root. Each root on the way must be a directory within the one before it. */
async function rootOf(place: Place, base: string): Promise<string> {
  let root: string | undefined;
  for (const step of [place.options.root as string, ...place.chain]) {
    const real = await realOf(resolve(root ?? base, step));
    if (real === undefined || !isWithin(real, root ?? real) || !(await stat(real)).isDirectory()) {
      const of = `of ${quote(place.resource)} is not a directory`;
      throw new AmbitError(
        root === undefined
          ? { code: "unavailable", message: `the root ${of}` }
          : { code: "not_permitted", message: `the data_root ${quote(step)} ${of} within its parent's view` },
      );
    }
    root = real;
  }
  return root as string;
}

/** A view's real root, and the ways into it. */
export class Confinement {
  private constructor(
    private readonly place: Place,
    readonly root: string,
    private readonly own: OwnFiles,
  ) {}

  /** `base` is the folder that roots are relative to. `own` are the absolute paths of Ambit's own files. */
  static async of(place: Place, base: string, own: readonly string[]): Promise<Confinement> {
    const view = new Confinement(place, ...(await Promise.all([rootOf(place, base), OwnFiles.at(own)])));
    if (view.isHidden(view.root, await entryAt(view.root))) throw view.#outside();
    return view;
  }

  #outside(): AmbitError {
    return refusalAt(this.place, "not_permitted", "leads out of your view");
  }

  isHidden(path: string, entry?: Entry): boolean {
    return isDraft(basename(path)) || this.own.include(path, entry);
  }

  /** Where an entry of a real directory leads, or undefined if that is out of reach. */
  async follow(path: string): Promise<string | undefined> {
    const entry = await entryAt(path);
    if (!entry?.isSymbolicLink()) return this.isHidden(path, entry) ? undefined : path;
    // A link to nowhere is refused like one that leads out, so that links tell nothing of what is outside.
    const real = await realOf(path);
    return real !== undefined && isWithin(real, this.root) && !this.isHidden(real, await entryAt(real))
      ? real
      : undefined;
  }

  /** Where `path` leads. It is walked a name at a time, so that no step goes unseen or leaves the view to return. */
  async target(path = this.place.path): Promise<string> {
    let real = this.root;
    for (const name of path.split("/").filter((name) => name !== "" && name !== ".")) {
      const next = await this.follow(join(real, name));
      if (next === undefined) throw this.#outside();
      real = next;
    }
    return real;
  }

  /** The directory entry itself, even if it is a link. */
  async entry(): Promise<string> {
    return join(await this.target(dirname(this.place.path)), basename(this.place.path));
  }

  /** Refuses to delete or replace the view's root, or anything that Ambit's own files hang on. */
  async requireRemovable(path: string): Promise<Entry | undefined> {
    if (path === this.root) {
      throw refusalAt(this.place, "not_permitted", "is the root of your view, which stays", "name a path below it");
    }
    const entry = await entryAt(path);
    if (this.isHidden(path, entry)) throw this.#outside();
    if (this.own.hangOn(path, entry)) throw refusalAt(this.place, "not_permitted", "holds Ambit's own files");
    return entry;
  }
}
