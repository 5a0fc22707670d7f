// Turns a request of the catalogue into a CLI verb.
import { accessSync, constants, statSync } from "node:fs";
import { dirname } from "node:path";
import { type Command, Option } from "commander";
import type { Arguments, Request } from "../../commands/request.js";
import { limits } from "../../domain/limits.js";
import { messageOf } from "../../domain/refusal.js";
import { type Args, callerOn } from "../client/client.js";
import { watchPages } from "../client/watch.js";
import { duration, type Flag, flagFor, flagWords, helpFor, shellWord } from "./flags.js";
import { print, printJson, usageError, warn } from "./output.js";
import { type GlobalOptions, requireLocal, type Session, withSession } from "./session.js";

/** What the CLI adds to a request: which arguments go without a flag, and how the result reads. */
export interface Presentation<Result> {
  readonly positional?: readonly string[];
  render(result: Result): Iterable<string>;
  /** Whether the result is a denial, which exits with 1. */
  denied?(result: Result): boolean;
}

type Result = Arguments & { token?: string | null; items?: unknown[]; next_cursor?: string | null };

export function exampleOf(request: Request, words: string, positional: readonly string[] = []): string {
  const { example, args } = request;
  const given = positional.filter((field) => field in example).map((field) => shellWord(String(example[field])));
  const flags = Object.entries(example)
    .filter(([field]) => !positional.includes(field))
    .flatMap(([field, value]) => flagWords(field, args.schema.properties?.[field] ?? {}, value));
  return ["ambit", words, ...given, ...flags].join(" ");
}

function argumentsOf(command: Command, flags: readonly Flag[], positional: readonly string[]): Arguments {
  const options = command.opts();
  const args: Record<string, unknown> = {};
  for (const { field, option, value } of flags) {
    const collected = options[option.attributeName()];
    const word = command.args[positional.indexOf(field)];
    if (collected !== undefined && word !== undefined) throw usageError(`${field} is given twice`);
    args[field] = collected === undefined ? word : value(collected);
  }
  if (options.expiresIn !== undefined) args.expires_at = new Date(Date.now() + options.expiresIn).toISOString();
  return args;
}

function requireArguments(request: Request, args: Arguments, example: string): void {
  const missing = request.args.schema.required?.find((field) => args[field] === undefined);
  if (missing) throw usageError(`${missing} is required`, `for example: ${example}`);
}

/** A token is shown once, so its file is checked before there is a token to lose. */
function requireWritable(path: string): void {
  try {
    if (path === "" || statSync(path, { throwIfNoEntry: false })?.isFile() === false)
      throw new Error("it is not a file");
    accessSync(dirname(path), constants.W_OK);
  } catch (error) {
    throw usageError(`cannot write the token to ${path}: ${messageOf(error)}`);
  }
}

/** For people, a list is shown whole unless they ask for a page. */
async function fetchResult(session: Session, request: Request, args: Arguments, json: boolean): Promise<Result> {
  const ask = (more: Arguments) =>
    callerOn(session.transport, session.credential)<Result>(request.name, { ...args, ...more });
  if (json || !request.args.schema.properties?.cursor || args.limit !== undefined) return ask({});
  const result = await ask({ limit: limits.pageItems });
  while (result.next_cursor) {
    const { items = [], next_cursor = null } = await ask({ limit: limits.pageItems, cursor: result.next_cursor });
    result.items?.push(...items);
    result.next_cursor = next_cursor;
  }
  return result;
}

/** Prints a watch until it is interrupted or refused. With --json, each item is a line. */
async function follow(
  session: Session,
  name: string,
  args: Arguments,
  lines: (page: Result) => Iterable<string>,
): Promise<void> {
  const call = callerOn(session.transport, session.credential);
  for await (const page of watchPages((next) => call(name, next), args as Args<"record.watch">))
    await print(lines(page as unknown as Result));
}

async function keepToken(session: Session, result: Result, tokenOut: string | undefined): Promise<void> {
  const { workspace } = session;
  const firstOperator = workspace && result.operator === workspace.engine.state.policy.operators[0];
  if (!result.token || (tokenOut === undefined && !firstOperator)) return;
  const { operatorTokenFile, saveToken } = await import("../operator-token.js");
  // Left stale, that file would make the next `serve` rotate this token away.
  if (firstOperator) await saveToken(operatorTokenFile(workspace), result.token);
  if (tokenOut === undefined) return;
  await saveToken(tokenOut, result.token);
  delete result.token;
}

function* footer(result: Result, tokenOut: string | undefined): Generator<string> {
  if (result.replayed) yield "This is the stored result of an earlier request with that idempotency key.";
  if (result.token) yield* ["", "Its token, which is shown only once:", result.token];
  else if (tokenOut !== undefined && !result.replayed) yield* ["", `Its token is in ${tokenOut}`];
}

export function addVerb(parent: Command, request: Request, presentation: Presentation<never>): Command {
  const { positional = [] } = presentation;
  const words = request.name.replace(".", " ");
  const example = exampleOf(request, words, positional);
  const { properties = {}, required = [] } = request.args.schema;
  const command = parent.command(words.split(" ").at(-1) as string).description(request.description);
  command.addHelpText("after", `\nExample:\n  ${example}`);

  // What goes without a flag can also be given by one, so commander sees it as optional.
  for (const field of positional) command.argument(`[${field}]`, helpFor(properties[field] ?? {}));
  command.usage(
    [...positional.map((field) => (required.includes(field) ? `<${field}>` : `[${field}]`)), "[options]"].join(" "),
  );
  const flags = Object.entries(properties).map(([field, schema]) => flagFor(field, schema));
  for (const { field, option } of flags) command.addOption(option.hideHelp(positional.includes(field)));
  if (properties.expires_at) {
    const expiresIn = new Option("--expires-in <duration>", "The same, counted from now: 90s, 30m, 2h, 7d");
    command.addOption(expiresIn.argParser(duration).conflicts("expiresAt"));
  }
  if (request.kind === "command" && request.mints?.token) {
    command.option("--token-out <file>", "Write the token to this file (mode 600) and do not print it");
  }

  return command.action(async () => {
    const options = command.optsWithGlobals<GlobalOptions & { tokenOut?: string }>();
    const args = argumentsOf(command, flags, positional);
    requireArguments(request, args, example);
    if (request.callers === "local") requireLocal(options, words);
    if (options.tokenOut !== undefined) requireWritable(options.tokenOut);
    if (request.kind === "query" && request.waits && args.wait_seconds === undefined) {
      const lines = (page: Result) =>
        options.json ? (page.items ?? []).map((item) => JSON.stringify(item)) : presentation.render(page as never);
      return withSession(options, (session) => follow(session, request.name, args, lines));
    }
    const work = async (session: Session) => {
      const result = await fetchResult(session, request, args, options.json === true);
      await keepToken(session, result, options.tokenOut);
      return result;
    };
    // Applying the file on opening would leave `config apply` nothing to report.
    const result = await withSession(options, work, { apply: request.name !== "config.apply" });
    if (presentation.denied?.(result as never)) process.exitCode = 1;
    if (options.json) return printJson(result);
    await print(presentation.render(result as never));
    await print(footer(result, options.tokenOut));
    if (result.next_cursor) warn(`there are more: add --cursor ${result.next_cursor}`);
  });
}
