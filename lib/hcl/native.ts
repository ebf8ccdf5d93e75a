import type { Node } from "web-tree-sitter";
import { type Body, HclSyntaxError, type SourceLocation } from "./block.ts";
import { describeExpression, literalOf } from "./expression.ts";
import { parseTree, partsOf } from "./grammar.ts";

const placeOf = (file: string, node: Node): SourceLocation => ({ file, line: node.startPosition.row + 1 });

function firstError(node: Node): Node {
  const inner = node.children.find((child) => child.hasError || child.isMissing);
  return inner ? firstError(inner) : node;
}

function bodyOf(file: string, parent: Node): Body {
  const body: Body = { attributes: new Map(), blocks: [] };
  for (const node of partsOf(partsOf(parent).find(({ type }) => type === "body"))) {
    const [head, ...rest] = partsOf(node);
    const [name, place] = [head?.text ?? "", placeOf(file, node)];
    if (node.type === "block") {
      const labels = rest.filter(({ type }) => type !== "body").map((label) => String(literalOf(label) ?? label.text));
      body.blocks.push({ type: name, labels, place, ...bodyOf(file, node) });
    } else if (body.attributes.has(name)) throw new HclSyntaxError(place, `The argument ${name} is set twice.`);
    else if (rest[0]) body.attributes.set(name, { ...describeExpression(rest[0]), place, source: rest[0].text });
  }
  return body;
}

/** Reads a file in HCL's native syntax. Both runtimes take a byte order mark and CRLF there, and NUL in a text, but no lone CR. */
export function readNative(file: string, content: string): Body {
  const text = content
    .replace(/^\ufeff/, "")
    .replaceAll("\r\n", "\n")
    .replaceAll("\0", "\ufffd");
  if (text.includes("\r") && !text.trimEnd().includes("\n"))
    throw new HclSyntaxError({ file, line: 1 }, "Its lines end with CR alone. Save it with LF or CRLF.");
  const root = parseTree(text);
  if (root.hasError || partsOf(root)[0]?.type === "object")
    throw new HclSyntaxError(placeOf(file, firstError(root)), "This is not valid HCL.");
  return bodyOf(file, root);
}
