import type { ApplySpec } from "../../api/addons.ts";
import { sha256 } from "../../encoding/json.ts";
import { compareText, printable } from "../../encoding/text.ts";
import { decodeText } from "../../encoding/yaml/read.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { placeholdersIn } from "./values.ts";

export type SourceKind = "ConfigMap" | "Secret";

/** One key of a ConfigMap or Secret. */
interface SourceFile {
  key: string;
  text: string;
  digest: string;
  placeholders: string[];
}

/** The manifests that one entry of `yamlFrom` gives. */
export interface YamlSource {
  kind: SourceKind;
  name: string;
  files: SourceFile[];
}

export type FoundSources = { sources: YamlSource[]; problem?: undefined } | { sources?: undefined; problem: string };

export function sourceRefs({ yamlFrom = [] }: ApplySpec): { kind: SourceKind; name: string; key?: string }[] {
  return yamlFrom.map(({ configMapRef, secretRef, key }) => ({
    kind: secretRef ? "Secret" : "ConfigMap",
    name: (secretRef ?? configMapRef)?.name ?? "",
    key,
  }));
}

/** Every key of a source, in the order of their names. */
export function decodeSource(
  kind: SourceKind,
  { name }: ObjectKey,
  { data, binaryData, stringData }: Partial<Record<"data" | "binaryData" | "stringData", Record<string, string>>>,
): YamlSource {
  const [encoded, plain] = kind === "Secret" ? [data, stringData] : [binaryData, data];
  const decoded = Object.entries(encoded ?? {}).map(([key, text]) => [key, decodeText(Buffer.from(text, "base64"))]);
  const files = Object.entries<string>({ ...Object.fromEntries(decoded), ...plain })
    .sort(([a], [b]) => compareText(a, b))
    .map(([key, text]) => ({ key, text, digest: sha256(text), placeholders: placeholdersIn(text) }));
  return { kind, name, files };
}

/** All of the sources, or else none: to apply only some would prune the rest. `find` gives a source, or why there is none. */
export function selectSources(
  spec: ApplySpec,
  find: (kind: SourceKind, name: string) => YamlSource | string,
): FoundSources {
  const sources: YamlSource[] = [];
  for (const { kind, name, key } of sourceRefs(spec)) {
    const found = find(kind, name);
    if (typeof found === "string") return { problem: `The ${kind} ${name} in yamlFrom ${found}.` };
    const files = found.files.filter((file) => key === undefined || file.key === key);
    if (files.length === 0)
      return { problem: `The ${kind} ${name} in yamlFrom has no ${key ? `key ${printable(key)}` : "data"}.` };
    sources.push({ ...found, files });
  }
  return { sources };
}
