import assert from "node:assert/strict";
import { openLogToRead } from "../../dist/adapters/stores/open.js";
import { readWorkspaceFile } from "../../dist/adapters/workspace-file.js";
import { jobReply, scopeReply } from "../../dist/commands/replies.js";
import { orThrow } from "../../dist/domain/refusal.js";
import { jobsOf } from "../../dist/projections/jobs.js";
import { ALL } from "../../dist/projections/keys.js";
import { permissionsOf } from "../../dist/projections/permission-rows.js";
import { holderOf } from "../../dist/projections/permissions.js";
import { subtree } from "../../dist/projections/scopes.js";
import { Replayer } from "../../dist/replay/history.js";

const snapshotOf = (state) => ({
  position: state.tip.position,
  scopes: Array.from(subtree(state, ALL), (scope) => ({
    scope: scopeReply(state, scope),
    resources: permissionsOf(state, holderOf(scope)),
  })),
  jobs: Array.from(jobsOf(state, null), jobReply),
});

/** Replays a workspace's log up to each snapshot, and asserts that it gives what was answered live then. */
export async function assertReplays({ file, snapshots }) {
  const log = await openLogToRead(orThrow(readWorkspaceFile(file)), "sqlite");
  const history = new Replayer(log, Date.now);
  try {
    for (const live of snapshots) {
      const state = await history.stateAt(await history.resolve(live.position));
      assert.deepEqual(JSON.parse(JSON.stringify(snapshotOf(state))), live);
    }
  } finally {
    await log.close();
  }
}
