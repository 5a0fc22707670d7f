// One message for each envelope, on a subject of its own. Erasing a message overwrites it in the stream's files.
import * as E from "fp-ts/lib/Either.js";
import { PayloadId } from "../../domain/payload.js";
import { AmbitError, messageOf } from "../../domain/refusal.js";
import { withoutCredentials } from "../credentials.js";
import { parseAddress } from "../nats/address.js";
import { connectNats } from "../nats/connection.js";
import { apiCode, findStream, KEEPS_EVERYTHING, LOG_SUBJECTS } from "../stores/jetstream-stream.js";
import type { Shelf } from "./sealed.js";

const [NO_MESSAGE, TIMEOUT_MS] = [10037, 3000];
/** With more than one replica, each server's Raft log would keep a copy of a key that no erasure reaches. */
const SETTINGS = { ...KEEPS_EVERYTHING, deny_delete: false, num_replicas: 1 };

export async function jetStreamShelf(address: string, workspace: string): Promise<Shelf> {
  const [name, prefix] = [`ambit_payloads-${workspace}`, `${LOG_SUBJECTS}.${workspace}.payload.`];
  // The log's address will do, and its replica count is the log's alone.
  const connection = await connectNats(address, parseAddress(address, ["replicas"]));
  const { streams } = await connection.jetstreamManager({ timeout: TIMEOUT_MS, checkAPI: false });
  try {
    const { config } =
      (await findStream({ streams }, name)) ?? (await streams.add({ ...SETTINGS, name, subjects: [`${prefix}*`] }));
    const wrong = Object.entries(SETTINGS).find(([key, value]) => config[key as keyof typeof SETTINGS] !== value);
    if (wrong) throw new Error(`the stream ${name} must have ${wrong.join(" ")}`);
  } catch (error) {
    await connection.close();
    throw new AmbitError({
      code: "unavailable",
      message: `cannot keep payloads at ${withoutCredentials(address)}: ${messageOf(error)}`,
    });
  }
  const failed = (error: unknown) => Promise.reject(new Error(`the payload store did not answer: ${messageOf(error)}`));
  const find = (id: PayloadId) =>
    streams
      .getMessage(name, { last_by_subj: prefix + id })
      .catch((error) => (apiCode(error) === NO_MESSAGE ? undefined : failed(error)));

  return {
    async put(id, envelope) {
      await connection
        .jetstream({ timeout: TIMEOUT_MS })
        .publish(prefix + id, envelope)
        .catch(failed);
    },
    get: (id) => find(id).then((message) => message && Buffer.from(message.data)),
    async erase(id) {
      const message = await find(id);
      // Another node may erase it at the same moment.
      if (message)
        await streams.deleteMessage(name, message.seq, true).catch(async (error) => (await find(id)) && failed(error));
    },
    async *list() {
      const { state } = await streams.info(name, { subjects_filter: `${prefix}*` }).catch(failed);
      for (const subject of Object.keys(state.subjects ?? {})) {
        const id = PayloadId.decode(subject.slice(prefix.length));
        if (E.isRight(id)) yield id.right;
      }
    },
    close: () => connection.close(),
  };
}
