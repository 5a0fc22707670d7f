import { printable } from "../wording.js";

export const JsonText = ({ of }: { of: unknown }) => (
  <pre>{JSON.stringify(of, null, 2).split("\n").map(printable).join("\n")}</pre>
);
