// Compares the synchronous check in one setting with the same check in others.
import type { Workspace } from "../../adapters/library.js";
import { boundTo, type Contender, race, TIMING_HEADINGS, type Timing, timingCells } from "./deciders.js";
import { type Cell, judged, report, type Target } from "./report.js";
import { asksOf, type Scope } from "./workload.js";

export interface Setting {
  readonly name: string;
  readonly workspace: Workspace;
  readonly leaves: readonly Scope[];
}

export async function reportGrowth(title: string, target: Target, settings: readonly Setting[], askCount?: number) {
  const [withoutPath, withPath]: [Record<string, Contender>, Record<string, Contender>] = [{}, {}];
  for (const { name, workspace, leaves } of settings) {
    const [ambit, asks] = [await boundTo(workspace, leaves), asksOf(leaves, askCount)];
    withoutPath[name] = { decide: ambit.withoutPath, asks };
    withPath[`${name}, with a path`] = { decide: ambit.withPath, asks };
  }
  const rows: Cell[][] = [];
  for (const contenders of [withoutPath, withPath]) {
    let base: Timing | undefined;
    for (const [name, timing] of Object.entries(await race(contenders))) {
      rows.push([name, ...timingCells(timing), ...(base ? judged(timing.mean / base.mean, target) : [])]);
      base ??= timing;
    }
  }
  report(title, ["setting", ...TIMING_HEADINGS, "ratio", "target", "met"], rows);
}
