import { filter, type Subscription } from "rxjs";
import { AMBIT_ITSELF, LOG_ACCESS } from "../../../commands/caller.js";
import { samePolicy } from "../../../domain/policy.js";
import { AmbitError, messageOf } from "../../../domain/refusal.js";
import { clientOf } from "../../client/client.js";
import { embeddedTransport } from "../../client/transport.js";
import { withoutCredentials } from "../../credentials.js";
import { serveHttp } from "../../http/server.js";
import { ensureOperatorToken, operatorTokenFile } from "../../operator-token.js";
import type { OpenWorkspace } from "../../workspace.js";
import { pathWord } from "../invocation.js";
import { nextSteps } from "../next-steps.js";
import { print, printJson, usageError, warn } from "../output.js";
import { renderApplied } from "../render/config.js";
import { binding, type GlobalOptions, openLocally } from "../session.js";

interface ServeOptions extends GlobalOptions {
  readonly host: string;
  readonly port: number;
  readonly nats?: string;
}

async function reload(workspace: OpenWorkspace): Promise<void> {
  try {
    const applied = await clientOf(embeddedTransport(workspace.engine), AMBIT_ITSELF).config.apply();
    for (const line of renderApplied(applied)) warn(line);
    await ensureOperatorToken(workspace);
  } catch (error) {
    warn(`could not apply the workspace file:\n${messageOf(error)}`);
  }
}

/** Follows the log, and warns when another process applies a policy that this one's file does not hold. */
const follow = ({ engine, source, file }: OpenWorkspace, failed: (error: unknown) => void): Subscription =>
  engine
    .feed()
    .pipe(
      filter((events) => events.some((event) => event.type === "ConfigApplied")),
      filter(() => !samePolicy(engine.state.policy.source, source.current()?.policy)),
    )
    .subscribe({
      next: () =>
        warn(`the log's policy now differs from ${file.path} as last read. The log rules; SIGHUP reads it again`),
      error: failed,
    });

export async function run(options: ServeOptions): Promise<void> {
  if (binding(options) !== LOG_ACCESS)
    throw usageError("serve cannot be bound to a token", "it acts for whoever calls it");
  if (options.port > 65_535) throw usageError("--port must be from 0 to 65535");
  if (options.host === "") throw usageError("--host must not be empty");
  const workspace = await openLocally(options);
  const { engine, file } = workspace;
  const listeners: { close(): Promise<void> }[] = [];
  let following: Subscription | undefined;
  let stop: (failure?: unknown) => void = () => {};
  const stopped = new Promise<unknown>((resolve) => (stop = resolve));
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => stop());
  // Past a limit on file size, a write must fail like any other. Saving a token file stops Node from ignoring this.
  process.on("SIGXFSZ", () => {});
  process.on("SIGHUP", () => void reload(workspace));

  try {
    const http = await serveHttp(engine, options.host, options.port);
    listeners.push(http);
    await ensureOperatorToken(workspace);
    following = follow(workspace, stop);
    const lines = [`Ambit is serving workspace ${file.name} at ${http.url}`];
    if (options.nats !== undefined) {
      const nats = await (await import("../../nats/service.js")).serveNats(engine, options.nats, file.name, warn);
      listeners.push(nats);
      void nats.failed.then(({ message }) =>
        stop(new AmbitError({ code: "unavailable", message: `NATS: ${message}` })),
      );
      lines.push(`and on ambit.${file.name}.> at ${withoutCredentials(options.nats)}`);
    }
    const token = operatorTokenFile(workspace);
    await (options.json
      ? printJson({ url: http.url, workspace: file.name, operator_token_file: token })
      : print([...lines, `The operator's token is in ${pathWord(token)}`, ...nextSteps(workspace, http.url)]));
    const failure = await stopped;
    if (failure) throw failure;
  } finally {
    following?.unsubscribe();
    engine.stopWaiting();
    await Promise.all(listeners.map((listener) => listener.close()));
    await engine.close();
  }
}
