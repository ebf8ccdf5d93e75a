import type { Node } from "web-tree-sitter";
import { parseOrUndefined } from "../encoding/json.ts";
import type { Expression } from "./block.ts";
import { partsOf } from "./grammar.ts";
import { pathsIn, piecesOf } from "./paths.ts";

const UNMASKING = /^nonsensitive\((?:base64decode\()?var\.([\w-]+),?\)/;

function all(values: unknown[]): unknown[] | undefined {
  return values.includes(undefined) ? undefined : values;
}

function entryOf(element: Node): [string, unknown] | undefined {
  const [key, value] = partsOf(element);
  const name =
    key && (partsOf(key)[0]?.type === "variable_expr" && partsOf(key).length === 1 ? key.text : literalOf(key));
  const held = value && literalOf(value);
  return name === undefined || held === undefined ? undefined : [String(name), held];
}

/** The value of an expression that is written out in full, or undefined. */
export function literalOf(node: Node): unknown {
  const parts = partsOf(node);
  switch (node.type) {
    case "string_lit":
      return parseOrUndefined(node.text.replace(/([$%])\1\{/g, "$1{").replaceAll("\t", "\\t"));
    case "numeric_lit":
    case "unary_operation":
      return parseOrUndefined(node.text.replace(/^(-?)\s*0+(?=\d)/, "$1"));
    case "bool_lit":
    case "null_lit":
      return JSON.parse(node.text);
    case "tuple":
      return all(parts.map(literalOf));
    case "object": {
      const entries = parts.map(entryOf).filter((entry) => entry !== undefined);
      return entries.length === parts.length ? Object.fromEntries(entries) : undefined;
    }
    case "expression":
    case "literal_value":
    case "collection_value":
    case "operation":
      return parts[0] && parts.length === 1 ? literalOf(parts[0]) : undefined;
    default:
      return undefined;
  }
}

function referenceAt(root: Node): string[] {
  if (root.text !== "var" && root.text !== "local") return [];
  const step = root.nextNamedSibling;
  return step?.type === "get_attr" ? [`${root.text}.${partsOf(step)[0]?.text}`] : [];
}

export function describeExpression(node: Node): Expression {
  const value = literalOf(node);
  return {
    literal: value === undefined ? undefined : { value },
    references: node.descendantsOfType("variable_expr").flatMap(referenceAt),
    unmasked: node
      .descendantsOfType("function_call")
      .flatMap(({ text }) => UNMASKING.exec(text.replace(/\s/g, ""))?.[1] ?? []),
    pieces: piecesOf(node),
    paths: pathsIn(node),
  };
}
