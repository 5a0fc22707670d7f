// Verification runs here and not on a server, so that it need not trust one.
import { readFileSync } from "node:fs";
import * as E from "fp-ts/lib/Either.js";
import { LogDamage } from "../../../domain/chain.js";
import { decode } from "../../../domain/fault.js";
import { START } from "../../../domain/name.js";
import { messageOf } from "../../../domain/refusal.js";
import { Checkpoint } from "../../../replay/checkpoint.js";
import { type Anchor, type Verification, Verifier, verifyLog } from "../../../replay/verifier.js";
import { readExport } from "../../export-file.js";
import { withLog } from "../log-reader.js";
import { print, printJson, usageError } from "../output.js";
import { byteProgress } from "../progress.js";
import { csvLines } from "../render/csv.js";
import { counted } from "../render/layout.js";
import type { GlobalOptions } from "../session.js";

interface VerifyOptions extends GlobalOptions {
  readonly checkpoint?: string;
  readonly publicKey?: string;
  readonly csv?: boolean;
}

function readCheckpoint(path: string): Checkpoint {
  let cause: string;
  try {
    const decoded = decode(Checkpoint, JSON.parse(new TextDecoder().decode(readFileSync(path))));
    if (E.isRight(decoded)) return decoded.right;
    cause = decoded.left.message;
  } catch (error) {
    cause = messageOf(error);
  }
  throw usageError(`${path} is not a checkpoint: ${cause}`);
}

function lines({ verified, hash, problem }: Verification, { checkpoint, public_key }: Anchor): string[] {
  if (problem)
    return [
      `Verification FAILED at position ${problem.position}${problem.line ? `, line ${problem.line}` : ""}: ${problem.message}`,
    ];
  const anchoring = checkpoint
    ? `It holds the checkpoint at position ${checkpoint.position}, signed by ${public_key ? "the given key" : checkpoint.public_key}.`
    : "Without --checkpoint, this cannot show that no later event was cut off.";
  return [
    `Verified ${counted(verified, "event")}: the chain is whole, and each was authorized at its time.`,
    `The last hash is ${hash}.`,
    anchoring,
  ];
}

export async function run(options: VerifyOptions, path = options.export): Promise<void> {
  if (options.publicKey !== undefined && options.checkpoint === undefined)
    throw usageError("--public-key needs --checkpoint");
  const anchor = {
    checkpoint: options.checkpoint === undefined ? undefined : readCheckpoint(options.checkpoint),
    public_key: options.publicKey,
  };
  const result = await (path === undefined
    ? withLog(options, "verify", ({ log }) => verifyLog(log, anchor))
    : new Verifier(anchor).run((take) => readExport(path, take, byteProgress())));
  if (result.valid && result.verified === START)
    throw new LogDamage(1, "there are no events to verify", "is this the right workspace?");
  if (!result.valid) process.exitCode = 1;
  if (options.json) return printJson(result);
  const { problem, ...rest } = result;
  const row = { ...rest, position: problem?.position, line: problem?.line, problem: problem?.message };
  await print(
    options.csv ? csvLines(["valid", "verified", "hash", "position", "line", "problem"], [row]) : lines(result, anchor),
  );
}
