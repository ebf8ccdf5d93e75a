import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import type { z } from "zod";
import { inDependencyOrder } from "../../addons/model/dependencies.ts";
import { objectsIn } from "../../addons/model/objects.ts";
import { isObject } from "../../encoding/json.ts";
import { readYamlDocuments } from "../../encoding/yaml/read.ts";
import type { Manifest } from "../../kube/builtin.ts";
import { withErrorPrefix } from "../../kube/errors.ts";
import { apiVersionsOf, FILE_SCHEMAS, type FileDocument, type FileKind, TILT_ONLY } from "./schemas.ts";

/** The documents of a file, by kind and name. The add-ons are in the order of their dependencies. */
export type AddonFile = { [K in FileKind]: Map<string, FileDocument<K>> } & {
  /** What its relative paths start from. */
  directory: string;
  warnings: string[];
};

/** The API server reads a null, such as a key with nothing after it, as absent. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (!isObject(value)) return value;
  const present = Object.entries(value).filter(([, inner]) => inner !== null);
  return Object.fromEntries(present.map(([key, inner]) => [key, withoutNulls(inner)]));
}

function fieldName(path: PropertyKey[]): string {
  return path
    .map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key)}`))
    .join("")
    .slice(1);
}

/** The schemas also make the CRDs, so they drop an unknown field and do not refuse it. */
function dropped(given: unknown, kept: unknown, path: PropertyKey[] = []): string[] {
  if (kept === undefined) return [fieldName(path)];
  const inner = Array.isArray(given) ? [...given.entries()] : isObject(given) ? Object.entries(given) : [];
  const keptAt = (key: string | number): unknown => Object.getOwnPropertyDescriptor(kept, key)?.value;
  return inner.flatMap(([key, value]) => dropped(value, keptAt(key), [...path, key]));
}

function issueMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.input === undefined) return "is missing";
  const bare = issue.code === "invalid_type" && issue.expected === "string" && typeof issue.input !== "object";
  if (bare) return "is not a string; put it in quotes";
  if (issue.code !== "invalid_format") return undefined;
  const field = issue.path?.findLast((key) => typeof key === "string");
  if (field === "timeout") return "is not a duration such as 30s or 1m30s";
  return field === "env" ? "is not NAME=value" : "is not a name of lower-case letters, digits, - and .";
}

function addDocument(file: AddonFile, object: Manifest, where: string): void {
  const kind = object.kind as FileKind;
  if (!Object.hasOwn(FILE_SCHEMAS, kind))
    throw new Error(`a file holds only ${Object.keys(FILE_SCHEMAS).join(", ")}; manifests go into spec.yaml`);
  const apis = apiVersionsOf(kind);
  if (!apis.includes(object.apiVersion)) throw new Error(`its apiVersion must be ${apis.join(" or ")}`);
  const given = withoutNulls(object);
  const { data, error } = FILE_SCHEMAS[kind].safeParse(given, { error: issueMessage });
  if (!data) throw new Error(`${fieldName(error.issues[0]?.path ?? [])}: ${error.issues[0]?.message}`);
  const extra = dropped(given, data);
  const unknown = extra.find((field) => !TILT_ONLY[kind]?.includes(field));
  if (unknown) throw new Error(`unknown field ${unknown}`);
  if (extra.length > 0) file.warnings.push(`${where}: only Tilt acts on ${extra.join(", ")}.`);
  const known: Map<string, unknown> = file[kind];
  if (known.has(data.metadata.name)) throw new Error("an earlier document has the same kind and name");
  if (known.size > 0 && kind.endsWith("Cluster")) throw new Error(`a file has the values of one ${kind}`);
  known.set(data.metadata.name, data);
}

/** A set stands for its one add-on on this cluster. */
function orderAddons(file: AddonFile): void {
  const all = [...file.KubernetesApply.values()];
  for (const [name, { metadata, spec }] of file.KubernetesApplySet) {
    if (file.KubernetesApply.has(name)) throw new Error(`a KubernetesApply and a set are both named ${name}`);
    all.push({ metadata, spec: spec.template.spec });
  }
  const named = all.map((addon) => ({ metadata: { name: addon.metadata.name }, spec: addon.spec, addon }));
  file.KubernetesApply = new Map(inDependencyOrder(named).map(({ metadata, addon }) => [metadata.name, addon]));
  for (const [name, { spec }] of file.KubernetesApply)
    for (const { name: other } of spec.dependsOn ?? [])
      if (!file.KubernetesApply.has(other))
        file.warnings.push(`${name} depends on ${other}, which the file lacks, so it does not wait for that.`);
}

function parse(content: Buffer, directory: string): AddonFile {
  const file: AddonFile = {
    KubernetesApply: new Map(),
    KubernetesApplySet: new Map(),
    Secret: new Map(),
    Cluster: new Map(),
    TerraformCluster: new Map(),
    ImageMap: new Map(),
    FileWatch: new Map(),
    UIButton: new Map(),
    ConfigMap: new Map(),
    directory,
    warnings: [],
  };
  for (const document of readYamlDocuments(content))
    for (const object of objectsIn(document)) {
      const where = `${document.label}, ${object.kind} ${object.metadata.name}`;
      withErrorPrefix(where, () => addDocument(file, object, where));
    }
  orderAddons(file);
  if (file.KubernetesApply.size === 0) throw new Error("it holds no KubernetesApply");
  for (const [name, { spec }] of file.KubernetesApply)
    for (const watch of spec.restartOn?.fileWatches ?? [])
      if (!file.FileWatch.has(watch)) file.warnings.push(`${name} names the FileWatch ${watch}, which the file lacks.`);
  return file;
}

export function readAddonFile(path: string): AddonFile {
  return withErrorPrefix(`cannot read ${path}`, () => parse(readFileSync(path), dirname(path)));
}
