import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { statSync } from "node:fs";
import { serve } from "../support/process.js";
import { refused, suite } from "../support/suite.js";
import { READ, workspaceFile } from "../support/workspace.js";
import { assertStored, grants, logOf } from "./support.js";

const test = suite("a full disk", { missing: spawnSync("prlimit", ["--version"]).error && "prlimit" });

/** The kernel then fails the server's writes part way, as a full disk does, and no privilege is needed. */
const limitFileSize = ({ child }, bytes) => execFileSync("prlimit", [`--pid=${child.pid}`, `--fsize=${bytes}:`]);

/** By default the server finds its operator token in place, as on every start but the first. */
async function filled({ firstStart = false } = {}) {
  const { file } = workspaceFile();
  if (!firstStart) await (await serve(file)).stop();
  const server = await serve(file);
  const replies = [await server.operator.scope.create({ grants })];
  limitFileSize(server, statSync(`${logOf(file)}-wal`).size + 30_000);
  const fill = async () => {
    while (replies.length < 1000) replies.push(await server.operator.scope.create({ grants }));
  };
  await refused("unavailable", fill(), /disk/);
  return { file, server, replies };
}

async function assertOnly(replies, { operator }, file) {
  const ids = (scopes) => scopes.map((scope) => scope.id);
  const { items, position } = await operator.scope.list({ status: "active", limit: 1000 });
  assert.deepEqual(ids(items), ids(replies.map((reply) => reply.scope)));
  assert.equal(position, replies.at(-1).position);
  assert.equal(assertStored(file, replies).length, position);
}

test("commands are unavailable and change nothing, checks go on, and the server recovers with the space", async () => {
  const { file, server, replies } = await filled();
  const [{ scope, token }] = replies;
  limitFileSize(server, 0);
  await refused("unavailable", server.operator.scope.revoke({ id: scope.id }));
  assert.equal(await server.as(token).may("inputs", READ), true);
  await assertOnly(replies, server, file);

  limitFileSize(server, "unlimited");
  replies.push(await server.operator.scope.create({ grants }));
  await assertOnly(replies, server, file);
});

test("a restart does not bring back the command that was half written", async () => {
  const { file, server, replies } = await filled();
  await server.stop("SIGKILL");
  await assertOnly(replies, await serve(file), file);
});

test("a server that wrote the operator's token outlives the signal that comes with a file size limit", async () => {
  const { server } = await filled({ firstStart: true });
  assert.equal(await server.operator.may("inputs", READ), true);
});

test.run();
