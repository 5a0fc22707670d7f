// One command on a small workspace, beside starting Node.
import { execFileSync } from "node:child_process";
import { checkCommand } from "../support/ambit.js";
import { openScopes } from "../support/events.js";
import { inTurns, mapValues, millisOf, spreadOf } from "../support/measure.js";
import { atMost, judged, report } from "../support/report.js";
import { scale } from "../support/scale.js";
import { leafOf } from "../support/workload.js";
import { workspaceWith } from "../support/workspace.js";

const check = checkCommand(await workspaceWith(openScopes(1)), leafOf(0));
const rounds = 2 * scale.rounds + 1;
const times = await inTurns(rounds, {
  node: () => millisOf(() => execFileSync(process.execPath, ["-e", "0"])),
  ambit: () => millisOf(check),
});
const { node, ambit } = mapValues(times, spreadOf);
report(
  "One CLI command on a small workspace",
  ["command", "p50, ms", `slowest of ${rounds}, ms`, "ratio", "target", "met"],
  [
    ["`node -e 0`", node.p50, Math.max(...times.node)],
    ["`ambit check`", ambit.p50, Math.max(...times.ambit), ...judged(ambit.p50 / node.p50, atMost(5))],
  ],
);
