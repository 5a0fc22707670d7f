import type { EventLog } from "../../commands/ports.js";
import { EMPTY_LOG, type Entry, type Head, sizeOf } from "../../domain/chain.js";
import { limits } from "../../domain/limits.js";
import { AmbitError } from "../../domain/refusal.js";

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
