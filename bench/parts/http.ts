// A check over HTTP, beside a bare responder and an OPA server.
import { join } from "node:path";
import { checks, echoed } from "../load/exchanges.js";
import { httpLoad } from "../load/http.js";
import { type Load, SERVED_HEADINGS, type Served, servedCells, underLoad } from "../load/load.js";
import { opaChecks, opaServer } from "../peers/opa.js";
import { serve } from "../support/ambit.js";
import { start } from "../support/programs.js";
import { atLeast, judged, report, unlessMissing } from "../support/report.js";
import { scale } from "../support/scale.js";
import { onEveryStore, SQLITE } from "../support/stores.js";
import { asksOf, DEPTH, leavesOf, scopesOf } from "../support/workload.js";

const CONNECTIONS = 32;
const chains = scale.scopes / DEPTH;
const leaves = leavesOf(chains);
const asks = asksOf(leaves);
const exchanges = checks(leaves, asks);

const responder = await start(process.execPath, [join(import.meta.dirname, "../responders/http.js")], /at (\S+)\n/);
const loads: Record<string, Load> = { bare: httpLoad(responder.said, CONNECTIONS, echoed(exchanges)) };
const opaUrl = await unlessMissing("the OPA server", () => opaServer([...scopesOf(chains)]));
if (opaUrl) loads.opa = httpLoad(opaUrl, CONNECTIONS, opaChecks(leaves, asks));
for (const [name, file] of await onEveryStore(chains))
  loads[name] = httpLoad(`${(await serve(file)).url}/v1/check`, CONNECTIONS, exchanges);

const { bare, opa, ...stores } = (await underLoad(loads)) as { bare: Served } & Record<string, Served>;
const beside = (peer: string, { rate }: Served, least: number) =>
  Object.entries(stores).map(([name, served]) => [
    name,
    ...servedCells(served),
    peer,
    ...judged(served.rate / rate, name === SQLITE ? atLeast(least) : undefined),
  ]);
report(
  `A check over HTTP, ${CONNECTIONS} connections`,
  ["server", ...SERVED_HEADINGS, "beside", "ratio", "target", "met"],
  [
    ["bare node:http", ...servedCells(bare)],
    ...beside("bare", bare, 0.7),
    ...(opa ? [["OPA", ...servedCells(opa)], ...beside("OPA", opa, 2)] : []),
  ],
);
