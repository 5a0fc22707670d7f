import { partBytes } from "../../../domain/content.js";
import {
  cancellingOnInterrupt,
  commonArgs,
  type OperationOptions,
  onItsNode,
  printJob,
  withClient,
} from "../operation.js";

const PART = partBytes("base64");

/** Parts of the largest size, and then one that is shorter and has no `more`. */
async function* partsOf(input: AsyncIterable<Buffer> | Iterable<Buffer>) {
  let pending = Buffer.alloc(0);
  for await (const chunk of input) {
    pending = Buffer.concat([pending, chunk]);
    for (; pending.length > PART; pending = pending.subarray(PART))
      yield { content: pending.toString("base64", 0, PART), more: true };
  }
  yield { content: pending.toString("base64"), more: false };
}

export const run = (options: OperationOptions & { content?: string }, resource: string, path: string): Promise<void> =>
  withClient(options, async (client, session) => {
    const parts = partsOf(options.content === undefined ? process.stdin : [Buffer.from(options.content)]);
    const first = (await parts.next()).value as { content: string; more: boolean };
    let result = await client.data.write({ resource, path, encoding: "base64", ...first, ...commonArgs(options) });
    const { id } = result.job;
    if (result.bytes === undefined) await parts.return();
    await cancellingOnInterrupt(client, id, async () => {
      for await (const part of parts) {
        const offset = result.bytes as number;
        result = {
          ...result,
          ...(await onItsNode(session, "unavailable", () => client.data.continue({ id, offset, ...part }))),
        };
      }
    });
    await printJob(options, result);
  });
