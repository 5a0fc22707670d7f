import {
  cancellingOnInterrupt,
  commonArgs,
  type OperationOptions,
  onItsNode,
  printJob,
  rawOutput,
  withClient,
} from "../operation.js";

export const run = (options: OperationOptions, resource: string, path: string): Promise<void> =>
  withClient(options, async (client, session) => {
    const streaming = options.json ? {} : ({ encoding: "base64", stream: true } as const);
    const first = await client.data.read({ resource, path, ...streaming, ...commonArgs(options) });
    if (options.json || first.content === undefined) return printJob(options, first);
    const [{ id }, put] = [first.job, rawOutput(process.stdout)];
    await cancellingOnInterrupt(client, id, async () => {
      for (let part: { content?: string; next_offset?: number | null } = first; ; ) {
        await put(part.content ?? "");
        const offset = part.next_offset;
        if (typeof offset !== "number") return;
        part = await onItsNode(session, "unavailable", () => client.data.continue({ id, offset }));
      }
    });
  });
