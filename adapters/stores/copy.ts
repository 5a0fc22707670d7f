import type { EventLog, LogReader } from "../../commands/ports.js";
import { entriesBetween } from "../../commands/reading.js";
import { EMPTY_LOG, type Entry, type Head, sizeOf } from "../../domain/chain.js";
import { limits } from "../../domain/limits.js";
import type { Position } from "../../domain/name.js";
import { AmbitError } from "../../domain/refusal.js";
import type { SharedLog } from "./shared.js";

/** Appends entries to a log that nobody else is writing, in large batches. */
export class LogCopier {
  #pending: Entry[] = [];
  #bytes = 0;

  constructor(
    private readonly log: EventLog,
    private head: Head = EMPTY_LOG,
  ) {}

  async add(entry: Entry): Promise<void> {
    if (this.#bytes + sizeOf(entry) > limits.messageBytes) await this.flush();
    this.#pending.push(entry);
    this.#bytes += sizeOf(entry);
  }

  /** Writes what is left, and gives the head. */
  async flush(): Promise<Head> {
    const last = this.#pending.at(-1);
    if (!last) return this.head;
    if ((await this.log.append(this.head, this.#pending)) === "conflict") {
      throw new AmbitError({ code: "conflict", message: "another process wrote to the log during the import" });
    }
    [this.head, this.#pending, this.#bytes] = [last, [], 0];
    return last;
  }
}

/** Copies a whole log into an empty one, or finishes a copy of the same log that was cut short. */
export async function copyToShared(source: LogReader, target: SharedLog): Promise<Head> {
  const [reached, { position: end }] = [await target.head(), await source.head()];
  if (reached.position > 0) {
    const [there] = await source.read((reached.position - 1) as Position, 1);
    if (!(await target.importing()) || there?.hash !== reached.hash) {
      const hint = "import under a new workspace name or on a new server, before any other command has opened it";
      throw new AmbitError({ code: "conflict", message: `the log holds ${reached.position} events already`, hint });
    }
  }
  await target.setImporting(true);
  const copier = new LogCopier(target, reached);
  for await (const entries of entriesBetween(source, reached.position, end)) {
    for (const entry of entries) await copier.add(entry);
  }
  const head = await copier.flush();
  await target.setImporting(false);
  return head;
}
