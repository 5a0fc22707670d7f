// The least that a JSON service does over NATS, with the client that Ambit uses.
import { connect } from "nats";

const [servers, subject] = process.argv.slice(2) as [string, string];
const connection = await connect({ servers });
connection.subscribe(subject, {
  callback: (_error, message) => void message.respond(JSON.stringify({ asked: message.json() })),
});
await connection.flush();
console.log("ready");
