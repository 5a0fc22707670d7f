// Concurrent issue, revoke, admit and check, with each call's start and end on one logical clock.
import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { READ, use } from "../support/workspace.js";

const ROUTES = 4;
const READING = { resource: "inputs", operation: READ };

export function startLoad(clientOn, operator, seed) {
  const dice = fc.sample(fc.noBias(fc.nat(999)), { seed, numRuns: 10_007 });
  let [rolls, clock, keys, running] = [0, 0, 0, true];
  const roll = (sides) => dice[rolls++ % dice.length] % sides;
  const [history, live, recent] = [[], [], []];

  async function call(kind, route, scope, key, send) {
    const op = { kind, route, scope: scope?.id, key, began: ++clock, at: performance.now() };
    try {
      op.reply = await send(clientOn(route, kind === "admit" || kind === "check" ? scope.token : operator));
    } catch (error) {
      op.refusal = error.code ?? error.message;
    }
    history.push(Object.assign(op, { ended: ++clock, milliseconds: performance.now() - op.at }));
    if (op.refusal === "unavailable") await sleep(50);
    return op;
  }

  /** A command whose outcome is unknown is sent again with its key, to any node, as a careful client would. */
  async function command(kind, route, scope, send) {
    const key = `key-${++keys}`;
    const attempt = (through) => call(kind, through, scope, key, (client) => send(client, key));
    let op = await attempt(route);
    while (op.refusal === "unavailable" && running) op = await attempt(roll(ROUTES));
    return op.reply;
  }

  const check = (route, scope) => call("check", route, scope, undefined, (client) => client.check(READING));

  async function write(route) {
    const choice = live.length < 8 ? 0 : roll(3);
    if (choice === 0) {
      const reply = await command("issue", route, undefined, (client, key) =>
        client.scope.create({ grants: [use("inputs", [READ])], name: key, idempotency_key: key }),
      );
      if (reply?.token) live.push({ id: reply.scope.id, token: reply.token });
    } else if (choice === 1) {
      const [scope] = live.splice(roll(live.length), 1);
      recent.unshift(scope);
      recent.length = Math.min(recent.length, 6);
      await command("revoke", route, scope, (client, key) =>
        client.scope.revoke({ id: scope.id, idempotency_key: key }),
      );
      // A node that is paused gets this check while its state is stale, and answers when it wakes.
      for (let other = 0; other < 3; other++) lateChecks.push(check(other, scope));
    } else {
      await command("admit", route, any(), (client, key) =>
        client.job.admit({ uses: [{ ...READING, path: key }], idempotency_key: key }),
      );
    }
  }

  const any = () => (roll(2) === 0 ? recent[roll(6)] : undefined) ?? live[roll(live.length)];
  const read = (route) => (live.length === 0 ? sleep(10) : check(route, any()).then(() => sleep(5)));
  const lateChecks = [];
  const workers = Array.from({ length: ROUTES }, (_, route) =>
    [write, write, read].map(async (step) => {
      while (running) await step(route);
    }),
  ).flat();

  return {
    history,
    async stop() {
      running = false;
      await Promise.all(workers);
      await Promise.all(lateChecks);
    },
  };
}
