// Replays the histories given on standard input, and prints how many, and this process's offset from UTC.
import { json } from "node:stream/consumers";
import { assertReplays } from "./replay.js";

const histories = await json(process.stdin);
for (const history of histories) await assertReplays(history);
console.log(
  JSON.stringify({ replayed: histories.length, offset: new Date("2030-01-01T00:00:00Z").getTimezoneOffset() }),
);
