import { existsSync, linkSync } from "node:fs";
import { join } from "node:path";
import { LOG_ACCESS } from "../../../commands/caller.js";
import { AmbitError } from "../../../domain/refusal.js";
import { Verifier } from "../../../replay/verifier.js";
import { STANDARD_INPUT } from "../../export-file.js";
import { logFile, makeStateDirectory } from "../../workspace.js";
import { loadExport, scratchFolder } from "../log-reader.js";
import { print, printJson } from "../output.js";
import { counted } from "../render/layout.js";
import { binding, type GlobalOptions, requireLocal, workspaceFile } from "../session.js";

export async function run(options: GlobalOptions, path = STANDARD_INPUT): Promise<void> {
  requireLocal(options, "log import");
  if (binding(options) !== LOG_ACCESS)
    throw new AmbitError({
      code: "not_permitted",
      message: "log import is for an operator who opens the log directly",
    });
  const file = await workspaceFile(options);
  if (existsSync(logFile(file))) {
    const hint = "import into a new state directory, before any other command has opened it";
    throw new AmbitError({ code: "conflict", message: `there is a log at ${logFile(file)} already`, hint });
  }
  makeStateDirectory(file);
  // Half a log would lack its later revocations, so it takes its place only once it is whole.
  const draft = join(scratchFolder(file.stateDirectory), "log.sqlite");
  const verifier = new Verifier();
  const log = await loadExport(path, draft, (entry) => verifier.take(entry));
  const { position, hash } = await log.head();
  await log.close();
  linkSync(draft, logFile(file));
  if (options.json) return printJson({ position, hash });
  await print([
    `Verified and imported ${counted(position, "event")}.`,
    "Unless the workspace file and the state directory have the paths that they had, the next command invalidates every scope.",
  ]);
}
