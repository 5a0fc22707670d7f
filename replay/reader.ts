// Answers queries from a log without ever appending to it: for audits, and for exported logs.
import * as E from "fp-ts/lib/Either.js";
import type { Credential } from "../commands/caller.js";
import { answer } from "../commands/engine/answer.js";
import { argumentsOf, failure, type Reply, requestNamed, success } from "../commands/engine/message.js";
import type { QueryPorts } from "../commands/ports.js";
import { orThrow, refusalOf } from "../domain/refusal.js";
import { requests } from "./catalogue.js";

export async function handleReading(
  ports: QueryPorts,
  name: string,
  credential: Credential,
  body: string,
): Promise<Reply> {
  try {
    const request = orThrow(requestNamed(requests, name));
    if (request.kind !== "query")
      return failure({ code: "invalid_request", message: `${name} would change the log, which is open to read only` });
    const args = orThrow(argumentsOf(request, body));
    const present = await ports.history.stateAt(await ports.history.resolve());
    return E.match(failure, success)(await answer(present, request, credential, args, ports));
  } catch (error) {
    return failure(refusalOf(error));
  }
}
