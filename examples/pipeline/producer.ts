import type { Client } from "ambit";
import { firstValueFrom } from "rxjs";

/** Files a document that came from the web, and asks for a summary. Gives the position to watch for it from. */
export async function ask(producer: Client): Promise<number> {
  const about = { team: "legal", topic: "merger" };
  await producer.record.put({
    resource: "document",
    body: { ...about, text: "The filing is due in May." },
    labels: ["net"],
  });
  const { position } = await producer.record.put({ resource: "request", body: about });
  console.log("producer: asked for a summary of the merger");
  return position;
}

/** Its grant admits no label, so the first summary that it hears of is the declassified one. */
export async function receive(producer: Client, after: number): Promise<string> {
  const { record } = await firstValueFrom(producer.watch({ resource: "summary", after }));
  console.log(`producer: received "${record.body.text}", declassified by ${record.declassified_by}`);
  return record.id;
}
