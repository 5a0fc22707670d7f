export interface Spread {
  readonly p50: number;
  readonly p99: number;
}

export function spreadOf(samples: readonly number[]): Spread {
  const sorted = Float64Array.from(samples).sort();
  const at = (share: number) => sorted[Math.floor(sorted.length * share)] ?? Number.NaN;
  return { p50: at(0.5), p99: at(0.99) };
}

export const median = (samples: readonly number[]): number => spreadOf(samples).p50;

export async function millisOf(work: () => unknown): Promise<number> {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/** Each contender's results. They take turns, so that a slow spell of the machine falls on all of them. */
export async function inTurns<Name extends string, Result>(
  rounds: number,
  contenders: Record<Name, () => Result | Promise<Result>>,
): Promise<Record<Name, Result[]>> {
  const results = {} as Record<Name, Result[]>;
  for (let round = 0; round < rounds; round++) {
    for (const name of Object.keys(contenders) as Name[]) {
      results[name] ??= [];
      results[name].push(await contenders[name]());
    }
  }
  return results;
}

export const mapValues = <Name extends string, A, B>(record: Record<Name, A>, change: (value: A) => B) =>
  Object.fromEntries(Object.entries<A>(record).map(([name, value]) => [name, change(value)])) as Record<Name, B>;

/** Microseconds for each of the `count` operations that `work` does: the median of `rounds` runs. */
export async function microsEach(count: number, rounds: number, work: () => unknown): Promise<number> {
  const { times } = await inTurns(rounds, { times: () => millisOf(work) });
  return (median(times) * 1000) / count;
}
