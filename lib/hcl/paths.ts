import type { Node } from "web-tree-sitter";
import { parseOrUndefined } from "../encoding/json.ts";
import type { PathUse, TextPart } from "./block.ts";
import { partsOf } from "./grammar.ts";

const READERS = /^(templatefile|file(base64)?(md5|sha1|sha256|sha512)?)$/;
const TEMPLATES = ["string_lit", "quoted_template", "heredoc_template"];
const UNKNOWN: TextPart = {};

function callOf(node: Node): [name: string, args: Node[]] {
  const [name, args] = node.type === "function_call" ? partsOf(node) : [];
  return [name?.text ?? "", partsOf(args)];
}

/** The grammar leaves blanks out of a literal, so the text is cut from between the other parts. */
function templatePieces(node: Node): TextPart[] {
  const { text, startIndex } = node;
  const heredoc = node.type === "heredoc_template";
  const between = (from: number, to: number): string => {
    const raw = text.slice(from, to).replace(/([$%])\1\{/g, "$1{");
    return heredoc ? raw : String(parseOrUndefined(`"${raw}"`) ?? raw);
  };
  const pieces: TextPart[] = [];
  let from = heredoc ? text.indexOf("\n") + 1 : 1;
  for (const part of partsOf(node).filter(({ type }) => /^template_(interpolation|directive)$/.test(type))) {
    const inner = part.type === "template_interpolation" && partsOf(part).find(({ type }) => type === "expression");
    pieces.push(between(from, part.startIndex - startIndex), ...(inner ? piecesOf(inner) : [UNKNOWN]));
    from = part.endIndex - startIndex;
  }
  return [...pieces, between(from, heredoc ? text.lastIndexOf("\n") : -1)].filter((piece) => piece !== "");
}

function callPieces(node: Node): TextPart[] {
  const [name, [first, ...rest]] = callOf(node);
  const head = first ? piecesOf(first) : [UNKNOWN];
  if (name === "abspath") return head;
  const [text = ""] = head;
  if (typeof text !== "string" || head.length > 1) return [UNKNOWN];
  if (name === "format" && !/%[^sv]/.test(text))
    return text
      .split(/%[sv]/)
      .flatMap((literal, index) => [literal, ...(rest[index] ? piecesOf(rest[index]) : [])])
      .filter((piece) => piece !== "");
  const list = partsOf(partsOf(rest[0])[0])[0];
  if (name !== "join" || list?.type !== "tuple") return [UNKNOWN];
  return partsOf(list).flatMap((item, index) => [...(index > 0 ? [text] : []), ...piecesOf(item)]);
}

/** The text that an expression evaluates to, as far as that is known without evaluating it. */
export function piecesOf(node: Node): TextPart[] {
  if (TEMPLATES.includes(node.type)) return templatePieces(node);
  if (node.type === "function_call") return callPieces(node);
  if (/^(path|local)\.[\w-]+$/.test(node.text)) return [{ reference: node.text }];
  const [only, ...more] = partsOf(node);
  const wraps = ["expression", "literal_value", "template_expr"].includes(node.type);
  return wraps && only && more.length === 0 ? piecesOf(only) : [UNKNOWN];
}

/** The runtimes drop the errors of a branch that is not taken, and of what `try` and `can` evaluate. */
const mayBeSkipped = (node: Node): boolean =>
  ["conditional", "for_expr", "template_directive"].includes(node.type) || /^(try|can)$/.test(callOf(node)[0]);

/** Every place where an expression names a file. */
export function pathsIn(top: Node): PathUse[] {
  const uses: PathUse[] = [];
  // An array's iterator also visits what is added on the way.
  const pending = /file|path\.|local\./.test(top.text) ? [{ node: top, optional: false, inPath: false }] : [];
  for (const { node, optional, inPath } of pending) {
    const [name, [first, second]] = callOf(node);
    const add = (kind: PathUse["kind"], pieces: TextPart[]): void =>
      void uses.push({ kind, pieces, row: node.startPosition.row - top.startPosition.row });
    const before = uses.length;
    if (first && READERS.test(name)) add(optional ? "optional" : "required", piecesOf(first));
    else if (first && name === "fileexists") add("optional", piecesOf(first));
    else if (first && second && name === "fileset") add("pattern", [...piecesOf(first), "/", ...piecesOf(second)]);
    else if (!inPath && (TEMPLATES.includes(node.type) || name === "format" || name === "join"))
      add("mention", piecesOf(node));
    for (const part of partsOf(node))
      pending.push({ node: part, optional: optional || mayBeSkipped(node), inPath: inPath || uses.length > before });
  }
  return uses;
}
