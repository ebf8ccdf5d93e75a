import { type Document, isAlias, isCollection, isPair, isScalar, parseDocument } from "yaml";

/** What the API server takes in one request. It holds for a document as written, and with its aliases expanded. */
export const MAX_DOCUMENT_BYTES = 3 * 1024 * 1024;
const MAX_DEPTH = 200;

export interface YamlDocument {
  /** Such as `document 2 (line 14)`. Empty documents are not counted. */
  label: string;
  value: unknown;
}

/** Windows PowerShell saves redirected output as UTF-16, and kubectl reads that. */
export function decodeText(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return bytes.toString("utf16le");
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return Buffer.from(bytes).swap16().toString("utf16le");
  return bytes.toString();
}

/** Measures a document as its aliases would expand it, without expanding them. */
function checkExpansion({ contents }: Document): void {
  const anchors = new Map<string, { bytes: number; depth: number } | undefined>();
  const measure = (node: unknown): { bytes: number; depth: number } => {
    if (isAlias(node)) {
      const found = anchors.get(node.source);
      if (!found)
        throw new Error(anchors.has(node.source) ? "an alias refers to itself" : "an alias has no anchor before it");
      return found;
    }
    const anchor = isScalar(node) || isCollection(node) ? node.anchor : undefined;
    if (anchor) anchors.set(anchor, undefined);
    const size = { bytes: 2 + (isScalar(node) ? String(node.value).length : 0), depth: 0 };
    for (const child of isPair(node) ? [node.key, node.value] : isCollection(node) ? node.items : []) {
      const { bytes, depth } = measure(child);
      size.bytes += bytes;
      size.depth = Math.max(size.depth, depth + Number(!isPair(node)));
    }
    if (size.bytes > MAX_DOCUMENT_BYTES) throw new Error(`its aliases expand to more than ${MAX_DOCUMENT_BYTES} bytes`);
    if (size.depth > MAX_DEPTH) throw new Error(`it nests deeper than ${MAX_DEPTH} levels`);
    if (anchor) anchors.set(anchor, size);
    return size;
  };
  measure(contents);
}

/** Gives each alias a copy of its own. An integer that a double cannot hold stays raw text for JSON.stringify. */
function plain(value: unknown): unknown {
  if (typeof value === "bigint")
    return Number.isSafeInteger(Number(value))
      ? Number(value)
      : (JSON as unknown as { rawJSON(text: string): unknown }).rawJSON(String(value));
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, plain(inner)]));
}

function readDocument(text: string, firstLine: number): unknown {
  if (Buffer.byteLength(text) > MAX_DOCUMENT_BYTES)
    throw new Error(`it is above the limit of ${MAX_DOCUMENT_BYTES} bytes`);
  const document = parseDocument(text, {
    version: "1.1",
    uniqueKeys: false,
    intAsBigInt: true,
    logLevel: "error",
    customTags: (tags) =>
      tags.filter(
        (tag) =>
          typeof tag === "string" || !(tag.tag.endsWith(":timestamp") || ("format" in tag && tag.format === "TIME")),
      ),
  });
  const [fault] = document.errors;
  if (fault?.code === "RESOURCE_EXHAUSTION") throw new Error(`it nests deeper than ${MAX_DEPTH} levels`);
  // The parser's own message quotes the line, which may hold a credential.
  if (fault) throw new Error(`line ${firstLine + (fault.linePos?.[0].line ?? 1) - 1} is not valid YAML`);
  checkExpansion(document);
  return plain(document.toJS({ maxAliasCount: -1 }));
}

/** A file's documents as kubectl reads them: YAML 1.1 with times as text, and without the empty ones. */
export function* yamlDocuments(content: Buffer | string): Generator<YamlDocument> {
  const text = (typeof content === "string" ? content : decodeText(content))
    .replace(/^\ufeff/gm, "")
    .replace(/\r\n?/g, "\n");
  let [line, count] = [1, 0];
  for (const part of text.split(/(?<=\n)(?=---(?:\s|$))/)) {
    const label = `document ${count + 1} (line ${line})`;
    let value: unknown = null;
    try {
      // What precedes the first document may hold directives.
      if (/^[ \t]*[^\s#%]/m.test(part)) value = readDocument(part, line);
    } catch (cause) {
      throw new Error(`${label}: ${(cause as Error).message}`, { cause });
    }
    line += part.split("\n").length - 1;
    if (value === null) continue;
    count++;
    yield { label, value };
  }
}
