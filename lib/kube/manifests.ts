import { parseAllDocuments } from "yaml";
import { z } from "zod";
import type { Kube } from "./client.ts";
import type { KubeObject, Resource } from "./resource.ts";

const manifest = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string() }),
});

export type Document = KubeObject & { apiVersion: string; kind: string };

/** Windows PowerShell saves redirected output as UTF-16, and kubectl reads that. */
export function decodeText(bytes: Buffer): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return bytes.toString("utf16le");
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return Buffer.from(bytes).swap16().toString("utf16le");
  return bytes.toString();
}

/** A file's documents as kubectl reads them: YAML 1.1 with times as text, and without the empty ones. */
export function parseYaml(content: Buffer | string): unknown[] {
  const text = typeof content === "string" ? content : decodeText(content);
  // A lone carriage return ends a line for kubectl, but not for this parser.
  const documents = parseAllDocuments(text.replace(/\r(?!\n)/g, "\n"), {
    version: "1.1",
    uniqueKeys: false,
    logLevel: "error",
    customTags: (tags) =>
      tags.filter(
        (tag) =>
          typeof tag === "string" || !(tag.tag.endsWith(":timestamp") || ("format" in tag && tag.format === "TIME")),
      ),
  });
  const [fault] = documents.flatMap((document) => document.errors);
  // The parser's own message quotes the line, which may hold a credential.
  if (fault) throw new Error(`line ${fault.linePos?.[0].line} is not valid YAML`);
  return documents.map((document) => document.toJS()).filter((value) => value !== null);
}

export function parseManifests(content: Buffer | string): Document[] {
  return parseYaml(content).map((value, index) => {
    const { data } = manifest.safeParse(value);
    if (!data) throw new Error(`document ${index + 1} lacks apiVersion, kind or metadata.name`);
    return data;
  });
}

/** Right for every kind whose plural is regular, which spares a discovery request. */
export function resourceOf({ apiVersion, kind }: Pick<Document, "apiVersion" | "kind">): Resource<KubeObject> {
  return { apiVersion, kind, plural: `${kind.toLowerCase().replace(/y$/, "ie").replace(/s$/, "se")}s` };
}

export async function applyAll(kube: Kube, documents: Document[]): Promise<void> {
  for (const document of documents) await kube.apply(resourceOf(document), document);
}
