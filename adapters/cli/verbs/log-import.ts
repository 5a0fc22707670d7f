import { existsSync, linkSync } from "node:fs";
import { join } from "node:path";
import { LOG_ACCESS } from "../../../commands/caller.js";
import type { Head } from "../../../domain/chain.js";
import { AmbitError } from "../../../domain/refusal.js";
import { EMBEDDED_LOG } from "../../../domain/workspace.js";
import { Verifier } from "../../../replay/verifier.js";
import { STANDARD_INPUT } from "../../export-file.js";
import { copyToShared } from "../../stores/copy.js";
import { logAddress, logFile, openSharedLog } from "../../stores/open.js";
import type { SharedLog } from "../../stores/shared.js";
import { makeStateDirectory } from "../../workspace.js";
import type { WorkspaceFile } from "../../workspace-file.js";
import { loadExport, scratchFolder } from "../log-reader.js";
import { print, printJson } from "../output.js";
import { withProgress } from "../progress.js";
import { counted } from "../render/layout.js";
import { binding, type GlobalOptions, requireLocal, workspaceFile } from "../session.js";

/** Half a log would lack its later revocations, so an export is verified whole, in a draft, before it takes effect. */
async function verifiedDraft(path: string, file: WorkspaceFile) {
  makeStateDirectory(file);
  const [draft, verifier] = [join(scratchFolder(file.stateDirectory), "log.sqlite"), new Verifier()];
  return { draft, log: await loadExport(path, draft, (entry) => verifier.take(entry)) };
}

async function intoSqlite(path: string, file: WorkspaceFile): Promise<Head> {
  if (existsSync(logFile(file))) {
    const hint = "import into a new state directory, before any other command has opened it";
    throw new AmbitError({ code: "conflict", message: `there is a log at ${logFile(file)} already`, hint });
  }
  const { draft, log } = await verifiedDraft(path, file);
  const head = await log.head();
  await log.close();
  linkSync(draft, logFile(file));
  return head;
}

async function intoShared(path: string, file: WorkspaceFile, address: string): Promise<Head> {
  const target = (await openSharedLog(address, file.name)) as SharedLog;
  try {
    const { log } = await verifiedDraft(path, file);
    return await copyToShared(withProgress(log), target).finally(() => log.close());
  } finally {
    await target.close();
  }
}

export async function run(options: GlobalOptions, path = STANDARD_INPUT): Promise<void> {
  requireLocal(options, "log import");
  if (binding(options) !== LOG_ACCESS) {
    const message = "log import is for an operator who opens the log directly";
    throw new AmbitError({ code: "not_permitted", message });
  }
  const file = await workspaceFile(options);
  const address = logAddress(file, process.env.AMBIT_LOG);
  const embedded = address === EMBEDDED_LOG;
  const { position, hash } = await (embedded ? intoSqlite(path, file) : intoShared(path, file, address));
  if (options.json) return printJson({ position, hash });
  await print([
    `Verified and imported ${counted(position, "event")}.`,
    embedded
      ? "Unless the workspace file and the state directory have the paths that they had, the next command invalidates every scope."
      : "Every scope and token works as it did. Run `ambit config apply` to take up this workspace file.",
  ]);
}
