// What must hold of a history, whatever failed while it was made.
import assert from "node:assert/strict";

async function whole(list) {
  const items = [];
  for (let cursor; cursor !== null; ) {
    const page = await list({ limit: 1000, cursor });
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

function markOf({ type, data }) {
  if (type === "ScopeIssued") return `issue ${data.name}`;
  if (type === "ScopeRevoked") return `revoke ${data.id}`;
  return type === "JobAdmitted" ? `admit ${data.uses[0].path}` : undefined;
}

/** Asserts that no acknowledged command is lost or doubled, and that no allow began after its revocation's reply. */
export function judgeHistory(history, events) {
  const stored = new Map();
  for (const event of events.filter(markOf)) {
    assert.ok(!stored.has(markOf(event)), `${markOf(event)} is in the log twice`);
    stored.set(markOf(event), event);
  }
  const acknowledged = history.filter((op) => op.reply && op.kind !== "check");
  for (const { kind, key, scope, reply } of acknowledged) {
    const event = stored.get(`${kind} ${kind === "revoke" ? scope : key}`);
    assert.equal(event?.data.id, (reply.job ?? reply.scope).id, `${kind} ${key} was acknowledged, and is lost`);
  }
  const revokedAt = new Map(acknowledged.filter((op) => op.kind === "revoke").map((op) => [op.scope, op.ended]));
  const late = history.filter((op) => op.kind !== "revoke" && op.began > revokedAt.get(op.scope));
  // A retry may rightly give the stored result of an admission from before the revocation.
  const allowed = late.filter(({ reply }) => reply?.allowed || (reply?.job && !reply.replayed));
  assert.deepEqual(allowed, [], "allowed after the revocation was acknowledged");
  const strange = history.filter(({ refusal }) => ![undefined, "unavailable", "revoked"].includes(refusal));
  assert.deepEqual(strange.slice(0, 3), []);
  return { acknowledged, late: late.filter((op) => op.refusal === "revoked") };
}

export async function judge({ history, operators }) {
  const [first] = operators;
  const events = await whole(first.event.list);
  const states = await Promise.all(
    operators.map(({ scope, job }) => Promise.all([whole(scope.list), whole(job.list)])),
  );
  for (const state of states)
    assert.ok(JSON.stringify(state) === JSON.stringify(states[0]), "the nodes' states differ");
  const { valid, problem } = await first.audit.verify();
  assert.deepEqual({ valid, problem }, { valid: true, problem: null });
  return { events, ...judgeHistory(history, events) };
}
