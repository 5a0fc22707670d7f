// Why one use is allowed or denied, link by link.
import { useEffect, useRef } from "preact/hooks";
import { Holder, Loaded, Moment, Time } from "../parts.js";
import { useQuery } from "../query.js";
import { useScene } from "../scene.js";
import { printable, sentence } from "../wording.js";
import { about } from "./budgets.js";

export function Explanation({ holder, resource, operation }: { holder: string; resource: string; operation: string }) {
  const { api, place, at, version, adjust, named } = useScene();
  const { path, attributes } = place;
  const query = useQuery(JSON.stringify([holder, resource, operation, path, attributes]), version("access"), async () =>
    api.ask("audit.explain", {
      ...about(holder),
      resource,
      operation,
      path: path || undefined,
      attributes: attributes ? JSON.parse(attributes) : undefined,
      at,
    }),
  );
  const section = useRef<HTMLElement>(null);
  useEffect(() => {
    section.current?.scrollIntoView({ block: "nearest" });
  }, [resource, operation, query.data === undefined]);
  const field = (name: "path" | "attributes", label: string) => (
    <input
      aria-label={label}
      placeholder={label}
      defaultValue={place[name] ?? ""}
      key={`${name} ${resource} ${operation}`}
      onChange={({ currentTarget }) => adjust({ [name]: currentTarget.value })}
    />
  );
  return (
    <section class="card" aria-label="Explanation" ref={section}>
      <header>
        <h4>{printable(`${operation} on ${resource}`)}</h4>
        {query.data && (
          <span class={`status ${query.data.allowed ? "active" : "revoked"}`}>
            {query.data.allowed ? "allowed" : query.data.reason === "condition_failed" ? "condition not met" : "denied"}
          </span>
        )}
        <button
          type="button"
          class="push bare"
          aria-label="Close the explanation"
          onClick={() => adjust({ resource: undefined, operation: undefined })}
        >
          ×
        </button>
      </header>
      <Loaded query={query}>
        {({ explanation = [], resolved_path }) => (
          <ol class="chain">
            {explanation.map(({ kind, subject, holds, summary, event, remedy }, index) => (
              <li key={index} class={holds ? "active" : "revoked"}>
                <span class="verdict" role="img" aria-label={holds ? "holds" : "fails"}>
                  {holds ? "✓" : "✕"}
                </span>
                <strong>{printable(subject ? named(subject) : kind)}</strong>{" "}
                {event && (
                  <span class="quiet small">
                    <Moment position={event.position} /> by <Holder id={event.actor} />, <Time of={event.at} />
                  </span>
                )}
                <p>
                  {printable(
                    sentence(summary.startsWith(`${subject} `) ? `it${summary.slice(subject?.length)}` : summary),
                  )}
                </p>
                {remedy && <p class="tone">{printable(sentence(remedy))}</p>}
                {resolved_path && path && index === explanation.length - 1 && (
                  <p class="quiet small">The path resolves to {printable(resolved_path)}</p>
                )}
              </li>
            ))}
          </ol>
        )}
      </Loaded>
      <div class="bar">
        {field("path", "Try a path")}
        {field("attributes", "Try attributes, as JSON")}
      </div>
    </section>
  );
}
