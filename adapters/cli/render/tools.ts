import type { Result } from "../../client/client.js";
import { renderJob } from "./jobs.js";
import { table } from "./layout.js";

const firstSentence = (text = ""): string | undefined => text.trim().split(/(?<=\.) |\n/, 1)[0] || undefined;

export const renderTools = ({ items }: Result<"tool.list">): string[] =>
  table(
    ["RESOURCE", "TOOL", "DESCRIPTION"],
    items.map(({ resource, tool, definition, problem }) => [
      resource,
      tool,
      problem ? `(${problem})` : firstSentence(definition?.description),
    ]),
    "No tools.",
  );

export function renderToolResult({ result, job }: Result<"tool.call">): string[] {
  if (!result) return renderJob({ job });
  return (result.content as { type: string; text?: string }[]).flatMap(
    ({ type, text }) => text?.replace(/\n$/, "").split("\n") ?? `(${type}, which --json shows)`,
  );
}
