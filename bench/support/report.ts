// The Markdown that the benchmark prints.
export type Cell = string | number;

export interface Target {
  readonly text: string;
  met(ratio: number): boolean;
}

export const atLeast = (bound: number): Target => ({ text: `≥ ${bound}`, met: (ratio) => ratio >= bound });
export const atMost = (bound: number): Target => ({ text: `≤ ${bound}`, met: (ratio) => ratio <= bound });
export const above = (bound: number): Target => ({ text: `> ${bound}`, met: (ratio) => ratio > bound });

/** The last three cells of a row: the ratio, its target, and whether that is met. */
export const judged = (ratio: number, target?: Target): Cell[] =>
  target ? [ratio, target.text, target.met(ratio) ? "yes" : "**no**"] : [ratio];

export const figure = (value: number): string =>
  value.toLocaleString("en", value >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 });

export function report(title: string, headings: readonly string[], rows: readonly (readonly Cell[])[]): void {
  const text = (cell: Cell = "") => (typeof cell === "number" ? figure(cell) : cell);
  const line = (row: readonly Cell[]) => `| ${headings.map((_, column) => text(row[column])).join(" | ")} |`;
  console.log([`\n### ${title}\n`, ...[headings, headings.map(() => "---"), ...rows].map(line)].join("\n"));
}

/** Something that is not installed. Its rows are skipped, where any other error fails the part. */
export class Missing extends Error {}

export async function unlessMissing<A>(rows: string, setUp: () => Promise<A>): Promise<A | undefined> {
  try {
    return await setUp();
  } catch (error) {
    if (!(error instanceof Missing)) throw error;
    console.log(`\n**SKIPPED: ${rows}, because ${error.message}.**`);
    return undefined;
  }
}
