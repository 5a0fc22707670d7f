import { readFileSync } from "node:fs";
import { connect } from "../../dist/adapters/library.js";
import { BIN, start } from "./process.js";
import { eventually } from "./suite.js";
import { actor, CONFIG, workspaceFile } from "./workspace.js";

/** One `ambit serve` on a shared log, with a folder of its own as if on another machine. */
export async function startNode(log, { config = CONFIG, args = [], files = workspaceFile(config) } = {}) {
  const line = [BIN, "--config", files.file, "--json", "serve", "--port", "0", ...args];
  const server = start(process.execPath, line, { env: { AMBIT_LOG: log } });
  const { url, operator_token_file: tokenFile } = await eventually(
    "a node to listen",
    () => {
      if (server.child.exitCode !== null) throw new Error(`the node ended: ${server.output.stderr}`);
      return server.output.stdout.includes('"url"') && JSON.parse(server.output.stdout);
    },
    60_000,
  );
  const { as } = await connect(url, { timeoutMs: 6000 });
  return {
    ...server,
    files,
    url,
    operatorToken: tokenFile && readFileSync(tokenFile, "utf8").trim(),
    as: (token) => actor(as(token), as),
  };
}

/** Nodes that start together, and the operator's token, which one of them has minted. */
export async function startNodes(count, log, options) {
  const nodes = await Promise.all(Array.from({ length: count }, () => startNode(log, options)));
  return { nodes, token: nodes.find((node) => node.operatorToken).operatorToken };
}
