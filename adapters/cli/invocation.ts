// Commands that work when pasted into the shell that started this process.
import { basename, delimiter, dirname, relative, resolve } from "node:path";
import { shellWord } from "./flags.js";

/** npm runs scripts in the package's folder, and notes where the user was. */
const userDirectory = (): string => (process.env.npm_command && process.env.INIT_CWD) || process.cwd();

export function pathWord(path: string): string {
  const near = relative(userDirectory(), resolve(path));
  return shellWord(near.startsWith("..") ? resolve(path) : near);
}

function program(): string {
  const script = process.argv[1] as string;
  const onPath = process.env.PATH?.split(delimiter).includes(dirname(script)) && basename(script) === "ambit";
  if (!onPath) return `node ${pathWord(script)}`;
  return script.includes("node_modules") ? "npx ambit" : "ambit";
}

export function invocation(config?: string): string {
  if (config === undefined || pathWord(config) === "ambit.yaml") return program();
  return `${program()} --config ${pathWord(config)}`;
}
