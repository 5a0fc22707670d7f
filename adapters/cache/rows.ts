// The rows on disk. SQLite does not notice a changed byte, and a row that is lost is as bad as one that is wrong: a
// revocation would not find the scopes below it. So each key names the key before it, under a checksum, and the answer
// "there is no such row" is checked like any other.
import { crc32 } from "node:zlib";
import type Database from "better-sqlite3";

export class CacheDamage extends Error {}

export const sumOf = (key: string, body: string | Buffer): number => crc32(body, crc32(key));

export interface Stored<Body> {
  readonly body: Body;
  readonly sum: number;
}

export function checked<Body extends string | Buffer>(key: string, stored: Stored<Body> | undefined): Body {
  if (!stored || sumOf(key, stored.body) !== stored.sum) throw new CacheDamage("a checksum is wrong");
  return stored.body;
}

interface Link {
  readonly key: string;
  readonly previous: string;
  readonly final_at: number;
  readonly body_id: number | bigint;
}

const linkSum = (link: Link): number => crc32(`${link.previous}\n${link.key}\n${link.final_at}`);

/** It sorts after every key, since they begin with a letter. */
const END: Link = { key: "~", previous: "", final_at: 0, body_id: 0 };

export const ROWS_SCHEMA = `
  CREATE TABLE bodies (id INTEGER PRIMARY KEY, body TEXT, sum INTEGER);
  CREATE TABLE links (key TEXT PRIMARY KEY, previous TEXT, final_at INTEGER, body_id INTEGER, sum INTEGER) WITHOUT ROWID;
  INSERT INTO links VALUES ('${END.key}', '', 0, 0, ${linkSum(END)})`;

type Key = string | number;
const rowKey = (name: string, key: Key): string => `${name} ${JSON.stringify(key)}`;
const runKey = (name: string, key: string, last: number): string =>
  `${rowKey(name, key)} ${String(last).padStart(16, "0")}`;

export function rowsOn(database: Database.Database) {
  const next = database.prepare<[{ key: string }], Link & { sum: number; covers: number }>(
    "SELECT *, previous < @key AND @key <= key AS covers FROM links WHERE key >= @key ORDER BY key LIMIT 1",
  );
  const body = database.prepare<[Link["body_id"]], Stored<string>>("SELECT body, sum FROM bodies WHERE id = ?");
  const addBody = database.prepare("INSERT INTO bodies (body, sum) VALUES (?, ?)");
  const setLink = database.prepare("REPLACE INTO links VALUES (?, ?, ?, ?, ?)");

  /** The first link at or after `key`, with the proof that none lies between. */
  function from(key: string): Link {
    const link = next.get({ key });
    if (!link?.covers || link.sum !== linkSum(link)) throw new CacheDamage("a row is missing or out of place");
    return link;
  }
  const bodyOf = (link: Link) => checked(link.key, body.get(link.body_id));
  const save = (link: Link) => void setLink.run(link.key, link.previous, link.final_at, link.body_id, linkSum(link));

  function put(key: string, finalAt: number, text: string): void {
    const link = from(key);
    if (link.key !== key) {
      const { lastInsertRowid } = addBody.run(text, sumOf(key, text));
      save({ key, previous: link.previous, final_at: finalAt, body_id: lastInsertRowid });
      save({ ...link, previous: key });
    } else if (finalAt < link.final_at) save({ ...link, final_at: finalAt });
  }

  return {
    /** A row that another process wrote from further on in the log does not exist yet at `position`. */
    row(name: string, key: Key, position: number): string | undefined {
      const wanted = rowKey(name, key);
      const link = from(wanted);
      return link.key === wanted && link.final_at <= position ? bodyOf(link) : undefined;
    },
    /** The first stretch of a series that goes past `after`. */
    run(name: string, key: string, after: number): string | undefined {
      const link = from(runKey(name, key, after + 1));
      return link.key.startsWith(`${rowKey(name, key)} `) ? bodyOf(link) : undefined;
    },
    putRow: (name: string, key: Key, position: number, text: string) => put(rowKey(name, key), position, text),
    putRun: (name: string, key: string, last: number, text: string) => put(runKey(name, key, last), last, text),
  };
}
