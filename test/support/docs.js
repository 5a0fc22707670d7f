import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { BIN, ROOT, start } from "./process.js";
import { scratchDirectory } from "./suite.js";

/** The fenced blocks of one language in a page. */
export function blocksOf(page, language) {
  const blocks = readFileSync(join(ROOT, page), "utf8").matchAll(/^```(\w+)\n(.*?)^```$/gms);
  return [...blocks].filter((block) => block[1] === language).map((block) => block[2]);
}

/** Runs a script as a reader would, in an empty folder with `ambit` on the PATH. Every line must succeed. */
export async function runShell(script, cwd = scratchDirectory()) {
  const bin = scratchDirectory();
  writeFileSync(join(bin, "ambit"), `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n`, { mode: 0o755 });
  const result = await start("sh", ["-ec", script], { cwd, env: { PATH: bin + delimiter + process.env.PATH } }).exited;
  assert.equal(result.code, 0, result.stdout + result.stderr);
  return result;
}
