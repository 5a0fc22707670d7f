// The synchronous check, beside other authorizers that run in the process.
import { openWorkspace } from "../../adapters/library.js";
import { casbin } from "../peers/casbin.js";
import { casl } from "../peers/casl.js";
import { cedar } from "../peers/cedar.js";
import type { Peer } from "../peers/installed.js";
import { maps } from "../peers/maps.js";
import { opaWasm } from "../peers/opa.js";
import { boundTo, type Contender, race, TIMING_HEADINGS, timingCells } from "../support/deciders.js";
import { openScopes } from "../support/events.js";
import { above, atLeast, figure, judged, report, type Target, unlessMissing } from "../support/report.js";
import { scale } from "../support/scale.js";
import { asksOf, DEPTH, leavesOf, scopesOf } from "../support/workload.js";
import { workspaceWith } from "../support/workspace.js";

const PEERS: Record<string, { setUp: Peer; target?: Target }> = {
  "two Map lookups": { setUp: maps },
  CASL: { setUp: casl, target: above(1) },
  "opa-wasm": { setUp: opaWasm, target: atLeast(30) },
  "cedar-wasm": { setUp: cedar, target: above(1) },
  Casbin: { setUp: casbin, target: above(1) },
};

const chains = scale.scopes / DEPTH;
const [scopes, leaves] = [[...scopesOf(chains)], leavesOf(chains)];
const asks = asksOf(leaves, scale.scopes);
const ambit = await boundTo(await openWorkspace((await workspaceWith(openScopes(chains))).path), leaves);
const peers: Record<string, Contender> = {};
for (const [name, { setUp }] of Object.entries(PEERS)) {
  const decide = await unlessMissing(name, () => setUp(scopes, leaves));
  if (decide) peers[name] = { decide, asks };
}

const { plain, withPath, ...others } = await race({
  plain: { decide: ambit.withoutPath, asks },
  withPath: { decide: ambit.withPath, asks },
  ...peers,
});
report(
  `A synchronous check: ${figure(scale.scopes)} scopes in chains of ${DEPTH}, half denied`,
  ["contender", ...TIMING_HEADINGS, "× Ambit with a path", "× Ambit", "target", "met"],
  [
    ["Ambit", ...timingCells(plain)],
    ["Ambit with a path, which no peer is given", ...timingCells(withPath)],
    ...Object.entries<typeof plain>(others).map(([name, timing]) => [
      name,
      ...timingCells(timing),
      timing.mean / withPath.mean,
      ...judged(timing.mean / plain.mean, PEERS[name]?.target),
    ]),
  ],
);
