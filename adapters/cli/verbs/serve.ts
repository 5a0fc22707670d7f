import { readFile } from "node:fs/promises";
import { filter, type Subscription } from "rxjs";
import { AMBIT_ITSELF, LOG_ACCESS } from "../../../commands/caller.js";
import { unavailable } from "../../../commands/engine/patience.js";
import type { Monitor } from "../../../commands/ports.js";
import { messageOf } from "../../../domain/refusal.js";
import { clientOf } from "../../client/client.js";
import { embeddedTransport } from "../../client/transport.js";
import { assetRoutes } from "../../console/assets.js";
import { CODE_MINUTES, type ConsoleLinks, consoleLinks } from "../../console/link.js";
import { ssoRoutes } from "../../console/sso.js";
import { withoutCredentials } from "../../credentials.js";
import { operationRoutes } from "../../http/operations.js";
import { type HttpServer, serveHttp } from "../../http/server.js";
import { mcpEndpoint } from "../../mcp/endpoint.js";
import { createMetrics } from "../../metrics.js";
import type { NatsService } from "../../nats/service.js";
import { ensureOperatorToken, operatorTokenFile } from "../../operator-token.js";
import type { OpenWorkspace } from "../../workspace.js";
import { pathWord } from "../invocation.js";
import { nextSteps } from "../next-steps.js";
import { print, printJson, usageError } from "../output.js";
import { renderApplied } from "../render/config.js";
import { type ServerLog, serverLog } from "../server-log.js";
import { binding, type GlobalOptions, openLocally } from "../session.js";

interface ServeOptions extends GlobalOptions {
  readonly host: string;
  readonly port: number;
  readonly nats?: string;
  readonly logLevel?: string;
}

async function reload(workspace: OpenWorkspace, { warn }: ServerLog): Promise<void> {
  try {
    const applied = await clientOf(embeddedTransport(workspace.engine), AMBIT_ITSELF).config.apply();
    for (const line of renderApplied(applied)) warn(line);
    await ensureOperatorToken(workspace);
  } catch (error) {
    warn(`could not apply the workspace file:\n${messageOf(error)}`);
  }
}

/** Follows the log, and warns when another process applies a policy that this one's file does not hold. */
const follow = ({ engine, differs, file }: OpenWorkspace, log: ServerLog, failed: (error: unknown) => void) =>
  engine
    .feed()
    .pipe(
      filter((events) => events.some((event) => event.type === "ConfigApplied")),
      filter(differs),
    )
    .subscribe({
      next: () =>
        log.warn(`the log's policy now differs from ${file.path} as last read. The log rules; SIGHUP reads it again`),
      error: failed,
    });

async function invitation(links: ConsoleLinks, url: string, tokenFile: string): Promise<string[]> {
  const link = links.linkFor(url, (await readFile(tokenFile, "utf8")).trim());
  return ["", `Open the console as the operator. The link works once, within ${CODE_MINUTES} minutes:`, `  ${link}`];
}

async function announce(
  options: ServeOptions,
  workspace: OpenWorkspace,
  links: ConsoleLinks,
  url: string,
  hasToken: boolean,
): Promise<void> {
  const [{ name }, token] = [workspace.file, operatorTokenFile(workspace)];
  if (options.json) return printJson({ url, workspace: name, operator_token_file: hasToken ? token : null });
  return print([
    `Ambit is serving workspace ${name} at ${url}`,
    ...(options.nats === undefined ? [] : [`and on ambit.${name}.> at ${withoutCredentials(options.nats)}`]),
    ...(hasToken
      ? [
          `The operator's token is in ${pathWord(token)}`,
          ...(await invitation(links, url, token)),
          ...nextSteps(workspace, url),
        ]
      : ["The operator's token is with the first node. `ambit operator issue NAME` replaces it."]),
  ]);
}

async function serve(options: ServeOptions, log: ServerLog): Promise<void> {
  const metrics = createMetrics(() => engine.state.tip.position);
  const monitor: Monitor = {
    ...metrics.monitor,
    answered(request, reply, milliseconds) {
      metrics.monitor.answered(request, reply, milliseconds);
      log.answered?.(request, reply, milliseconds);
    },
  };
  const workspace: OpenWorkspace = await openLocally(options, { monitor, warn: log.warn });
  const { engine, file } = workspace;
  const mcp = mcpEndpoint(engine);
  const links = consoleLinks(engine);
  let http: HttpServer | undefined;
  let nats: NatsService | undefined;
  let following: Subscription | undefined;
  let stop: (failure?: unknown) => void = () => {};
  const stopped = new Promise<unknown>((resolve) => (stop = resolve));
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => stop());
  // Past a limit on file size, a write must fail like any other. Saving a token file stops Node from ignoring this.
  process.on("SIGXFSZ", () => {});
  process.on("SIGHUP", () => void reload(workspace, log));

  async function ready(): Promise<void> {
    if (options.nats !== undefined && !nats?.connected()) throw unavailable("there is no connection to NATS");
    await engine.refresh();
  }

  try {
    http = await serveHttp(
      engine,
      options.host,
      options.port,
      new Map([
        ...operationRoutes(ready, metrics.registry),
        ...mcp.routes,
        ...assetRoutes,
        ...links.routes,
        ...ssoRoutes(engine),
      ]),
    );
    const hasToken = await ensureOperatorToken(workspace);
    following = follow(workspace, log, stop);
    if (options.nats !== undefined) {
      nats = await (await import("../../nats/service.js")).serveNats(engine, options.nats, file.name, log.warn);
      void nats.failed.then(({ message }) => stop(unavailable(`NATS: ${message}`)));
    }
    log.info("serving", { workspace: file.name, url: http.url, position: engine.state.tip.position });
    await announce(options, workspace, links, http.url, hasToken);
    const failure = await stopped;
    if (failure) throw failure;
    log.info("draining");
  } finally {
    following?.unsubscribe();
    engine.stopWaiting();
    await Promise.all([http?.close(), nats?.close(), mcp.close()]);
    await engine.close();
  }
}

export async function run(options: ServeOptions): Promise<void> {
  if (binding(options) !== LOG_ACCESS)
    throw usageError("serve cannot be bound to a token", "it acts for whoever calls it");
  if (options.port > 65_535) throw usageError("--port must be from 0 to 65535");
  if (options.host === "") throw usageError("--host must not be empty");
  const log = serverLog(options.logLevel ?? (options.json ? "info" : undefined));
  await serve(options, log).catch((error) => {
    log.fatal?.(messageOf(error));
    throw error;
  });
}
