// Opens a workspace: its file, its state directory, its log, and an engine on them.

import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import * as E from "fp-ts/lib/Either.js";
import { AMBIT_ITSELF } from "../commands/caller.js";
import { Engine } from "../commands/engine/engine.js";
import type { EventLog, WorkspaceSource } from "../commands/ports.js";
import { decode } from "../domain/fault.js";
import { samePolicy } from "../domain/policy.js";
import { AmbitError, messageOf, orThrow } from "../domain/refusal.js";
import { LogAddress } from "../domain/workspace.js";
import { requests } from "../replay/catalogue.js";
import { Replayer } from "../replay/history.js";
import { resultOf } from "./client/transport.js";
import { signingKeyAt } from "./signing-key.js";
import { openSqliteLog } from "./stores/sqlite.js";
import { readWorkspaceFile, type WorkspaceFile } from "./workspace-file.js";
import { sourceOf } from "./workspace-source.js";

export interface OpenOptions {
  /** Overrides the file's `log`. */
  readonly log?: string | undefined;
  /** False leaves a changed file unapplied, for a caller that is about to apply it. */
  readonly apply?: boolean;
  /** The file of the key that signs checkpoints. */
  readonly signingKey?: string | undefined;
  readonly clock?: () => number;
  readonly warn?: (message: string) => void;
}

export interface OpenWorkspace {
  readonly engine: Engine;
  readonly file: WorkspaceFile;
  readonly source: WorkspaceSource;
}

export const logFile = (file: WorkspaceFile): string => join(file.stateDirectory, "log.sqlite");

export const signingKeyFile = (file: WorkspaceFile): string => join(file.stateDirectory, "checkpoint.key");

function checkAddress(address: string | undefined): void {
  if (address === undefined || E.isRight(decode(LogAddress, address))) return;
  throw new AmbitError({ code: "invalid_request", message: 'the log override (AMBIT_LOG) must be "sqlite"' });
}

/** The log for reading only, or undefined if the workspace has none yet. It creates nothing. */
export async function openLogToRead(file: WorkspaceFile, address?: string): Promise<EventLog | undefined> {
  checkAddress(address);
  return existsSync(logFile(file)) ? openSqliteLog(logFile(file), { readonly: true }) : undefined;
}

export function makeStateDirectory({ stateDirectory }: WorkspaceFile): void {
  try {
    mkdirSync(stateDirectory, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new AmbitError({ code: "invalid_request", message: `cannot make the state directory: ${messageOf(error)}` });
  }
}

/** Opens a workspace to act in it, which applies its file if that differs from the log. */
export async function openEngine(path: string, options: OpenOptions = {}): Promise<OpenWorkspace> {
  const { apply = true, clock = Date.now, warn = (message) => process.emitWarning(message) } = options;
  const file = orThrow(readWorkspaceFile(path));
  checkAddress(options.log);
  makeStateDirectory(file);
  const source = sourceOf(path, file);
  const log = await openSqliteLog(logFile(file));
  const signingKey = () => signingKeyAt(options.signingKey ?? signingKeyFile(file));
  const engine = await Engine.open(
    { log, history: new Replayer(log, clock), workspace: source, clock, signingKey, warn },
    requests,
  );
  try {
    if (apply && !samePolicy(engine.state.policy.source, source.current()?.policy)) {
      const { closed } = resultOf<{ closed: number }>((await engine.handle("config.apply", AMBIT_ITSELF, "")).text);
      if (closed > 0) warn(`${path} has changed, and applying it invalidated ${closed} of the scopes`);
    }
  } catch (error) {
    await engine.close();
    throw error;
  }
  return { engine, file, source };
}
