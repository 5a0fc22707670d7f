import { createRequire } from "node:module";
import { join } from "node:path";
import type { Decide } from "../support/deciders.js";
import { ROOT } from "../support/programs.js";
import { Missing } from "../support/report.js";
import type { Scope } from "../support/workload.js";

/** A peer is told each scope's effective grants, so none of them has to walk a chain. */
export type Peer = (scopes: readonly Scope[], leaves: readonly Scope[]) => Promise<Decide>;

const require = createRequire(join(ROOT, "bench", "peers", "package.json"));

/** The caller declares what it uses of the package, because the build must work without it. */
export function installed<Exports>(name: string): Exports {
  try {
    require.resolve(name);
  } catch {
    throw new Missing(`${name} is not installed; run \`npm ci --prefix bench/peers\``);
  }
  return require(name);
}
