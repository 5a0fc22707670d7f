// Whether the cost of a command, or of replaying an event, grows with the length of the log.
import assert from "node:assert/strict";
import Database from "better-sqlite3";
import type { Client } from "../adapters/client/client.js";
import { logFile } from "../adapters/stores/open.js";
import { openSqliteLog } from "../adapters/stores/sqlite.js";
import { Follower } from "../commands/engine/follower.js";
import { microsEach, report } from "./measure.js";
import { type Bench, GRANTS, inScratchWorkspace, USE } from "./workspace.js";

const SIZES = [10_000, 100_000, 1_000_000];
const [IN_FLIGHT, EVENTS_PER_TASK] = [64, 10];

/** A subagent's life: issued at depth 8, four jobs admitted and settled, revoked. */
async function task({ as }: Bench, lead: Client): Promise<void> {
  const { scope, token } = await lead.scope.create({ grants: GRANTS });
  const worker = as(token);
  for (let count = 0; count < 4; count++) {
    const { job } = await worker.job.admit({ uses: [USE] });
    await worker.job.settle({ id: job.id, status: "succeeded" });
  }
  await lead.scope.revoke({ id: scope.id });
}

function readAndParse(file: string, events: number): void {
  const database = new Database(file, { readonly: true });
  let last = 0;
  for (const body of database.prepare<[], string>("SELECT body FROM events").pluck().iterate())
    last = JSON.parse(body).position;
  database.close();
  assert.equal(last, events);
}

async function replay(file: string, events: number): Promise<void> {
  const log = await openSqliteLog(file, { readonly: true });
  const follower = new Follower(log);
  await follower.catchUp();
  assert.equal(follower.state.tip.position, events);
  await log.close();
}

export const history = () =>
  inScratchWorkspace(async (bench) => {
    const { state } = bench.engine;
    const lead = bench.as((await bench.chain(7)).token);
    const wave = () => Promise.all(Array.from({ length: IN_FLIGHT }, () => task(bench, lead)));
    const [file, perWave, waves] = [logFile(bench.file), IN_FLIGHT * EVENTS_PER_TASK, 7];
    const results: [number, number, number][] = [];
    for (const size of SIZES) {
      while (state.tip.position < size - waves * perWave) await wave();
      const command = await microsEach(perWave, waves, wave);
      const events = state.tip.position;
      const rounds = size < 1_000_000 ? 5 : 1;
      results.push([
        command,
        await microsEach(events, rounds, () => replay(file, events)),
        await microsEach(events, rounds, () => readAndParse(file, events)),
      ]);
    }
    const [firstCommand, firstReplay] = results[0] as [number, number, number];
    report("A durable command and a replayed event, by length of log", [
      ["events", "command, µs", "× 10,000", "replayed event, µs", "× 10,000", "× reading and parsing it"],
      ...results.map(([command, replayed, read], index) => [
        (SIZES[index] as number).toLocaleString("en"),
        command,
        command / firstCommand,
        replayed,
        replayed / firstReplay,
        replayed / read,
      ]),
    ]);
  });
