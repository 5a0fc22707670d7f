import assert from "node:assert/strict";
import { join } from "node:path";
import { openEngine } from "../../dist/adapters/workspace.js";
import { serve } from "../support/process.js";
import { afterTest, eventually, refused, suite } from "../support/suite.js";
import { EXEC, READ, use, workspaceFile } from "../support/workspace.js";
import { ALL, at, CONFIG, ended, isGone, plant, planted, printed, running } from "./support.js";

const test = suite("compute.exec");
/** Prints the id of a child that ignores SIGTERM, and waits for it. */
const STUBBORN = `sh -c 'trap "" TERM; echo $$; exec sleep 600' & wait`;
const WAITING = running("echo $$; exec sleep 600", { background: true });

test("it takes an argument list, and runs in the resource's root whatever the view", async () => {
  const { viewer, directory, events } = await planted();
  const worker = await viewer("no/such/view");
  const exec = (argv, more) => worker.compute.exec({ resource: "disk", argv, ...more });
  assert.equal((await exec(["pwd"])).stdout, `${join(directory, "disk")}\n`);
  assert.equal((await exec(["echo", "$HOME; *", "private"])).stdout, "$HOME; * private\n");
  const { job, exit_code, stdout, stderr } = await exec(["sh", "-c", "cat; echo bad >&2; exit 3"], {
    stdin: "private",
  });
  assert.deepEqual([job.status, exit_code, stdout, stderr], ["failed", 3, "private", "bad\n"]);
  assert.doesNotMatch(JSON.stringify(await events()), /private/);
  await refused("invalid_request", exec(["no-such-program"]), /there is no such program/);
  for (const argv of [[], [""], ["echo", "a\0b"], "ls -l"]) await refused("invalid_request", exec(argv));
  assert.deepEqual((await worker.lock.list()).items, []);
});

test("its environment holds none of Ambit's variables, and no token under any name", async () => {
  const { viewer } = await planted();
  const worker = await viewer();
  const added = { AMBIT_LOG: "nats://user:password@host", HEADER: `Bearer ${worker.token}`, ORDINARY: "kept" };
  const before = process.env;
  process.env = { ...before, ...added };
  afterTest(() => (process.env = before));
  const { stdout } = await worker.compute.exec({ resource: "disk", argv: ["env"] });
  assert.deepEqual(stdout.match(/^(AMBIT_\w+|HEADER|ORDINARY)=.*$/gm), ["ORDINARY=kept"]);
});

test("a reply holds 64 KiB of each stream, and the logs 8 MiB", async () => {
  const { operator } = await planted();
  const { job, stdout, stderr, truncated } = await operator.compute.exec(
    running("head -c 9000000 /dev/zero; head -c 70000 /dev/zero >&2"),
  );
  assert.deepEqual([job.status, stdout.length, stderr.length, truncated], ["succeeded", 65_536, 65_536, true]);
  const end = await operator.job.logs({ id: job.id, offset: 8 * 1024 * 1024 - 2 });
  assert.deepEqual([end.content, end.next_offset, job.result.truncated], ["\0\0", null, true]);
});

test("logs give text around a stray byte, and hold back half a character while the job runs", async () => {
  const { operator } = await planted();
  const script = String.raw`printf 'a\377b\n\303'; exec sleep 600`;
  const { id } = (await operator.compute.exec(running(script, { background: true }))).job;
  await printed(operator, id);
  const { content, next_offset } = await operator.job.logs({ id });
  assert.deepEqual([content, next_offset], ["a\ufffdb\n", 4]);
  assert.equal((await operator.job.logs({ id, encoding: "base64" })).content, "Yf9iCsM=");
});

test("a program that outlasts its time is stopped", async () => {
  const { operator } = await planted();
  const { job, signal } = await operator.compute.exec({ resource: "disk", argv: ["sleep", "600"], timeout_seconds: 1 });
  assert.deepEqual([job.status, job.result.error, signal], ["failed", "it took more than 1 s", "SIGTERM"]);
});

test("what a program started ends with it", async () => {
  const { operator } = await planted();
  const { job, stdout } = await operator.compute.exec(running("sleep 600 & echo $!"));
  assert.equal(job.status, "succeeded");
  await eventually("the child's end", () => isGone(stdout.trim()));
});

