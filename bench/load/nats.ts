import { type Exchange, type Load, requireExpected } from "./load.js";
import { rawSocket } from "./socket.js";

const INBOX = "_INBOX.bench.";
const HELLO = `CONNECT {"verbose":false,"headers":true}\r\nSUB ${INBOX}* 1\r\n`;

/** One connection with `inFlight` requests. The subject of a reply says which request it answers. */
export function natsLoad(address: string, subject: string, inFlight: number, exchanges: readonly Exchange[]): Load {
  const frames = exchanges.map(({ token, body }, index) => {
    const headers = `NATS/1.0\r\nAuthorization: Bearer ${token}\r\n\r\n`;
    return `HPUB ${subject} ${INBOX}${index} ${headers.length} ${headers.length + body.length}\r\n${headers}${body}\r\n`;
  });
  let next = 0;

  return (until, latencies) =>
    new Promise<void>((resolve) => {
      const sentAt = new Map<number, number>();
      let unread = "";
      function request(now: number): string {
        do next = (next + 1) % frames.length;
        while (sentAt.has(next));
        sentAt.set(next, now);
        return frames[next] as string;
      }
      function answered(index: number, reply: string, now: number): string {
        requireExpected(reply, exchanges[index] as Exchange);
        latencies.push(now - (sentAt.get(index) as number));
        sentAt.delete(index);
        return now < until ? request(now) : "";
      }
      const socket = rawSocket(new URL(address), (text) => {
        unread += text;
        const now = performance.now();
        let [at, outgoing] = [0, ""];
        for (let end = unread.indexOf("\r\n"); end >= 0; end = unread.indexOf("\r\n", at)) {
          const line = unread.slice(at, end);
          if (line.startsWith("MSG ") || line.startsWith("HMSG ")) {
            const bodyEnd = end + 2 + Number(line.slice(line.lastIndexOf(" ")));
            if (bodyEnd + 2 > unread.length) break;
            const index = Number.parseInt(line.slice(line.indexOf(INBOX) + INBOX.length), 10);
            outgoing += answered(index, unread.slice(end + 2, bodyEnd), now);
            end = bodyEnd;
          } else if (line === "PING") outgoing += "PONG\r\n";
          else if (line.startsWith("-ERR")) throw new Error(`the broker said ${line}`);
          at = end + 2;
        }
        unread = unread.slice(at);
        if (outgoing) socket.write(outgoing, "latin1");
        else if (sentAt.size === 0) socket.destroy();
      });
      socket.on("close", () => resolve());
      socket.write(HELLO + Array.from({ length: inFlight }, () => request(performance.now())).join(""));
    });
}
