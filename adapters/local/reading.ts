import { constants } from "node:fs";
import { type FileHandle, open } from "node:fs/promises";
import type { Place } from "../../commands/targets.js";
import type { Entry } from "./entries.js";
import { refusalAt } from "./refusals.js";

/** A link put in the file's place since it was resolved is not followed, and a pipe does not block. */
export async function openFile(place: Place, path: string): Promise<[FileHandle, Entry]> {
  const handle = await open(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK);
  const entry = await handle.stat({ bigint: true });
  if (entry.isFile()) return [handle, entry];
  await handle.close();
  throw refusalAt(place, "invalid_request", entry.isDirectory() ? "is a directory" : "is not a regular file");
}
