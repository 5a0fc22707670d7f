import assert from "node:assert/strict";
import { esdbServer } from "../support/esdb.js";
import { jetStreamServer, needsNats } from "../support/nats.js";
import { startNode, startNodes } from "../support/nodes.js";
import { eventually, refused, suite } from "../support/suite.js";
import { CONFIG, READ, use } from "../support/workspace.js";

const grants = [use("inputs", [READ])];
const metric = (text, series) =>
  Number(
    text
      .split("\n")
      .find((line) => line.startsWith(`${series} `))
      ?.split(" ")[1],
  );

for (const [store, server, options] of [
  ["JetStream", jetStreamServer, needsNats],
  ["EventStoreDB", esdbServer],
]) {
  const test = suite(`nodes on one log in ${store}`, options);

  test("nodes that start together apply one policy and mint one operator's token", async () => {
    const { nodes, token } = await startNodes(3, (await server()).url);
    assert.equal(nodes.filter((node) => node.operatorToken).length, 1);
    const { items } = await nodes[2].as(token).event.list();
    assert.deepEqual(
      items.map((event) => event.type).filter((type) => type !== "IdempotencyKeyUsed"),
      ["ConfigApplied", "OperatorTokenIssued"],
    );
  });

  test("what one node acknowledges holds at once on another, and busy nodes all get their turn", async () => {
    const { nodes, token } = await startNodes(2, (await server()).url);
    const work = async (here, there) => {
      for (let round = 0; round < 5; round++) {
        const scope = await here.as(token).issue(grants);
        assert.equal(await there.as(scope.token).may("inputs", READ), true);
        await there.as(token).scope.revoke({ id: scope.id });
        await refused("revoked", scope.may("inputs", READ));
      }
    };
    await Promise.all(Array.from({ length: 12 }, (_, index) => work(nodes[index % 2], nodes[1 - (index % 2)])));
    assert.equal((await nodes[0].as(token).scope.list({ status: "revoked" })).items.length, 60);
    assert.equal((await nodes[1].as(token).audit.verify()).valid, true);
  });

  test("a later node with another file warns, and changes nothing until it is told to apply", async () => {
    const { url } = await server();
    const first = await startNode(url);
    const scope = await first.as(first.operatorToken).issue(grants);
    const later = await startNode(url, { config: { ...CONFIG, delegation: {} } });
    assert.match(later.output.stderr, /differs from the log's policy/);
    assert.equal(await later.as(scope.token).may("inputs", READ), true);
    await later.as(first.operatorToken).config.apply();
    assert.equal(await scope.may("inputs", READ), false);
    await eventually("the first node's warning", () => /policy now differs/.test(first.output.stderr));
  });

  test.run();
}

const test = suite("what a node tells its operator", needsNats);

test("it is ready only while it can reach its log, and refuses meanwhile", async () => {
  const server = await jetStreamServer();
  const node = await startNode(server.url, { args: ["--nats", server.url] });
  const status = async (path) => (await fetch(node.url + path)).status;
  const scope = await node.as(node.operatorToken).issue(grants);
  assert.equal(await status("/ready"), 200);
  await server.stop();
  await refused("unavailable", scope.may("inputs", READ));
  assert.deepEqual([await status("/ready"), await status("/health")], [503, 200]);
  await server.restart();
  await eventually("readiness", async () => (await status("/ready")) === 200);
  assert.equal(await scope.may("inputs", READ), true);
});

test("metrics count decisions, refusals and commits; logs are JSON, and hold no secret", async () => {
  const server = await jetStreamServer("authorization { user: node, password: hunter2 }");
  const url = server.url.replace("//", "//node:hunter2@");
  const node = await startNode(url, { args: ["--nats", url, "--log-level", "debug"] });
  const scope = await node.as(node.operatorToken).issue(grants);
  for (const resource of ["inputs", "inputs", "results"]) await scope.may(resource, READ);
  await refused("not_delegable", scope.issue(grants));
  await fetch(`${node.url}/v1/${scope.token}`, { method: "POST" });

  const text = await (await fetch(`${node.url}/metrics`)).text();
  const expected = {
    'ambit_decisions_total{reason="granted"}': 2,
    'ambit_decisions_total{reason="not_permitted"}': 1,
    'ambit_refusals_total{request="scope.create",code="not_delegable"}': 1,
    'ambit_refusals_total{request="unknown",code="not_found"}': 1,
    ambit_commit_seconds_count: 4,
    ambit_commit_conflicts_total: 0,
    ambit_lag_events: 0,
    ambit_position: 6,
  };
  for (const [series, value] of Object.entries(expected)) assert.equal(metric(text, series), value, series);

  const { stdout, stderr } = await node.stop();
  const lines = stderr.trim().split("\n").map(JSON.parse);
  assert.equal(lines.find((line) => line.status === 403).outcome, "not_delegable");
  assert.equal(lines.at(-1).msg, "draining");
  assert.doesNotMatch(stdout + stderr + text, /hunter2|ambit_(sc|op)_/);
});

test.run();
