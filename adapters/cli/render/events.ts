import type { Event } from "../../../domain/event.js";
import type { Wire } from "../../client/client.js";
import { usesLine } from "./jobs.js";
import { counted, names } from "./layout.js";
import { grantLine, scopeTitle } from "./scopes.js";

/** How the reader knows a scope: by its name where that is at hand. */
export type Naming = (id: string) => string;

function summary(event: Wire<Event>, named: Naming): string {
  switch (event.type) {
    case "ConfigApplied":
      return `resources ${names(event.data.resources.map((resource) => resource.name))}`;
    case "OperatorTokenIssued":
      return `for ${event.data.operator}`;
    case "ScopeIssued":
      return `${scopeTitle(event.data)}: ${event.data.grants.map(grantLine).join(" | ")}`;
    case "ScopeRevoked":
      return `${named(event.data.id)}${event.data.reason === undefined ? "" : `: ${event.data.reason}`}`;
    case "ScopeExpired":
      return named(event.data.id);
    case "JobAdmitted":
      return `${event.data.id}: ${usesLine(event.data.uses)}`;
    case "JobSettled":
      return `${event.data.id} ${event.data.status}`;
    case "JobCancelRequested":
    case "JobLost":
      return event.data.id;
    case "RequestDenied":
      return `${event.data.request}: ${event.data.message}`;
    case "DenialsCounted":
      return counted(event.data.count, "more denial");
    case "IdempotencyKeyUsed":
      return `${event.data.key} for ${event.data.request}`;
  }
}

/** One line of a timeline. The widths are fixed, so that a long log can be printed as it is read. */
export const eventLine = (event: Wire<Event>, named: Naming = (id) => id): string =>
  [
    String(event.position).padStart(4),
    event.at,
    event.type.padEnd(19),
    named(event.actor).padEnd(22),
    summary(event, named),
  ].join("  ");
