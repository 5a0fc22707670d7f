import { dirname, join, resolve } from "node:path";
import type { Ports } from "../commands/ports.js";
import type { Targets } from "../commands/targets.js";
import { localFiles } from "./local/files.js";
import { localPrograms } from "./local/programs.js";
import { mcpUpstreams } from "./mcp/upstreams.js";
import type { WorkspaceFile } from "./workspace-file.js";

export const outputDirectory = (file: WorkspaceFile): string => join(file.stateDirectory, "jobs");

/** What a workspace's operations act on. `others` are further paths that data operations must not reach. */
export function targetsOf(
  file: WorkspaceFile,
  others: readonly string[],
  ports: Pick<Ports, "workspace" | "warn">,
): Targets {
  const base = dirname(file.path);
  const upstreams = mcpUpstreams(base, ports);
  return {
    files: localFiles(base, [file.path, file.stateDirectory, ...others.map((path) => resolve(path))]),
    programs: localPrograms(base, outputDirectory(file)),
    upstreams,
    close: upstreams.close,
  };
}
