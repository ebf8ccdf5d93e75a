import { getNodeValue, type Node, type ParseError, parseTree } from "jsonc-parser/lib/esm/main.js";
import { type Attribute, type Block, type Body, HclSyntaxError, type SourceLocation } from "./block.ts";
import { describeExpression } from "./expression.ts";
import { parseExpression } from "./grammar.ts";

/**
 * JSON does not tell a block from an argument. These are the blocks that rules look at, and their numbers of labels.
 */
const BLOCKS = new Map([
  [
    "",
    new Map(
      Object.entries({
        variable: 1,
        output: 1,
        resource: 2,
        data: 2,
        module: 1,
        provider: 1,
        locals: 0,
        terraform: 0,
        import: 0,
      }),
    ),
  ],
  ["terraform", new Map(Object.entries({ backend: 1, cloud: 0 }))],
]);
const COMMENT = "//";

type Locate = (node: Node) => SourceLocation;

function stringsIn(node: Node): string[] {
  return node.type === "string" ? [node.value] : (node.children ?? []).flatMap(stringsIn);
}

function attributeOf(node: Node, place: SourceLocation): Attribute {
  const templates = stringsIn(node).filter((text) => /[$%]\{/.test(text));
  const expressions = templates.flatMap((text) => {
    const heredoc = parseExpression(`<<CAPTF_END\n${text}\nCAPTF_END`);
    return heredoc ? [describeExpression(heredoc)] : [];
  });
  const value = getNodeValue(node);
  return {
    place,
    source: typeof value === "string" ? value : JSON.stringify(value),
    literal: templates.length === 0 ? { value } : undefined,
    references: expressions.flatMap(({ references }) => references),
    unmasked: expressions.flatMap(({ unmasked }) => unmasked),
    pieces: typeof value === "string" ? (expressions[0]?.pieces ?? [value]) : [{}],
    paths: expressions.flatMap(({ paths }) => paths).map((use) => ({ ...use, row: 0 })),
  };
}

/** HCL's JSON syntax allows a list of objects wherever it allows an object. A key may repeat. */
function objectsIn(node: Node, locate: Locate): Node[] {
  const objects = node.type === "array" ? (node.children ?? []) : node.type === "null" ? [] : [node];
  const stray = objects.find(({ type }) => type !== "object");
  if (stray) throw new HclSyntaxError(locate(stray), "A JSON object is needed here.");
  return objects;
}

function propertiesOf({ children = [] }: Node): [key: Node, value: Node][] {
  return children.flatMap(({ children: [key, value] = [] }): [Node, Node][] => (key && value ? [[key, value]] : []));
}

function blocksOf(head: Omit<Block, keyof Body>, wanted: number, node: Node, locate: Locate): Block[] {
  return objectsIn(node, locate).flatMap((object) =>
    head.labels.length === wanted
      ? [{ ...head, ...bodyOf(head.type, object, locate) }]
      : propertiesOf(object).flatMap(([key, value]) =>
          blocksOf({ ...head, labels: [...head.labels, key.value], place: locate(key) }, wanted, value, locate),
        ),
  );
}

function bodyOf(parent: string, object: Node, locate: Locate): Body {
  const body: Body = { attributes: new Map(), blocks: [] };
  for (const [key, value] of propertiesOf(object).filter(([key]) => key.value !== COMMENT)) {
    const labels = BLOCKS.get(parent)?.get(key.value);
    if (labels === undefined) body.attributes.set(key.value, attributeOf(value, locate(key)));
    else body.blocks.push(...blocksOf({ type: key.value, labels: [], place: locate(key) }, labels, value, locate));
  }
  return body;
}

/** Reads a file in HCL's JSON syntax. */
export function readJson(file: string, text: string): Body {
  const breaks = [...text.matchAll(/\n/g)].map(({ index }) => index);
  const locate = ({ offset }: { offset: number }): SourceLocation => ({
    file,
    line: breaks.findLastIndex((index) => index < offset) + 2,
  });
  if (text.startsWith("\ufeff"))
    throw new HclSyntaxError({ file, line: 1 }, "The runtimes refuse a byte order mark in JSON. Save it without one.");
  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { disallowComments: true });
  if (!root || errors[0]) throw new HclSyntaxError(locate(errors[0] ?? { offset: 0 }), "This is not valid JSON.");
  const bodies = objectsIn(root, locate).map((object) => bodyOf("", object, locate));
  return { attributes: new Map(), blocks: bodies.flatMap(({ blocks }) => blocks) };
}
