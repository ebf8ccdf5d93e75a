import { isAlias, isCollection, isMap, isPair, isScalar, isSeq, type Node, type Scalar } from "yaml";
import { rawJson } from "../json.ts";
import { keyText, plainValue, type ScalarValue, taggedValue } from "./scalars.ts";
import { parseSyntax } from "./syntax.ts";
import { escapedForYaml } from "./write.ts";

/** What the API server takes in one request. It holds for a document as written, and with its aliases expanded. */
export const MAX_YAML_DOCUMENT_BYTES = 3 * 1024 * 1024;
export const MAX_YAML_DEPTH = 200;

export interface YamlDocument {
  /** Such as `document 2 (line 14)`. Empty documents are not counted. */
  label: string;
  value: unknown;
}

/** Gives what stands in place of a text. It is `plain` if it has neither quotes nor a tag. */
export type ScalarReplacer = (text: string, role: "key" | "plain" | "quoted") => unknown;

/** Windows PowerShell saves redirected output as UTF-16, and kubectl reads that. */
export function decodeText(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return bytes.toString("utf16le");
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return Buffer.from(bytes).swap16().toString("utf16le");
  return bytes.toString();
}

/** Measures a document as its aliases would expand it, without expanding them. Returns what each alias stands for. */
function resolveAliases(contents: unknown): Map<unknown, Node> {
  type Size = { bytes: number; depth: number };
  const anchors = new Map<string, { node: Node; size?: Size }>();
  const targets = new Map<unknown, Node>();
  const measure = (node: unknown): Size => {
    if (isAlias(node)) {
      const found = anchors.get(node.source);
      if (!found?.size) throw new Error(found ? "an alias refers to itself" : "an alias has no anchor before it");
      targets.set(node, found.node);
      return found.size;
    }
    const anchored: { node: Node; size?: Size } = { node: node as Node };
    if ((isScalar(node) || isCollection(node)) && node.anchor) anchors.set(node.anchor, anchored);
    const size = { bytes: 2 + (isScalar(node) ? String(node.value).length : 0), depth: 0 };
    for (const child of isPair(node) ? [node.key, node.value] : isCollection(node) ? node.items : []) {
      const { bytes, depth } = measure(child);
      size.bytes += bytes;
      size.depth = Math.max(size.depth, depth + Number(!isPair(node)));
    }
    if (size.bytes > MAX_YAML_DOCUMENT_BYTES)
      throw new Error(`its aliases expand to more than ${MAX_YAML_DOCUMENT_BYTES} bytes`);
    if (size.depth > MAX_YAML_DEPTH) throw new Error(`it nests deeper than ${MAX_YAML_DEPTH} levels`);
    anchored.size = size;
    return size;
  };
  measure(contents);
  return targets;
}

function isMergeKey(key: unknown): boolean {
  return isScalar(key) && key.value === "<<" && (key.tag ? key.tag.endsWith(":merge") : key.type === "PLAIN");
}

