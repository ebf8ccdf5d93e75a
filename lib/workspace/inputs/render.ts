import { PLAIN_OUTPUT } from "../../api/contract.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { WORKLOADS } from "../../api/kinds.ts";
import { CONTRACT } from "../../api/version.ts";
import { canonical, isObject, parseExact, same, sha256 } from "../../encoding/json.ts";
import type { InputSources, Role } from "../../kinds/adapter.ts";
import { imageToRun } from "./pin.ts";
import type { Variables } from "./variables.ts";

export const MAIN_FILE = "main.tf.json";
export const VALUES_FILE = "terraform.tfvars.json";
export const MAX_INPUT_BYTES = 1_000_000;

export interface RootFiles {
  [MAIN_FILE]: string;
  [VALUES_FILE]: string;
}

export interface Rendered {
  files: RootFiles;
  bytes: number;
  image: string;
  hash: string;
  /** The hash without the bootstrap data, which a pool's provider rewrites every few minutes. */
  baseHash: string;
}

const TEMPLATE_TAG = "captf.io/template";
/** An empty tag makes the AWS provider plan a change every time. */
const NO_TEMPLATE = "none";

function commonInputs({ kind }: Role, { object, cluster }: InputSources): Record<string, unknown> {
  const { name, namespace, annotations } = object.metadata;
  return {
    captf_contract: CONTRACT,
    captf_cluster: { name: cluster.metadata.name, namespace },
    captf_object: { kind, name, namespace },
    captf_tags: {
      "captf.io/cluster": cluster.metadata.name,
      "captf.io/namespace": namespace,
      "captf.io/kind": kind,
      "captf.io/name": name,
      "captf.io/managed-by": "captf",
      [TEMPLATE_TAG]: annotations?.[ANNOTATION.clonedFrom] ?? NO_TEMPLATE,
    },
  };
}

/** A name from a module's exports must not read as a template. */
const toHex = (name: string): string => Buffer.from(name).toString("hex");

const reference = (expression: string): string => `\${${expression}}`;

/** The root holds names only. Values go in the other file, where the runtime reads no template syntax. */
function mainFile(role: Role, variables: Variables, plainExports?: string[]): string {
  const names = [...variables.keys()].sort();
  const each = (keys: string[], value: (key: string) => unknown): object =>
    Object.fromEntries(keys.map((key) => [key, value(key)]));
  const root = {
    variable: each(names, (name) => (variables.get(name)?.sensitive ? { sensitive: true } : {})),
    locals: plainExports && { [PLAIN_OUTPUT]: plainExports.map(toHex) },
    module: { role: { source: "../../module", ...each(names, (name) => reference(`var.${name}`)) } },
    // An output that the module does not declare reads as null. `try` would void a whole output for one unknown in it.
    output: each(role.outputs, (name) => ({
      value: reference(`merge({ ${name} = null }, module.role).${name}`),
      sensitive: true,
    })),
  };
  return JSON.stringify(root, null, 1);
}

function withHashes(role: Role, main: string, values: Record<string, unknown>, image: string): Rendered {
  const files = { [MAIN_FILE]: main, [VALUES_FILE]: canonical(values) };
  const tags = values.captf_tags as Record<string, string>;
  const hashed = {
    ...values,
    ...Object.fromEntries((role.unhashed?.(values) ?? []).map((name) => [name, undefined])),
    // Stored hashes have this tag empty.
    captf_tags: tags[TEMPLATE_TAG] === NO_TEMPLATE ? { ...tags, [TEMPLATE_TAG]: "" } : tags,
  };
  // A release that changed this would apply every cluster and pool again.
  const hashOf = (inputs: object): string =>
    sha256(canonical({ contract: CONTRACT, role: WORKLOADS[role.kind].role, image, inputs }));
  return {
    files,
    bytes: Buffer.byteLength(main) + Buffer.byteLength(files[VALUES_FILE]),
    image,
    hash: hashOf(hashed),
    baseHash: hashOf({ ...hashed, bootstrap_data: undefined }),
  };
}

export function render(role: Role, sources: InputSources, userVariables: Variables): Rendered {
  const variables: Variables = new Map(userVariables);
  for (const [name, value] of Object.entries({ ...commonInputs(role, sources), ...role.inputs(sources) })) {
    variables.set(name, { value, sensitive: name === "bootstrap_data" });
  }
  const values = Object.fromEntries([...variables].map(([name, { value }]) => [name, value]));
  return withHashes(role, mainFile(role, variables, sources.member?.plainExports), values, imageToRun(sources.object));
}

export const valuesIn = (files: RootFiles): Record<string, unknown> =>
  parseExact(files[VALUES_FILE]) as Record<string, unknown>;

/** Recorded inputs, with other values for some of their variables. */
export function deriveInputs(
  role: Role,
  { files, image }: { files: RootFiles; image: string },
  changes: Record<string, unknown>,
): Rendered {
  return withHashes(role, files[MAIN_FILE], { ...valuesIn(files), ...changes }, image);
}

/** The values of the variables that a root declares sensitive. */
export function sensitiveValues(files: RootFiles): Record<string, unknown> {
  const declared: Record<string, { sensitive?: boolean }> = JSON.parse(files[MAIN_FILE]).variable;
  return Object.fromEntries(Object.entries(valuesIn(files)).filter(([name]) => declared[name]?.sensitive));
}

/** Those, and each of the cluster's exports that is not known to be free of sensitive values. */
export function secretValues(files: RootFiles): Record<string, unknown> {
  const plain: string[] = JSON.parse(files[MAIN_FILE]).locals?.[PLAIN_OUTPUT] ?? [];
  const { captf_cluster_outputs: exports } = valuesIn(files);
  const secret = isObject(exports)
    ? Object.entries(exports).flatMap(([name, value]) => (plain.includes(toHex(name)) ? [] : [value]))
    : exports;
  return { ...sensitiveValues(files), captf_cluster_outputs: secret };
}

/** What a plan from the `former` inputs to the `current` ones may show, and only the former hold. */
export function formerSecrets(former: RootFiles, current: RootFiles): Record<string, unknown> {
  const [before, now] = [valuesIn(former), secretValues(current)];
  // A variable that has become sensitive may have held the same kind of value all along.
  const secret = {
    ...Object.fromEntries(Object.keys(sensitiveValues(current)).map((name) => [name, before[name]])),
    ...secretValues(former),
  };
  return Object.fromEntries(Object.entries(secret).filter(([name, value]) => !same(value, now[name])));
}
