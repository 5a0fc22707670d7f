// What an operator does once: say what each principal may do, and hand it a definition token.
import type { Args, Client } from "ambit";

type Grant = Omit<Args<"grant.put">, "principal">;

export async function setUp(operator: Client) {
  async function enrol(principal: string, grants: Grant[], powers?: Args<"power.grant">["powers"]): Promise<string> {
    for (const grant of grants) await operator.grant.put({ principal, ...grant });
    if (powers) await operator.power.grant({ principal, powers });
    return (await operator.agent.define({ principal })).token;
  }
  const readsEverything = ["document", "request", "summary"].map((resource) => ({ resource, operations: ["query"] }));
  const pattern = { team: "legal" };

  // The worker's own grants would let it read this one. The producer's do not.
  await operator.record.put({
    resource: "document",
    body: { team: "finance", topic: "merger", text: "The offer is 40 million." },
  });
  return {
    producer: await enrol("agent:legal", [
      { resource: "document", operations: ["put", "query"], pattern },
      { resource: "request", operations: ["put"], pattern },
      { resource: "summary", operations: ["query"], pattern, labels: [] },
    ]),
    worker: await enrol("agent:summarizer", [
      { resource: "request", operations: ["take"] },
      { resource: "document", operations: ["query"] },
      { resource: "summary", operations: ["put"] },
    ]),
    declassifier: await enrol("human:reviewer", [{ resource: "summary", operations: ["query"] }], ["declassify"]),
    auditor: await enrol("human:auditor", readsEverything, ["observe"]),
  };
}
