import type { Result } from "../../client/client.js";
import { counted, names, table } from "./layout.js";

const CHANGES = { added: "added", removed: "removed", identity: "has a new identity", policy: "has a new policy" };

export function* renderApplied({ changed, resources, settings, closed, invalidated }: Result<"config.apply">) {
  yield changed ? "Applied." : "The log already holds this configuration. Nothing changed.";
  for (const { resource, change, options } of resources) {
    yield `  ${resource} ${CHANGES[change]}${options.length > 0 ? `: ${names(options)} changed` : ""}`;
  }
  for (const setting of settings) yield `  ${setting} changed`;
  if (closed > 0) yield `Invalidated ${counted(closed, "scope")}, for good:`;
  for (const id of invalidated) yield `  ${id}`;
}

export const renderResources = ({ items }: Result<"resource.list">): string[] =>
  table(
    ["RESOURCE", "PROVIDER", "DELEGATE", "USE"],
    items.map((item) => [item.name, item.provider, names(item.delegation), names(item.operations)]),
    "No resources.",
  );
