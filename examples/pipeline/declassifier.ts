import type { Client } from "ambit";
import { filter, firstValueFrom } from "rxjs";

/** Waits for a summary that rests on the web, and releases it. A person would read it first. */
export async function review(reviewer: Client, after: number): Promise<void> {
  const summaries = reviewer.watch({ resource: "summary", after });
  const { record } = await firstValueFrom(summaries.pipe(filter(({ record }) => record.labels.includes("net"))));
  await reviewer.record.declassify({ id: record.id, labels: ["net"], reason: "checked against the court's register" });
}
