import { type Command, Option } from "commander";
import { print, printJson } from "./output.js";

/** The forms in which a result can be printed, besides JSON. */
export interface Formats<Result> {
  render(result: Result): Iterable<string>;
  csv?(result: Result): Iterable<string>;
  mermaid?(result: Result): Iterable<string>;
}

export interface FormatOptions {
  readonly json?: boolean;
  readonly csv?: boolean;
  readonly mermaid?: boolean;
}

export function addFormatOptions(command: Command, offered: { csv?: unknown; mermaid?: unknown }): Command {
  if (offered.csv) command.addOption(new Option("--csv", "Print CSV that is safe to open in a spreadsheet"));
  if (offered.mermaid) command.addOption(new Option("--mermaid", "Print a Mermaid flowchart").conflicts("csv"));
  return command;
}

export function printResult<Result>(options: FormatOptions, formats: Formats<Result>, result: Result): Promise<void> {
  if (options.json) return printJson(result);
  return print(((options.csv && formats.csv) || (options.mermaid && formats.mermaid) || formats.render)(result));
}
