// Plays each part in turn. They share a connection and nothing else, so each could be a process of its own.
import { readFileSync } from "node:fs";
import { connect } from "ambit";
import { audit } from "./auditor.js";
import { review } from "./declassifier.js";
import { ask, receive } from "./producer.js";
import { setUp } from "./setup.js";
import { work } from "./worker.js";

const [url, operatorTokenFile] = process.argv.slice(2);
if (!url || !operatorTokenFile) {
  console.error("usage: main.js NATS_URL OPERATOR_TOKEN_FILE");
  process.exit(2);
}

const connection = await connect(url, { workspace: "pipeline" });
try {
  const definitions = await setUp(connection.as(readFileSync(operatorTokenFile, "utf8").trim()));
  const producer = connection.asAgent(definitions.producer);
  const asked = await ask(producer);
  await work(connection.asAgent(definitions.worker), connection);
  const [summary] = await Promise.all([
    receive(producer, asked),
    review(connection.asAgent(definitions.declassifier), asked),
  ]);
  await audit(connection.asAgent(definitions.auditor), summary);
} finally {
  await connection.close();
}