test("a background job claims the resource, outlives its scope, and is cancelled with its process group", async () => {
  const { operator, viewer, untouched } = await planted();
  const worker = await viewer();
  const { job, stdout } = await worker.compute.exec(running(STUBBORN, { background: true }));
  assert.deepEqual([job.status, stdout], ["admitted", undefined]);
  const pid = await printed(worker, job.id);
  await untouched("lock_conflict", () => operator.data.write(at("f", { content: "" })));
  assert.deepEqual((await operator.scope.revoke({ id: worker.id })).running_jobs, [job.id]);
  await refused("conflict", worker.job.settle({ id: job.id, status: "succeeded" }));
  assert.equal(isGone(pid), false);
  await operator.job.cancel({ id: job.id });
  assert.equal((await ended(operator, job.id)).status, "cancelled");
  await eventually("the child's end", () => isGone(pid));
  await operator.data.write(at("f", { content: "" }));
});

test("logs, results and cancelling are for the job's scope and those above it", async () => {
  const { operator, apply } = await planted();
  const lead = await operator.issue([{ resource: "disk", delegation: ALL }]);
  const [worker, sibling] = [await lead.issue([use("disk", [EXEC])]), await lead.issue([use("disk", [EXEC])])];
  const { id } = (await worker.compute.exec(WAITING)).job;
  const pid = await printed(worker, id);
  for (const who of [lead, operator]) assert.equal((await who.job.logs({ id })).content, `${pid}\n`);
  const hidden = async (who) => {
    for (const verb of ["logs", "inspect", "cancel"]) {
      const { message } = await refused("not_found", who.job[verb]({ id: "job_none" }));
      assert.equal((await refused("not_found", who.job[verb]({ id }))).message, message);
    }
  };
  await hidden(sibling);
  await apply({ ...CONFIG, delegation: { disk: [READ] } });
  for (const who of [worker, lead]) await hidden(who);
  assert.deepEqual([isGone(pid), (await operator.job.inspect({ id })).job.cancel_requested], [false, false]);
});

test("a host renews its job for as long as it runs, and cancels it on shutting down", async () => {
  const { operator, clock, events, restart } = await planted();
  const { id } = (await operator.compute.exec(WAITING)).job;
  const pid = await printed(operator, id);
  for (const count of [1, 2]) {
    clock.advance(20);
    await eventually("a renewal", async () => (await events("JobRenewed")).length === count);
  }
  await restart();
  const { status, result } = await ended(operator, id);
  assert.deepEqual([status, result.error, isGone(pid)], ["cancelled", "Ambit is shutting down", true]);
  assert.equal((await operator.audit.verify()).valid, true);
});

test("a host that finds its job lost stops the program", async () => {
  const { operator, clock } = await planted();
  const { id } = (await operator.compute.exec(WAITING)).job;
  const pid = await printed(operator, id);
  clock.advance(30);
  assert.equal((await ended(operator, id)).status, "lost");
  await eventually("the program's end", () => isGone(pid));
});

test("a job whose host died is lost, and keeps its claims until they are forced", async () => {
  const { file, directory } = workspaceFile(CONFIG);
  plant(directory, { "disk/": "" });
  const server = await serve(file);
  const { id } = (await server.operator.compute.exec(WAITING)).job;
  const pid = await printed(server.operator, id);
  afterTest(() => isGone(pid) || process.kill(Number(pid)));
  await server.stop("SIGKILL");

  const { engine } = await openEngine(file, { clock: () => Date.now() + 31_000 });
  afterTest(() => engine.close());
  const ask = async (name, args) => JSON.parse((await engine.handle(name, server.token, JSON.stringify(args))).text);
  assert.equal((await ask("job.inspect", { id })).job.status, "lost");
  assert.equal((await ask("job.logs", { id })).content, `${pid}\n`);
  assert.match((await ask("data.list", at("."))).error.hint, /lock\.force/);
  await ask("lock.force", { id, reason: "its server was killed" });
  assert.deepEqual((await ask("data.list", at("."))).items, []);
});

test.run();
