import * as E from "fp-ts/lib/Either.js";
import { query } from "../../commands/request.js";
import { described } from "../../domain/codec.js";
import { instantAt } from "../../domain/instant.js";
import { refuse } from "../../domain/refusal.js";
import { Checkpoint, checkpointFields, PublicKey, signCheckpoint } from "../checkpoint.js";
import { verificationFields, verifyLog } from "../verifier.js";

export const verify = query({
  name: "audit.verify",
  description: "Recompute the hash chain, and decide every event again against the state before it",
  callers: "observe",
  optional: {
    checkpoint: described(Checkpoint, "A checkpoint that the log must still hold"),
    public_key: described(PublicKey, "The key that must have signed it"),
  },
  result: verificationFields,
  example: {},
  answer: async (state, { args }, { log }) =>
    args.public_key !== undefined && !args.checkpoint
      ? refuse("invalid_request", "public_key needs a checkpoint to check", { field: "public_key" })
      : E.right(await verifyLog(log, args, state.tip.position)),
});

export const checkpoint = query({
  name: "audit.checkpoint",
  description: "Sign the log's position and hash, to keep somewhere else",
  callers: "observe",
  result: checkpointFields,
  example: {},
  answer({ tip: { position, hash }, policy: { source } }, _asked, { signingKey, clock }) {
    if (!source) return refuse("invalid_request", "the log has no events to sign");
    return E.right(
      signCheckpoint({ workspace: source.workspace, position, hash, signed_at: instantAt(clock()) }, signingKey()),
    );
  },
});
