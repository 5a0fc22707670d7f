import type { RequestName, Result } from "../client/client.js";
import { renderApplied, renderResources } from "./render/config.js";
import { eventLine } from "./render/events.js";
import { renderJob, renderJobs } from "./render/jobs.js";
import { grantLine, renderAccess, renderRevocation, renderScope, renderScopeTree } from "./render/scopes.js";
import type { Presentation } from "./verb.js";

const positional = ["id"];

export const presentations: { readonly [Name in RequestName]: Presentation<Result<Name>> } = {
  "scope.create": { render: renderScope },
  "scope.list": { render: ({ items }) => renderScopeTree(items, (scope) => scope.grants.map(grantLine)) },
  "scope.inspect": { positional, render: renderScope },
  "scope.revoke": { positional, render: renderRevocation },
  "access.inspect": { render: renderAccess },
  "resource.list": { render: renderResources },
  check: {
    positional: ["resource", "operation", "path"],
    render: ({ allowed, reason, resolved_path }) => [
      allowed ? `allowed${resolved_path ? `, at ${resolved_path}` : ""}` : `denied: ${reason}`,
    ],
    denied: ({ allowed }) => !allowed,
  },
  "job.admit": { render: renderJob },
  "job.settle": { positional: ["id", "status"], render: renderJob },
  "job.cancel": { positional, render: renderJob },
  "job.inspect": { positional, render: renderJob },
  "job.list": { render: renderJobs },
  "config.apply": { render: renderApplied },
  "event.list": { render: ({ items }) => (items.length > 0 ? items.map((event) => eventLine(event)) : ["No events."]) },
  "operator.issue": {
    positional: ["name"],
    render: ({ operator }) => [`Issued a token for ${operator}. Any earlier one no longer works.`],
  },
};

export const groupDescriptions: Readonly<Record<string, string>> = {
  scope: "Issue, list, inspect and revoke scopes",
  access: "Show effective permissions",
  resource: "List resources",
  job: "Admit, settle, cancel and list jobs",
  config: "Validate and apply the workspace file",
  event: "List the log's events",
  operator: "Issue operators' tokens",
};
