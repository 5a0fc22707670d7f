// Envelope encryption: each payload under its own key, and that key under the master key.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import type { Payloads } from "../../commands/ports.js";
import type { PayloadId } from "../../domain/payload.js";
import { AmbitError } from "../../domain/refusal.js";

/** Where envelopes are kept. `erase` must overwrite at least their first `KEY_SPAN` bytes. */
export interface Shelf {
  put(id: PayloadId, envelope: Buffer): Promise<void>;
  get(id: PayloadId): Promise<Buffer | undefined>;
  erase(id: PayloadId): Promise<void>;
  list(): AsyncIterable<PayloadId>;
  close(): Promise<void>;
}

const [FORMAT, KEY_BYTES, NONCE_BYTES, TAG_BYTES] = [1, 32, 12, 16];
/** An envelope is its format, its wrapped key, and its sealed payload. */
export const KEY_SPAN = 1 + NONCE_BYTES + KEY_BYTES + TAG_BYTES;

/** The id is authenticated too, so one envelope cannot pass for another. */
function encrypt(key: Buffer, id: PayloadId, plain: Buffer): Buffer {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv("aes-256-gcm", key, nonce).setAAD(Buffer.from(id));
  return Buffer.concat([nonce, cipher.update(plain), cipher.final(), cipher.getAuthTag()]);
}

function decrypt(key: Buffer, id: PayloadId, sealed: Buffer, problem: string): Buffer {
  try {
    const decipher = createDecipheriv("aes-256-gcm", key, sealed.subarray(0, NONCE_BYTES), {
      authTagLength: TAG_BYTES,
    });
    decipher.setAAD(Buffer.from(id)).setAuthTag(sealed.subarray(-TAG_BYTES));
    return Buffer.concat([decipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
  } catch {
    throw new AmbitError({ code: "unavailable", message: `the payload cannot be opened: ${problem}` });
  }
}

/** `masterKey` is told whether it is wanted for sealing, since only then may a new one be made. */
export const sealedOn = (shelf: Shelf, masterKey: (sealing: boolean) => Promise<Buffer>): Payloads => ({
  async seal(id, bytes) {
    const key = randomBytes(KEY_BYTES);
    const wrapped = encrypt(await masterKey(true), id, key);
    await shelf.put(id, Buffer.concat([Buffer.of(FORMAT), wrapped, encrypt(key, id, bytes)]));
  },
  async open(id) {
    const envelope = await shelf.get(id);
    // Zeros are what a purge leaves if it is cut short.
    if (!envelope?.[0]) return undefined;
    const problem =
      envelope[0] === FORMAT
        ? "it was sealed under another master key, or is damaged"
        : "its format is newer than this release";
    const key = decrypt(await masterKey(false), id, envelope.subarray(1, KEY_SPAN), problem);
    return decrypt(key, id, envelope.subarray(KEY_SPAN), "it is damaged");
  },
  destroy: (id) => shelf.erase(id),
  list: () => shelf.list(),
  close: () => shelf.close(),
});
