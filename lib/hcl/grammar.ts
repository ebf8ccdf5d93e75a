import { readFileSync } from "node:fs";
import grammar from "@tree-sitter-grammars/tree-sitter-hcl/tree-sitter-hcl.wasm" with { type: "file" };
import { Language, type Node, Parser } from "web-tree-sitter";
import engine from "web-tree-sitter/web-tree-sitter.wasm" with { type: "file" };

await Parser.init({ wasmBinary: readFileSync(engine) });
const parser = new Parser().setLanguage(await Language.load(readFileSync(grammar)));

/** Valid HCL that the grammar refuses, and a spelling with the same meaning on the same lines. */
const RESPELLINGS: [RegExp, string][] = [
  [/(?<![\w."-])(-?\d+)(?=[eE][+-]?\d+(?![\w"-]))/g, "$1.0"],
  [/\[[ \t]*\*[ \t]*\]/g, "[*]"],
  // It does not end an object's element at the end of the line, and so reads the next key as a call or a subtraction.
  [/(=[^\n]*[\w")\]}])(?=[ \t]*\r?\n(?:\s*(?:#|\/\/).*\n)*\s*(?:\(.*\)|-\d+)[ \t]*=[^=>])/g, "$1,"],
];

function rootOf(text: string): Node {
  const tree = parser.parse(text);
  if (!tree) throw new Error("the HCL parser gave no result");
  return tree.rootNode;
}

/** The tree of a text in the native syntax. It may hold errors. */
export function parseTree(text: string): Node {
  const root = rootOf(text);
  if (!root.hasError) return root;
  return rootOf(RESPELLINGS.reduce((rest, [pattern, spelling]) => rest.replace(pattern, spelling), text));
}

/** A node's parts, without comments and punctuation. */
export function partsOf(node: Node | null | undefined): Node[] {
  return (node?.namedChildren ?? []).filter(({ type }) => !/^comment$|_(start|end)$/.test(type));
}

export function parseExpression(source: string): Node | undefined {
  const root = parseTree(`a = ${source}\n`);
  const [attribute, ...more] = partsOf(partsOf(root)[0]);
  return root.hasError || more.length > 0 ? undefined : partsOf(attribute)[1];
}
