import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { connect } from "../../dist/adapters/library.js";
import { afterTest, eventually } from "./suite.js";
import { actor } from "./workspace.js";

export const ROOT = join(import.meta.dirname, "..", "..");
export const BIN = join(ROOT, "dist", "bin", "ambit.js");

/** Whatever binds or directs the developer's own shell must not reach the tests. */
export const cleanEnvironment = () =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(AMBIT_|npm_|INIT_CWD)/.test(name)));

/** Starts a program that is killed when the test ends. `exited` gives its code and all that it printed. */
export function start(program, args, { env, ...options } = {}) {
  const child = spawn(program, args, { env: { ...cleanEnvironment(), ...env }, ...options });
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      output[stream] += text;
    });
  }
  const exited = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
  const stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return exited;
  };
  afterTest(() => stop("SIGKILL"));
  return { child, output, exited, stop };
}

/** Runs the CLI to its end. */
export const cli = (args, options) => start(process.execPath, [BIN, ...args], options).exited;

/** Waits for a started `ambit serve` to listen, and connects to it. */
export async function listening(server, file) {
  const url = await eventually("the server's address", () => {
    if (server.child.exitCode !== null) throw new Error(`the server ended: ${server.output.stderr}`);
    return server.output.stdout.match(/http:\/\/127\.0\.0\.1:\d+(?=\D)/)?.[0];
  });
  const tokenFile = join(dirname(file), ".ambit", "operator.token");
  const token = readFileSync(tokenFile, "utf8").trim();
  const { as } = await connect(url);
  return { ...server, url, token, tokenFile, operator: actor(as(token), as), as: (other) => actor(as(other), as) };
}

/** Runs `ambit serve` on a free port. */
export const serve = (file, args = [], options) =>
  listening(start(process.execPath, [BIN, "--config", file, "serve", "--port", "0", ...args], options), file);
