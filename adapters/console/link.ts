// The way in with one click: a single-use code, traded for a session that only this process can tie to a token.
// The session is a bearer key and no cookie, since browsers send a cookie to every port of a host, and unasked.
import { randomBytes } from "node:crypto";
import type { IncomingMessage } from "node:http";
import type { Engine } from "../../commands/engine/engine.js";
import { success } from "../../commands/engine/message.js";
import { AmbitError, orThrow } from "../../domain/refusal.js";
import { hashToken } from "../../domain/token.js";
import { bearerToken } from "../credentials.js";
import { bodyOf, type Route } from "../http/server.js";
import { CONSOLE_REQUESTS } from "./requests.js";

export const CODE_MINUTES = 10;
const SESSION_MINUTES = 60;

/** Random keys that stand in for a token for a while. */
function standIns(minutes: number, clock: () => number, whenUnknown: string) {
  const held = new Map<string, { token: string; until: number }>();
  const keyOf = ({ headers }: IncomingMessage) => hashToken(bearerToken(headers.authorization));
  return {
    issue(token: string): string {
      const key = randomBytes(24).toString("base64url");
      held.set(hashToken(key), { token, until: clock() + minutes * 60_000 });
      return key;
    },
    tokenFor(request: IncomingMessage): string {
      const found = held.get(keyOf(request));
      if (found && clock() < found.until) return found.token;
      throw new AmbitError({ code: "invalid_token", message: whenUnknown });
    },
    end: (request: IncomingMessage) => held.delete(keyOf(request)),
  };
}

export interface ConsoleLinks {
  readonly routes: [string, Route][];
  /** An address under `url` that signs one browser in with the authority of `token`. */
  linkFor(url: string, token: string): string;
}

export function consoleLinks(engine: Engine, clock: () => number = Date.now): ConsoleLinks {
  const codes = standIns(CODE_MINUTES, clock, "this link has been used or is too old");
  const sessions = standIns(SESSION_MINUTES, clock, "the link's session has ended");

  const open: Route = async (request) => {
    const token = codes.tokenFor(request);
    codes.end(request);
    return success({ session: sessions.issue(token) });
  };
  const relay =
    (name: string): Route =>
    async (request) => {
      const body = orThrow(await bodyOf(request));
      return engine.handle(name, sessions.tokenFor(request), body);
    };
  return {
    routes: [
      ["POST /console/link/open", open],
      ["POST /console/link/close", async (request) => success({ closed: sessions.end(request) })],
      ...CONSOLE_REQUESTS.map((name): [string, Route] => [`POST /console/link/v1/${name}`, relay(name)]),
    ],
    linkFor: (url, token) => `${url}/#code=${codes.issue(token)}`,
  };
}
