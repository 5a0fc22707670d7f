import * as E from "fp-ts/lib/Either.js";
import { pipe } from "fp-ts/lib/function.js";
import type { Event } from "../../domain/event.js";
import { limits } from "../../domain/limits.js";
import type { ScopeId } from "../../domain/name.js";
import { effectsOf } from "../../projections/effects.js";
import type { State } from "../../projections/state.js";
import { observes, seesScope } from "../../projections/visibility.js";
import type { Identity } from "../caller.js";
import { admit, identify } from "../caller.js";
import type { Ports } from "../ports.js";
import { Batch, engineTime } from "./batch.js";
import { type Call, carryOut } from "./execute.js";
import { failure, type Reply, success } from "./message.js";

/** What a command would do to access, as far as its caller may see. */
function preview(before: State, after: State, who: Identity, event: Event | undefined) {
  const { closes, changes } = event ? effectsOf(before, after, event) : { closes: [], changes: [] };
  const visible = ({ holder }: { holder: string }): boolean => {
    if (who.kind === "definition") return false;
    const scope = after.scopes.get(holder as ScopeId);
    return scope ? seesScope(before, who, scope) : observes(before, who);
  };
  const [closing, changing] = [closes.filter(visible), changes.filter(visible)];
  return {
    closes: closing.slice(0, limits.previewRows),
    changes: changing.slice(0, limits.previewRows),
    complete: Math.max(closing.length, changing.length) <= limits.previewRows,
  };
}

/** Decides a command on a batch that is then dropped. Nothing is recorded, a denial included, and no token is given. */
export function rehearse(state: State, ports: Ports, call: Call): Reply {
  const { request } = call;
  const batch = new Batch(state, engineTime(state, ports.clock));
  const outcome = pipe(
    identify(state, call.credential),
    E.tap((who) =>
      request.unlocksRecord
        ? admit(state, who, { name: `a dry run of ${request.name}`, callers: "observe" })
        : E.right(who),
    ),
    E.flatMap((who) =>
      pipe(
        carryOut(batch, ports, who, call),
        E.map((result) => ({
          ...result,
          token: request.mints?.token && null,
          position: state.tip.position,
          dry_run: preview(state, batch.state, who, batch.events[0]),
        })),
      ),
    ),
  );
  return E.match(failure, success)(outcome);
}
