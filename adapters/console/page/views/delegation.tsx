// The tree, beside whichever holder is chosen in it.
import { useMemo } from "preact/hooks";
import { Loaded, Notice, Search } from "../parts.js";
import { useLandmarks, useScene, useScopes } from "../scene.js";
import { amount, counted } from "../wording.js";
import { forestOf } from "./forest.js";
import { HolderDetail } from "./holder.js";
import { Tree } from "./tree.js";

const STATUSES = ["active", "revoked", "invalidated", "expired"];

export function Delegation() {
  const { mirror, place, at, adjust } = useScene();
  const [scopes, landmarks] = [useScopes(), useLandmarks()];
  const forest = useMemo(
    () => scopes.data && forestOf(scopes.data.values(), landmarks, mirror.observes),
    [scopes.data, landmarks, mirror.observes],
  );
  const tally = useMemo(
    () => Map.groupBy(scopes.data?.values() ?? [], ({ status }) => status as string),
    [scopes.data],
  );
  const node = forest?.get(place.holder ?? "");
  const later = at !== undefined && mirror.scopes.has(place.holder ?? "");
  return (
    <div class="split">
      <div class="pane">
        <div class="toolbar">
          <Search label="Search names, ids and resources" />
          {STATUSES.filter((status) => tally.has(status) || status === place.only).map((status) => (
            <button
              type="button"
              key={status}
              aria-pressed={place.only === status}
              onClick={() => adjust({ only: place.only === status ? undefined : status })}
            >
              <strong class={`tone ${status}`}>{amount(tally.get(status)?.length ?? 0)}</strong> {status}
            </button>
          ))}
          <span class="quiet push">{scopes.data && counted(scopes.data.size, "scope")}</span>
        </div>
        <Loaded query={{ ...scopes, data: forest }}>{(shown) => <Tree forest={shown} />}</Loaded>
      </div>
      <aside class="detail" aria-label="Details">
        {node ? (
          <HolderDetail key={node.id} node={node} />
        ) : !forest ? null : place.holder ? (
          <Notice title={later ? "Not issued yet" : "Not found"}>
            {later ? "This scope came after the moment that is shown." : "There is no such holder that you may see."}
          </Notice>
        ) : scopes.data?.size === 0 ? (
          <Notice title="No scopes yet">
            Issue one with <code>ambit scope create</code>, and it appears here.
          </Notice>
        ) : (
          <Notice title="Choose a scope or a principal">See what it was issued, what it may do, and why.</Notice>
        )}
      </aside>
    </div>
  );
}
