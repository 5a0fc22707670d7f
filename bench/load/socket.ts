import { connect, type Socket } from "node:net";

const SILENCE_MS = 15_000;
const buffer = Buffer.alloc(256 * 1024);

/** A connection that hands over what arrives with no stream in between. If the server drops it, the part fails. */
export function rawSocket({ hostname, port }: URL, received: (text: string) => void): Socket {
  function callback(length: number): boolean {
    received(buffer.toString("latin1", 0, length));
    return true;
  }
  const socket = connect({ host: hostname, port: Number(port), noDelay: true, onread: { buffer, callback } });
  const lost = () => socket.destroy(new Error(`the server on port ${port} stopped answering`));
  return socket.setTimeout(SILENCE_MS, lost).on("end", lost);
}
