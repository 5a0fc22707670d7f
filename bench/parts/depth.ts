// Whether the cost of a check grows with the depth of the scope's chain.
import { openWorkspace } from "../../adapters/library.js";
import { openScopes } from "../support/events.js";
import { reportGrowth, type Setting } from "../support/growth.js";
import { atMost } from "../support/report.js";
import { scale } from "../support/scale.js";
import { DEPTH, leavesOf } from "../support/workload.js";
import { workspaceWith } from "../support/workspace.js";

// The same leaves ask the same questions at every depth.
const chains = scale.scopes / DEPTH;
const settings: Setting[] = [];
for (const depth of [1, DEPTH, 32]) {
  const workspace = await openWorkspace((await workspaceWith(openScopes(chains, depth))).path);
  settings.push({ name: `depth ${depth}`, workspace, leaves: leavesOf(chains, depth) });
}
await reportGrowth("A synchronous check, by depth of chain", atMost(1.5), settings);
