// Whether the cost of a check grows with the number of open scopes.
import { openWorkspace } from "../../adapters/library.js";
import { openScopes } from "../support/events.js";
import { reportGrowth, type Setting } from "../support/growth.js";
import { atMost, figure } from "../support/report.js";
import { scale } from "../support/scale.js";
import { DEPTH, leafOf } from "../support/workload.js";
import { workspaceWith } from "../support/workspace.js";

const [few, many] = [scale.scopes / DEPTH, scale.manyScopes / DEPTH];

/** One setting for each number of leaves that ask, spread evenly over the chains. */
async function settingsOf(chains: number, asking: readonly number[]): Promise<Setting[]> {
  const workspace = await openWorkspace((await workspaceWith(openScopes(chains))).path);
  return asking.map((length) => ({
    name: `${figure(chains * DEPTH)} scopes, ${figure(length)} asking`,
    workspace,
    leaves: Array.from({ length }, (_, index) => leafOf((index * chains) / length)),
  }));
}

// When every leaf asks, their tables no longer fit in the processor's caches.
const settings = [...(await settingsOf(few, [few])), ...(await settingsOf(many, [few, many]))];
await reportGrowth("A synchronous check, by number of scopes", atMost(3), settings, many);
