import { z } from "zod";
import { readYamlDocuments } from "../encoding/yaml/read.ts";
import type { Kube } from "./client.ts";
import { type KubeObject, type Resource, resource } from "./resource.ts";

const manifest = z.looseObject({
  apiVersion: z.string(),
  kind: z.string(),
  metadata: z.looseObject({ name: z.string() }),
});

export type ParsedManifest = KubeObject & { apiVersion: string; kind: string };

export function parseYaml(content: Buffer | string): unknown[] {
  return [...readYamlDocuments(content)].map(({ value }) => value);
}

export function parseManifests(content: Buffer | string): ParsedManifest[] {
  return parseYaml(content).map((value, index) => {
    const { data } = manifest.safeParse(value);
    if (!data) throw new Error(`document ${index + 1} lacks apiVersion, kind or metadata.name`);
    return data;
  });
}

export function resourceOf({ apiVersion, kind }: Pick<ParsedManifest, "apiVersion" | "kind">): Resource<KubeObject> {
  return resource(apiVersion, kind);
}

export async function applyAll(kube: Kube, documents: ParsedManifest[]): Promise<void> {
  for (const document of documents) await kube.apply(resourceOf(document), document);
}
