// Reads YAML strictly, and finds the line that a fault belongs to.
import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from "yaml";
import { messageOf } from "../domain/refusal.js";
import { quote } from "../domain/suggestion.js";

export interface Located {
  readonly line: number;
  readonly message: string;
}

export interface Yaml {
  /** Undefined if the text could not be parsed. */
  readonly value: unknown;
  readonly faults: readonly Located[];
  /** The line of the deepest part of `path` that the text has. */
  lineOf(path: readonly string[]): number;
}

const keyText = (key: unknown): string => String(isScalar(key) ? key.value : key);

export function parseYaml(text: string): Yaml {
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0) => Math.max(1, lineCounter.linePos(offset).line);
  const lineOfNode = (node: unknown) => lineAt(isNode(node) ? node.range?.[0] : 0);
  const broken = (faults: Located[]): Yaml => ({ value: undefined, faults, lineOf: () => 1 });

  // The core schema keeps `on` and `no` as text, even under a %YAML 1.1 directive. Repeated keys are found below,
  // because the parser's own search is quadratic and does not name the key.
  const options = {
    lineCounter,
    schema: "core",
    resolveKnownTags: false,
    stringKeys: true,
    uniqueKeys: false,
  } as const;
  const [document, second] = parseAllDocuments(text, { ...options, merge: false, prettyErrors: false });
  if (!document) return broken([{ line: 1, message: "the file is empty" }]);
  const errors = [...document.errors, ...document.warnings];
  if (errors.length > 0) return broken(errors.map(({ pos, message }) => ({ line: lineAt(pos[0]), message })));

  const faults: Located[] = [];
  if (second) faults.push({ line: lineAt(second.range[0]), message: "a second YAML document starts here" });
  visit(document, {
    Map(_, map) {
      const seen = new Set<string>();
      for (const { key } of map.items) {
        if (seen.has(keyText(key)))
          faults.push({ line: lineOfNode(key), message: `the key ${quote(keyText(key))} is repeated` });
        seen.add(keyText(key));
      }
    },
  });

  function lineOf(path: readonly string[]): number {
    let [node, line]: [unknown, number] = [document?.contents, lineOfNode(document?.contents)];
    for (const step of path) {
      const parent: unknown = isAlias(node) && document ? node.resolve(document) : node;
      const pair = isMap(parent) ? parent.items.findLast((item) => keyText(item.key) === step) : undefined;
      node = isSeq(parent) ? parent.items[Number(step)] : pair?.value;
      if (!pair && !node) break;
      line = lineOfNode(pair?.key ?? node);
    }
    return line;
  }

  try {
    return { value: document.toJS(), faults, lineOf };
  } catch (error) {
    return broken([{ line: 1, message: messageOf(error) }]);
  }
}
