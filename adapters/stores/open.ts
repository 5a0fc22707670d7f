// Which store a workspace's log is in. The shared ones are loaded on demand, so that SQLite pays for neither client.
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as E from "fp-ts/lib/Either.js";
import type { EventLog } from "../../commands/ports.js";
import { AmbitError } from "../../domain/refusal.js";
import { EMBEDDED_LOG, LOG_FORMS, LogAddress } from "../../domain/workspace.js";
import type { WorkspaceFile } from "../workspace-file.js";
import type { SharedLog } from "./shared.js";
import { openSqliteLog } from "./sqlite.js";
import { takingTurns } from "./turns.js";

export const logFile = (file: WorkspaceFile): string => join(file.stateDirectory, "log.sqlite");

export function logAddress(file: WorkspaceFile, override?: string): string {
  if (override === undefined || E.isRight(LogAddress.decode(override))) return override ?? file.log;
  throw new AmbitError({ code: "invalid_request", message: `the log override (AMBIT_LOG) must be ${LOG_FORMS}` });
}

export const openSharedLog = async (address: string, workspace: string, readonly = false) =>
  address.startsWith("esdb")
    ? (await import("./esdb.js")).openEsdbLog(address, workspace)
    : (await import("./jetstream.js")).openJetStreamLog(address, workspace, { readonly });

async function ifWhole(log: SharedLog | undefined): Promise<SharedLog | undefined> {
  try {
    if (!(await log?.importing())) return log;
    const hint = "run the same `ambit log import` again; it goes on from where it stopped";
    throw new AmbitError({ code: "unavailable", message: "an import into this log has not finished", hint });
  } catch (error) {
    await log?.close();
    throw error;
  }
}

/** The log for reading only, or undefined if the workspace has none yet. It creates nothing. */
export async function openLogToRead(file: WorkspaceFile, address: string): Promise<EventLog | undefined> {
  if (address !== EMBEDDED_LOG) return ifWhole(await openSharedLog(address, file.name, true));
  return existsSync(logFile(file)) ? openSqliteLog(logFile(file), { readonly: true }) : undefined;
}

export async function openLog(file: WorkspaceFile, address: string): Promise<EventLog> {
  if (address === EMBEDDED_LOG) return openSqliteLog(logFile(file));
  return takingTurns((await ifWhole(await openSharedLog(address, file.name))) as SharedLog);
}
