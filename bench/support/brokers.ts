// NATS servers: a plain one for requests, and JetStream ones for the log.
import { mkdtempSync } from "node:fs";
import { connect } from "nats";
import { eventually, freePort, LOOPBACK, programNamed, start } from "./programs.js";

/** Gives its host and port. */
export async function broker(args: readonly string[] = []): Promise<string> {
  const line = ["--addr", LOOPBACK, "--port", "-1", ...args];
  return (await start(programNamed("nats-server"), line, /client connections on (\S+).*Server is ready/s)).said;
}

const jetStreamNode = (args: readonly string[] = []) =>
  broker(["--jetstream", "--store_dir", mkdtempSync("jetstream-"), ...args]);

/** Gives the address of a log with a replica on each node. */
export async function jetStream(nodes: number): Promise<string> {
  if (nodes === 1) return `nats://${await jetStreamNode()}`;
  const routes = (await Promise.all(Array.from({ length: nodes }, freePort))).map(
    (port) => `nats://${LOOPBACK}:${port}`,
  );
  const cluster = ["--cluster_name", "bench", "--routes", routes.join()];
  const servers = await Promise.all(
    routes.map((route, index) => jetStreamNode([...cluster, "--cluster", route, "--name", `node${index}`])),
  );
  const connection = await connect({ servers });
  const { streams } = await connection.jetstreamManager({ checkAPI: false, timeout: 500 });
  // The cluster has formed once it can place a stream.
  await eventually(() => streams.add({ name: "probe", num_replicas: nodes }), 30_000);
  await connection.close();
  return `nats://${servers.join()}?replicas=${nodes}`;
}
