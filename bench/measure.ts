/** Microseconds for each of the `count` operations that `work` does: the median of `rounds` runs. */
export async function microsEach(count: number, rounds: number, work: () => unknown): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < rounds; round++) {
    const started = performance.now();
    await work();
    times.push(((performance.now() - started) * 1000) / count);
  }
  return times.sort((a, b) => a - b)[rounds >> 1] as number;
}

export function report(title: string, rows: readonly (readonly (string | number)[])[]): void {
  const cell = (value: string | number) => (typeof value === "number" ? value.toFixed(2) : value);
  const [headings = [], ...body] = rows.map((row) => row.map(cell));
  const line = (row: readonly string[]) => `| ${row.join(" | ")} |`;
  console.log([`\n${title}\n`, line(headings), line(headings.map(() => "---")), ...body.map(line)].join("\n"));
}
