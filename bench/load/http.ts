import { type Exchange, type Load, requireExpected } from "./load.js";
import { rawSocket } from "./socket.js";

function isWhole(reply: string): boolean {
  const bodyAt = reply.indexOf("\r\n\r\n") + 4;
  if (bodyAt < 4) return false;
  const length = /content-length: (\d+)/i.exec(reply)?.[1];
  return length ? reply.length >= bodyAt + Number(length) : reply.endsWith("\r\n0\r\n\r\n");
}

/** Connections that are kept alive, each with one request in flight. */
export function httpLoad(address: string, connections: number, exchanges: readonly Exchange[]): Load {
  const url = new URL(address);
  const head = `POST ${url.pathname} HTTP/1.1\r\nHost: ${url.host}\r\nContent-Type: application/json\r\n`;
  const frames = exchanges.map(({ token, body }) =>
    Buffer.from(`${head}Authorization: Bearer ${token}\r\nContent-Length: ${body.length}\r\n\r\n${body}`),
  );
  let next = 0;

  const converse: Load = (until, latencies) =>
    new Promise<void>((resolve) => {
      let [asked, sentAt, reply] = [0, 0, ""];
      function send(now: number): void {
        asked = next++ % frames.length;
        sentAt = now;
        reply = "";
        socket.write(frames[asked] as Buffer);
      }
      const socket = rawSocket(url, (text) => {
        reply += text;
        if (!isWhole(reply)) return;
        const now = performance.now();
        requireExpected(reply, exchanges[asked] as Exchange);
        latencies.push(now - sentAt);
        if (now < until) send(now);
        else socket.destroy();
      });
      socket.on("connect", () => send(performance.now())).on("close", () => resolve());
    });

  return (until, latencies) => Promise.all(Array.from({ length: connections }, () => converse(until, latencies)));
}
