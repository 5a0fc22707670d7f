import assert from "node:assert/strict";
import { consoleLinks } from "../../dist/adapters/console/link.js";
import { serveHttp } from "../../dist/adapters/http/server.js";
import { afterTest, suite } from "../support/suite.js";
import { embedded } from "../support/workspace.js";

const test = suite("the console's link");

async function linked() {
  const world = await embedded();
  const links = consoleLinks(world.engine, () => world.clock.now);
  const { url, close } = await serveHttp(world.engine, "127.0.0.1", 0, new Map(links.routes));
  afterTest(close);
  const rotate = () => world.operator.operator.issue({ name: "human:local" });
  const { token } = await rotate();
  const post = (path, bearer, headers) =>
    fetch(url + path, { method: "POST", body: "{}", headers: { authorization: `Bearer ${bearer}`, ...headers } });
  const code = () => links.linkFor(url, token).split("#code=")[1];
  return {
    clock: world.clock,
    rotate,
    code,
    status: async (...call) => (await post(...call)).status,
    session: async () => (await (await post("/console/link/open", code())).json()).session,
  };
}

const [OPEN, LIST] = ["/console/link/open", "/console/link/v1/scope.list"];

test("a code works once, within ten minutes, and not from another site", async () => {
  const { clock, code, status } = await linked();
  const [early, late] = [code(), code()];
  assert.equal(await status(OPEN, early, { origin: "https://elsewhere.example" }), 403);
  assert.equal(await status(LIST, early), 401);
  clock.advance(599);
  assert.deepEqual((await Promise.all([status(OPEN, early), status(OPEN, early)])).sort(), [200, 401]);
  clock.advance(1);
  assert.equal(await status(OPEN, late), 401);
});

test("a session ends after an hour, or with the token behind it", async () => {
  const { clock, rotate, session, status } = await linked();
  const first = await session();
  clock.advance(3599);
  assert.equal(await status(LIST, first), 200);
  clock.advance(1);
  assert.equal(await status(LIST, first), 401);
  const second = await session();
  await rotate();
  assert.equal(await status(LIST, second), 401);
});

test("a session is no token, and cannot get one", async () => {
  const { session, status } = await linked();
  const key = await session();
  assert.equal(await status("/v1/scope.list", key), 401);
  assert.equal(await status(OPEN, key), 401);
  for (const name of ["scope.create", "agent.define", "grant.put"])
    assert.equal(await status(`/console/link/v1/${name}`, key), 404);
});

test.run();
