// A history is a list of steps: commands, alone or at once, and what happens around the engine.

import fc from "fast-check";
import { activeHolders, among, index, pick, sometimes } from "./choices.js";
import { anyCommand, anyOf, callFor, scopeCommand, seconds } from "./commands.js";
import { maybeEdit } from "./configs.js";
import { enrol } from "./principal-commands.js";
import { PRINCIPAL_STEPS } from "./principal-steps.js";
import { glance } from "./questions.js";
import { permissionsOf } from "./reference/authority.js";
import { expiryOf, now } from "./reference/state.js";

const stepsWith = (command) => ({
  command: { weight: 70, choices: { command }, take: (run, step) => run.send(callFor(run, step.command)) },

  together: {
    weight: 10,
    choices: { commands: fc.array(command, { minLength: 2, maxLength: 5 }), twice: sometimes(25) },
    take(run, { commands, twice }) {
      const calls = commands.map((choices) => callFor(run, choices));
      return run.sendTogether(twice ? [...calls, calls[0]] : calls);
    },
  },

  /** Hands everything down a line of scopes, which other steps would rarely build. */
  descend: {
    weight: 2,
    choices: { index, depth: among(3, 3, 5, 5, 8, 33) },
    async take(run, { index, depth }) {
      let caller = pick(activeHolders(run.model), index);
      for (let level = 0; level < depth; level++) {
        const grants = permissionsOf(run.model, caller)
          .filter(({ delegation }) => delegation.length > 0)
          .map(({ resource, delegation }) => ({ resource, operations: delegation, delegation }));
        const reply = await run.send({ caller, name: "scope.create", args: { grants } });
        if (reply.refused) return;
        caller = run.model.scopes.at(-1);
      }
    },
  },

  forward: {
    weight: 5,
    choices: { seconds },
    take: (run, step) => run.setClock(run.model.clock + step.seconds * 1000),
  },

  backward: {
    weight: 4,
    choices: { seconds },
    take: (run, step) => run.setClock(run.model.clock - step.seconds * 1000),
  },

  toDeadline: {
    weight: 4,
    choices: { early: among(0, 0, 1) },
    take(run, { early }) {
      const { model } = run;
      const deadlines = [...activeHolders(model).map(expiryOf), ...model.jobs.map((job) => job.timeoutAt)];
      const next = Math.min(...deadlines.filter((time) => time > now(model)));
      if (next < Infinity) run.setClock(next - early);
    },
  },

  restart: {
    weight: 3,
    choices: { edit: maybeEdit(40) },
    take(run, { edit }) {
      if (edit) run.edit(edit);
      return run.restart();
    },
  },
});

const STEPS = { ...stepsWith(anyCommand), ...PRINCIPAL_STEPS };

function history(kinds, minLength) {
  // A question records the deadlines that have passed. Some steps go without, so that a command can meet one first.
  const step = anyOf(kinds, { glance: sometimes(25, index) });
  // Every attempt at shrinking plays a whole history, so their number is bounded.
  return fc.limitShrink(fc.noBias(fc.array(step, { minLength, maxLength: minLength + 80, size: "max" })), 300);
}

export const histories = {
  "scopes and jobs": { steps: history(stepsWith(scopeCommand), 0) },
  "principals and records": { steps: history(STEPS, 20), prepare: enrol },
};

export async function take(run, step) {
  await STEPS[step.kind].take(run, step);
  if (step.glance !== undefined) await glance(run, step.glance);
}
