// Runs the benchmarks that the arguments name, or all of them.
import { cpus } from "node:os";
import { depth } from "./depth.js";
import { history } from "./history.js";
import { records } from "./records.js";

const wanted = process.argv.slice(2);
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
for (const [name, run] of Object.entries({ depth, history, records }))
  if (wanted.length === 0 || wanted.includes(name)) await run();
