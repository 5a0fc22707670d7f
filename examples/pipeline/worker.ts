import type { Client, Connection } from "ambit";

/** Serves every waiting request. It reads through a delegated run, so it finds only what the caller may read. */
export async function work(worker: Client, connection: Connection): Promise<void> {
  for (;;) {
    const { record: request, lease } = await worker.record.take({ resource: "request" });
    if (!request || !lease) return;
    const { team, topic } = request.body;
    const { scope, token } = await worker.run.delegate({ id: request.id, lease });
    const { items } = await connection
      .as(token)
      .record.query({ resource: "document", match: { topic: { $eq: topic } } });
    await worker.scope.revoke({ id: scope.id, reason: "the request is served" });

    const body = { team, text: items.map((document) => document.body.text).join(" ") };
    const result = { resource: "summary", body, parents: items.map((document) => document.id) };
    const { record } = await worker.record.ack({ id: request.id, lease, result });
    console.log(`worker: read ${items.length} for ${scope.acts_for}, and wrote a summary labelled ${record?.labels}`);
  }
}
