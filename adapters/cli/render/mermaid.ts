import type { Branch } from "./layout.js";

/** Anything but plain words becomes an entity, so that a name cannot end its label or add markup. */
const label = (text: string): string =>
  text.replace(/[^\p{L}\p{N} .,:/_-]/gu, (character) => `#${character.codePointAt(0)};`);

export function* flowchart<Node extends Branch>(
  nodes: readonly Node[],
  lines: (node: Node) => string[],
): Generator<string> {
  const names = new Map(nodes.map((node, index) => [node.id, `n${index}`]));
  yield "flowchart TD";
  for (const node of nodes) {
    yield `  ${names.get(node.id)}["${lines(node).map(label).join("<br>")}"]`;
    const parent = node.parent === null ? undefined : names.get(node.parent);
    if (parent) yield `  ${parent} --> ${names.get(node.id)}`;
  }
}
