// What the verbs that stream share.
import { setTimeout as sleep } from "node:timers/promises";
import { AmbitError } from "../../domain/refusal.js";
import { type Client, clientOf, type Result } from "../client/client.js";
import { print, printable, printJson } from "./output.js";
import { renderJob } from "./render/jobs.js";
import { type GlobalOptions, type Session, withSession } from "./session.js";

export const OPERATION_FLAGS = ["cost", "lock_token", "timeout_seconds", "idempotency_key", "dry_run"];

export interface OperationOptions extends GlobalOptions {
  readonly cost?: [Record<string, number>];
  readonly lockToken?: string;
  readonly timeoutSeconds?: number;
  readonly idempotencyKey?: string;
  readonly dryRun?: boolean;
}

export const commonArgs = (options: OperationOptions) => ({
  cost: options.cost?.[0],
  lock_token: options.lockToken,
  timeout_seconds: options.timeoutSeconds,
  idempotency_key: options.idempotencyKey,
  dry_run: options.dryRun,
});

export const withClient = (
  options: OperationOptions,
  work: (client: Client, session: Session) => Promise<void>,
): Promise<void> =>
  withSession(options, (session) => work(clientOf(session.transport, session.credential), session), {
    apply: !options.dryRun,
  });

export const printJob = (options: GlobalOptions, result: Result<"data.delete">): Promise<void> =>
  options.json
    ? printJson(result)
    : print(result.dry_run ? ["It would be admitted. Nothing was done."] : renderJob(result));

/** An interrupted job would keep its claims, so it is cancelled first. */
export async function cancellingOnInterrupt<A>(client: Client, id: string, work: () => Promise<A>): Promise<A> {
  const cancel = () => void client.job.cancel({ id }).catch(() => {});
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, cancel);
  try {
    return await work();
  } catch (error) {
    await client.job.cancel({ id }).catch(() => {});
    throw error;
  } finally {
    for (const signal of ["SIGINT", "SIGTERM"]) process.off(signal, cancel);
  }
}

/** In a queue group a request may reach any node, and only one holds the transfer or the output. */
export async function onItsNode<A>(session: Session, code: string, request: () => Promise<A>): Promise<A> {
  for (let tries = session.remote ? 60 : 1; ; ) {
    try {
      return await request();
    } catch (error) {
      if (!(error instanceof AmbitError && error.code === code && error.message.includes(" node")) || --tries === 0)
        throw error;
    }
  }
}

/** Bytes go to a file or a pipe as they are. On a terminal, what an agent wrote may not move the cursor. */
export function rawOutput(stream: NodeJS.WriteStream): (base64: string) => Promise<void> {
  const decoder = new TextDecoder();
  const safe = (bytes: Buffer) => decoder.decode(bytes, { stream: true }).replace(/[^\n\t]+/g, printable);
  return (base64) => {
    const bytes = Buffer.from(base64, "base64");
    return new Promise((written) => stream.write(stream.isTTY ? safe(bytes) : bytes, () => written()));
  };
}

/** Prints both streams of a job's program, and gives the job as it was at the end. */
export async function printLogs(client: Client, session: Session, id: string, follow: boolean) {
  const copy = async (stream: "stdout" | "stderr") => {
    const put = rawOutput(process[stream]);
    for (let offset = 0; ; ) {
      const { job, content, next_offset } = await onItsNode(session, "not_found", () =>
        client.job.logs({ id, stream, offset, encoding: "base64" }),
      );
      await put(content);
      if (next_offset === null || (content === "" && !follow)) return job;
      if (content === "") await sleep(50);
      offset = next_offset;
    }
  };
  return (await Promise.all([copy("stdout"), copy("stderr")]))[0];
}
