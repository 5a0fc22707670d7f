import { commonArgs, type OperationOptions, onItsNode, operating, printJob, rawOutput } from "../operation.js";
import { usageError } from "../output.js";

export const run = (options: OperationOptions, resource: string, path: string): Promise<void> =>
  operating(options, async ({ client, session, own }) => {
    const streaming = options.json ? {} : ({ encoding: "base64", stream: true } as const);
    const first = await client.data.read({ resource, path, ...streaming, ...commonArgs(options) });
    if (options.json || first.dry_run) return printJob(options, first);
    const [{ id }, put] = [first.job, rawOutput(process.stdout)];
    // Anything printed here would pass for the file.
    if (first.replayed) throw usageError(`${id} has made this read, and its content is not kept`, "use another key");
    own(id);
    for (let part: { content?: string; next_offset?: number | null } = first; ; ) {
      await put(part.content ?? "");
      const offset = part.next_offset;
      if (typeof offset !== "number") return;
      part = await onItsNode(session, "unavailable", () => client.data.continue({ id, offset }));
    }
  });
