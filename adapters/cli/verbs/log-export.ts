import { entriesBetween } from "../../../commands/reading.js";
import { START } from "../../../domain/name.js";
import { lineOf } from "../../../replay/export-format.js";
import { withLog } from "../log-reader.js";
import { print } from "../output.js";
import type { GlobalOptions } from "../session.js";

export const run = (options: GlobalOptions): Promise<void> =>
  withLog(options, "log export", async ({ log }) => {
    for await (const entries of entriesBetween(log, START, (await log.head()).position))
      await print(entries.map(lineOf));
  });