/** Gives each alias a copy of its own. An integer that a double cannot hold stays raw text for JSON.stringify. */
function dataOf(contents: unknown, lineOf: (offset: number) => number, replace: ScalarReplacer): unknown {
  const targets = resolveAliases(contents);
  const resolved = (node: unknown): unknown => targets.get(node) ?? node;
  const refuse = (node: unknown, what: string): never => {
    throw new Error(`line ${lineOf((node as Node | null)?.range?.[0] ?? 0)} has ${what}`);
  };
  const scalar = (node: Scalar): ScalarValue => {
    const text = node.source ?? "";
    const value = node.tag ? taggedValue(text, node.tag) : node.type === "PLAIN" ? plainValue(text) : text;
    return value === undefined ? refuse(node, "a value that does not fit its tag") : value;
  };
  // The last entry of a key wins, also one that a merge brings. Of several merged maps, the first does.
  const entries = (map: unknown, at: unknown): [string, unknown][] =>
    (isMap(map) ? map.items : refuse(at, "a merge of something that is no map")).flatMap(({ key, value }) => {
      if (isMergeKey(key))
        return (isSeq(value) ? value.items.toReversed() : [value]).flatMap((from) => entries(resolved(from), key));
      const node = resolved(key);
      const name = isScalar(node) ? scalar(node) : null;
      const text = keyText(name ?? refuse(key, "a key that is null, a list or a map; put it in quotes"));
      return [[String(replace(text, "key")), value]];
    });
  const data = (written: unknown): unknown => {
    const node = resolved(written);
    if (isSeq(node)) return node.items.map(data);
    if (isMap(node)) return Object.fromEntries([...new Map(entries(node, node))].map(([key, at]) => [key, data(at)]));
    const value = isScalar(node) ? scalar(node) : null;
    if (isScalar(node) && typeof value === "string")
      return replace(value, node.type === "PLAIN" && !node.tag ? "plain" : "quoted");
    if (typeof value === "number" && !Number.isFinite(value))
      refuse(node, "a number that JSON cannot hold; put it in quotes");
    if (typeof value !== "bigint") return value;
    return Number.isSafeInteger(Number(value)) ? Number(value) : rawJson(String(value));
  };
  return data(contents);
}

function readDocument(text: string, firstLine: number, replace: ScalarReplacer): unknown {
  if (Buffer.byteLength(text) > MAX_YAML_DOCUMENT_BYTES)
    throw new Error(`it is above the limit of ${MAX_YAML_DOCUMENT_BYTES} bytes`);
  const lines = text.replace(/^---#/, "--- #").replaceAll("\x85", "\n");
  const { contents, fault, lineOf } = parseSyntax(lines.endsWith("\n") ? lines : `${lines}\n`);
  if (fault?.tooDeep) throw new Error(`it nests deeper than ${MAX_YAML_DEPTH} levels`);
  // The parser's own message quotes the line, which may hold a credential.
  if (fault) throw new Error(`line ${firstLine + fault.line - 1} is not valid YAML`);
  return dataOf(contents, (offset) => firstLine + lineOf(offset) - 1, replace);
}

/** The objects of a text that is all JSON, such as the output of `jq`, which has no `---` between them. */
function jsonObjects(text: string): string[] | undefined {
  if (!/^\s*\{\s*"/.test(text)) return undefined;
  const objects: string[] = [];
  let [start, depth, quoted] = [0, 0, false];
  for (const { 0: token, index } of text.matchAll(/\\.|["{]|\}\s*/g)) {
    if (token === '"') quoted = !quoted;
    else if (!quoted && token === "{") depth++;
    else if (!quoted && token.startsWith("}") && --depth === 0) {
      objects.push(text.slice(start, index + token.length));
      start = index + token.length;
    }
  }
  try {
    for (const object of objects) JSON.parse(object);
  } catch {
    return undefined;
  }
  return start === text.length ? objects.map(escapedForYaml) : undefined;
}

/** A file's documents as kubectl reads them, without the empty ones. */
export function* readYamlDocuments(
  content: Buffer | string,
  replace: ScalarReplacer = (text) => text,
): Generator<YamlDocument> {
  const text = (typeof content === "string" ? content : decodeText(content))
    .replace(/(?<=^|\n)\ufeff/g, "")
    .replace(/\r\n?/g, "\n");
  const [first = "", ...rest] = text.split(/(?<=\n)(?=---(?:[\s#]|$))/);
  let [line, count] = [1, 0];
  for (const part of [...(jsonObjects(first) ?? [first]), ...rest]) {
    const label = `document ${count + 1} (line ${line})`;
    let value: unknown = null;
    try {
      // What precedes the first document may hold directives.
      if (/^[ \t]*[^\s#%]/m.test(part)) value = readDocument(part, line, replace);
    } catch (cause) {
      throw new Error(`${label}: ${(cause as Error).message}`, { cause });
    }
    line += part.split("\n").length - 1;
    if (value === null) continue;
    count++;
    yield { label, value };
  }
}
