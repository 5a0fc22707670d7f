// What a jail is made of: the command that starts Node inside bubblewrap.
import { execFile } from "node:child_process";
import { accessSync, constants, readFileSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { AmbitError, messageOf } from "../../domain/refusal.js";
import { seccompFilter } from "./seccomp.js";

export interface Sandbox {
  readonly command: readonly string[];
  /** The host's files that it holds: Node, and the libraries that Node is linked to. */
  readonly files: readonly string[];
  readonly memoryBytes: number;
  readonly filter: Buffer;
  readonly guest: string;
}

/** The command's descriptors past the standard three. Bubblewrap reads and closes all but the channel. */
export const DESCRIPTORS = { channel: 3, filter: 4, guest: 5, script: 6 } as const;

const MIB = 2 ** 20;
const NOBODY = "65534";

export const notOffered = (cause: string, hint?: string): AmbitError =>
  new AmbitError({ code: "unavailable", message: `the jail is not offered: ${cause}`, hint });

/** The compiled text of a module that runs inside, and so imports nothing but Node's own. */
export const insideModule = (name: "guest" | "probe"): string =>
  readFileSync(new URL(`./inside/${name}.js`, import.meta.url), "utf8");

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

function program(name: string, debianPackage: string): string {
  const directories = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute);
  const path = directories.map((directory) => join(directory, name)).find(isExecutable);
  if (path === undefined) throw notOffered(`${name} is not on the PATH`, `install ${debianPackage}`);
  return path;
}

/** A new process is asked, because this one may have loaded addons. */
async function nodeFiles(): Promise<string[]> {
  const listing = "process.report.getReport().sharedObjects.join('\\n')";
  try {
    const { stdout } = await promisify(execFile)(process.execPath, ["-p", listing], { env: {}, timeout: 30_000 });
    return [...new Set([process.execPath, ...stdout.split("\n").filter(isAbsolute)])];
  } catch (error) {
    throw notOffered(`cannot list Node's libraries: ${messageOf(error)}`);
  }
}

/** Nothing may run in it before it has passed the probe. */
export async function unprovenSandbox(memoryMib: number): Promise<Sandbox> {
  const filter = process.platform === "linux" ? seccompFilter() : undefined;
  if (!filter) throw notOffered(`it needs Linux on x64 or arm64, and this is ${process.platform} on ${process.arch}`);
  const [bwrap, prlimit] = [program("bwrap", "bubblewrap"), program("prlimit", "util-linux")];
  const files = await nodeFiles();
  const memoryBytes = memoryMib * MIB;
  const command = [
    [prlimit, `--data=${memoryBytes}`, `--stack=${8 * MIB}`, "--nofile=64", "--core=0", "--"],
    [bwrap, "--die-with-parent", "--new-session", "--clearenv", "--cap-drop", "ALL"],
    ["--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup"],
    ["--disable-userns", "--uid", NOBODY, "--gid", NOBODY, "--hostname", "jail"],
    ["--seccomp", `${DESCRIPTORS.filter}`],
    ...files.map((file) => ["--ro-bind", file, file]),
    ["--file", `${DESCRIPTORS.guest}`, "/guest.mjs", "--file", `${DESCRIPTORS.script}`, "/script.mjs"],
    // There is no /tmp: a tmpfs bounds the bytes in its files, but not the kernel's memory for empty ones.
    ["--remount-ro", "/", "--chdir", "/", "--"],
    // V8 collects garbage by its own limit, and would otherwise run into the kernel's first.
    [process.execPath, "--no-addons", `--max-old-space-size=${Math.floor(memoryMib / 2)}`, "/guest.mjs"],
  ].flat();
  return { command, files, memoryBytes, filter, guest: insideModule("guest") };
}
