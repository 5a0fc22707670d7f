// What the kernel says of a running jail, read from outside it.
import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import type { Sandbox } from "./sandbox.js";

const NAMESPACES = ["user", "mnt", "pid", "net", "ipc", "uts"];

const statusOf = (pid: number | string, field: string): string | undefined =>
  readFileSync(`/proc/${pid}/status`, "utf8").match(new RegExp(`^${field}:\\s*(\\S+)`, "m"))?.[1];

function parentOf(pid: string): number | undefined {
  try {
    return Number(statusOf(pid, "PPid"));
  } catch {
    // It has ended since the listing.
    return undefined;
  }
}

/** Bubblewrap starts a reaper, which starts Node. */
function innermost(outer: number): number {
  const pids = readdirSync("/proc").filter((name) => /^\d+$/.test(name));
  const children = new Map(pids.map((pid) => [parentOf(pid), Number(pid)]));
  const descend = (pid: number): number => (children.has(pid) ? descend(children.get(pid) as number) : pid);
  return descend(outer);
}

function mountFaults(pid: number, { files }: Sandbox): string[] {
  const mounts = readFileSync(`/proc/${pid}/mountinfo`, "utf8").trim().split("\n");
  return mounts.flatMap((mount) => {
    const [escaped = "", options = ""] = mount.split(" ").slice(4);
    const path = escaped.replace(/\\(\d{3})/g, (_, octal) => String.fromCharCode(Number.parseInt(octal, 8)));
    if (!options.split(",").includes("ro")) return [`${path} is writable`];
    return path === "/" || files.includes(path) ? [] : [`${path} is mounted`];
  });
}

/** What is wrong with the jail that the process `outer` started. It throws if the kernel will not say. */
export function inspect(outer: number, sandbox: Sandbox): string[] {
  const pid = innermost(outer);
  const shared = (name: string) => readlinkSync(`/proc/${pid}/ns/${name}`) === readlinkSync(`/proc/self/ns/${name}`);
  const none = (field: string) => /^0+$/.test(statusOf(pid, field) ?? "");
  return [
    ...NAMESPACES.filter(shared).map((name) => `it shares the host's ${name} namespace`),
    ...(["CapPrm", "CapEff", "CapAmb"].every(none) ? [] : ["it has capabilities"]),
    ...(statusOf(pid, "NoNewPrivs") === "1" ? [] : ["it can gain privileges"]),
    ...(statusOf(pid, "Seccomp") === "2" ? [] : ["its system calls are not filtered"]),
    ...mountFaults(pid, sandbox),
  ];
}
