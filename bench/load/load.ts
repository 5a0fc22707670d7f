// Load on a server. Requests are made in advance and sent on raw sockets: a client library would be the bottleneck.
import { inTurns, mapValues, median, type Spread, spreadOf } from "../support/measure.js";
import type { Cell } from "../support/report.js";
import { scale } from "../support/scale.js";

export interface Exchange {
  readonly token: string;
  readonly body: string;
  /** What a right reply contains. */
  readonly expected: string;
}

/** Keeps its requests in flight until `until`, and notes how many milliseconds each took. */
export type Load = (until: number, latencies: number[]) => Promise<unknown>;

export interface Served extends Spread {
  readonly rate: number;
  /** The generator's share of a core. Near 1, it is the limit and the server is not. */
  readonly busy: number;
}

export const SERVED_HEADINGS = ["requests/s", "p50, ms", "p99, ms", "generator's CPU"];
export const servedCells = ({ rate, p50, p99, busy }: Served): Cell[] => [rate, p50, p99, `${Math.round(busy * 100)}%`];

export function requireExpected(reply: string, { body, expected }: Exchange): void {
  if (!reply.includes(expected)) throw new Error(`the reply to ${body} lacks ${expected}: ${reply}`);
}

async function turn(load: Load, millis: number) {
  const [started, cpu, latencies] = [performance.now(), process.cpuUsage(), [] as number[]];
  await load(started + millis, latencies);
  const [elapsed, { user, system }] = [performance.now() - started, process.cpuUsage(cpu)];
  return { rate: (latencies.length * 1000) / elapsed, busy: (user + system) / 1000 / elapsed, latencies };
}

export async function underLoad<Name extends string>(loads: Record<Name, Load>): Promise<Record<Name, Served>> {
  for (const load of Object.values<Load>(loads)) await turn(load, 3 * scale.servedTurnMs);
  const turns = mapValues(loads, (load) => () => turn(load, scale.servedTurnMs));
  return mapValues(await inTurns(scale.rounds, turns), (results) => ({
    rate: median(results.map(({ rate }) => rate)),
    busy: median(results.map(({ busy }) => busy)),
    ...spreadOf(results.flatMap(({ latencies }) => latencies)),
  }));
}
