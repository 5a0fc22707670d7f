// Times synchronous checks, and holds each answer against the workload's.
import type { Workspace } from "../../adapters/library.js";
import { inTurns, mapValues, median, type Spread, spreadOf } from "./measure.js";
import type { Cell } from "./report.js";
import { scale } from "./scale.js";
import type { Ask, Scope } from "./workload.js";

export type Decide = (ask: Ask) => boolean;

export interface Contender {
  readonly decide: Decide;
  readonly asks: readonly Ask[];
}

/** In microseconds. */
export interface Timing extends Spread {
  readonly mean: number;
}

export const TIMING_HEADINGS = ["mean, µs", "p50, µs", "p99, µs"];
export const timingCells = ({ mean, p50, p99 }: Timing): Cell[] => [mean, p50, p99];

export async function boundTo(workspace: Workspace, leaves: readonly Scope[]) {
  const checks = await Promise.all(leaves.map(({ token }) => workspace.checker(token)));
  const withoutPath: Decide = (ask) => checks[ask.leaf]?.(ask.resource, ask.operation).allowed === true;
  const withPath: Decide = (ask) => checks[ask.leaf]?.(ask.resource, ask.operation, ask.path).allowed === true;
  return { withoutPath, withPath };
}

/** Gives a function that makes the next `count` checks, and says how many microseconds each took. */
export function stopwatch({ decide, asks }: Contender): (count: number) => number {
  let next = 0;
  return (count) => {
    const started = performance.now();
    for (let done = 0; done < count; done++) {
      const ask = asks[next] as Ask;
      if (decide(ask) !== ask.allowed) throw new Error(`a wrong answer to ${JSON.stringify(ask)}`);
      if (++next === asks.length) next = 0;
    }
    return ((performance.now() - started) * 1000) / count;
  };
}

/** The mean comes from long runs. The percentiles come from single checks, and so include a reading of the clock. */
export async function race<Name extends string>(contenders: Record<Name, Contender>): Promise<Record<Name, Timing>> {
  const turns = mapValues(contenders, (contender) => {
    const time = stopwatch(contender);
    const fitting = (micros: number) => Math.ceil((scale.turnMs * 1000) / micros);
    time(contender.asks.length);
    const count = fitting(time(fitting(time(100))));
    return () => ({ mean: time(count), singles: Array.from({ length: Math.min(count, 2000) }, () => time(1)) });
  });
  return mapValues(await inTurns(scale.rounds, turns), (results) => ({
    mean: median(results.map(({ mean }) => mean)),
    ...spreadOf(results.flatMap(({ singles }) => singles)),
  }));
}
