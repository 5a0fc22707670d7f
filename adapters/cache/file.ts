// The cache's file. Processes share it: a row is final before it is written, so all would write the same one.
import { rmSync } from "node:fs";
import { crc32 } from "node:zlib";
import Database from "better-sqlite3";
import type { Head } from "../../domain/chain.js";

const SCHEMA = `
  CREATE TABLE IF NOT EXISTS reach (one INTEGER PRIMARY KEY, position INTEGER, hash TEXT);
  CREATE TABLE IF NOT EXISTS snapshot (one INTEGER PRIMARY KEY, position INTEGER, body BLOB, sum INTEGER);
  CREATE TABLE IF NOT EXISTS rows (name TEXT, key, final_at INTEGER, body TEXT, sum INTEGER, UNIQUE (name, key));
  CREATE TABLE IF NOT EXISTS runs (name TEXT, key TEXT, last INTEGER, body TEXT, sum INTEGER, UNIQUE (name, key, last))`;

type Key = string | number;
interface Stored<Body> {
  readonly body: Body;
  readonly sum: number;
}

/** SQLite does not notice a changed byte, and one could turn a revoked scope into another. */
const sumOf = (key: Key, body: string | Buffer): number => crc32(body, crc32(String(key)));

function checked<Body extends string | Buffer>(key: Key, stored: Stored<Body> | undefined): Body | undefined {
  if (stored && sumOf(key, stored.body) !== stored.sum) throw new Error("a checksum is wrong");
  return stored?.body;
}

export const isBusy = (error: unknown): boolean =>
  error instanceof Database.SqliteError && error.code.startsWith("SQLITE_BUSY");

export function removeCacheFile(path: string): void {
  for (const suffix of ["-wal", "-shm", ""]) rmSync(path + suffix, { force: true });
}

function statementsOn(database: Database.Database) {
  database.pragma("journal_mode = WAL");
  // A power cut may lose the latest writes, and then loses them in order.
  database.pragma("synchronous = NORMAL");
  database.pragma("cache_size = -4000");
  database.pragma("journal_size_limit = 8000000");
  database.exec(SCHEMA);
  database.pragma("busy_timeout = 0");
  const reach = database.prepare<[], Head>("SELECT position, hash FROM reach");
  const snapshot = database.prepare<[], Stored<Buffer>>("SELECT body, sum FROM snapshot");
  const row = database.prepare<[string, Key, number], Stored<string>>(
    "SELECT body, sum FROM rows WHERE name = ? AND key = ? AND final_at <= ?",
  );
  const run = database.prepare<[string, string, number], Stored<string>>(
    "SELECT body, sum FROM runs WHERE name = ? AND key = ? AND last > ? ORDER BY last LIMIT 1",
  );
  const extend = database.prepare(
    "INSERT INTO reach VALUES (1, ?, ?) ON CONFLICT DO UPDATE SET position = excluded.position, hash = excluded.hash WHERE excluded.position > position",
  );
  const putRow = database.prepare(
    "INSERT INTO rows VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET final_at = min(final_at, excluded.final_at)",
  );
  const putRun = database.prepare("INSERT OR IGNORE INTO runs VALUES (?, ?, ?, ?, ?)");
  const putSnapshot = database.prepare("INSERT OR REPLACE INTO snapshot VALUES (1, ?, ?, ?)");

  return {
    /** The newest event that anything in the file rests on. */
    reach: () => reach.get(),
    snapshot: () => checked("", snapshot.get()),
    /** A row that another process wrote from further on in the log does not exist yet at `position`. */
    row: (name: string, key: Key, position: number) => checked(key, row.get(name, key, position)),
    /** The first stretch of a series that goes past `after`. */
    run: (name: string, key: string, after: number) => checked(key, run.get(name, key, after)),
    writing: database.transaction((tip: Head, write: () => void) => {
      extend.run(tip.position, tip.hash);
      write();
    }).immediate,
    putRow: (name: string, key: Key, position: number, body: string) =>
      void putRow.run(name, key, position, body, sumOf(key, body)),
    putRun: (name: string, key: string, last: number, body: string) =>
      void putRun.run(name, key, last, body, sumOf(key, body)),
    putSnapshot: (position: number, body: Buffer) => void putSnapshot.run(position, body, sumOf("", body)),
    close: () => void database.close(),
  };
}

export type CacheFile = ReturnType<typeof statementsOn>;

export function openCacheFile(path: string): CacheFile {
  const database = new Database(path, { timeout: 1000 });
  try {
    return statementsOn(database);
  } catch (error) {
    database.close();
    throw error;
  }
}
