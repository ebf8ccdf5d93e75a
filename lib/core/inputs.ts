import { ANNOTATION } from "../api/keys.ts";
import { WORKLOADS } from "../api/kinds.ts";
import { CONTRACT } from "../api/version.ts";
import { canonical, parseExact, sha256 } from "./json.ts";
import { imageToRun } from "./pin.ts";
import type { InputSources, Role } from "./roles/role.ts";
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
      "captf.io/template": annotations?.[ANNOTATION.clonedFrom] ?? "",
    },
  };
}

const reference = (expression: string): string => `\${${expression}}`;

/** The root holds names only. Values go in the other file, where the runtime reads no template syntax. */
function mainFile(role: Role, variables: Variables): string {
  const names = [...variables.keys()].sort();
  const each = (keys: string[], value: (key: string) => unknown): object =>
    Object.fromEntries(keys.map((key) => [key, value(key)]));
  const root = {
    variable: each(names, (name) => (variables.get(name)?.sensitive ? { sensitive: true } : {})),
    module: { role: { source: "../../module", ...each(names, (name) => reference(`var.${name}`)) } },
    // An output that the module does not declare reads as null. `try` would void a whole output for one unknown in it.
    output: each(role.outputs, (name) => ({
      value: reference(`merge({ ${name} = null }, module.role).${name}`),
      sensitive: true,
    })),
  };
  return JSON.stringify(root, null, 1);
}

export function render(role: Role, sources: InputSources, userVariables: Variables): Rendered {
  const variables: Variables = new Map(userVariables);
  for (const [name, value] of Object.entries({ ...commonInputs(role, sources), ...role.inputs(sources) })) {
    variables.set(name, { value, sensitive: name === "bootstrap_data" });
  }
  const values = Object.fromEntries([...variables].map(([name, { value }]) => [name, value]));
  const files = { [MAIN_FILE]: mainFile(role, variables), [VALUES_FILE]: canonical(values) };
  const image = imageToRun(sources.object);
  const hashed = {
    ...values,
    ...Object.fromEntries((role.unhashed?.(sources) ?? []).map((name) => [name, undefined])),
  };
  // A release that changed this would apply every cluster and pool again.
  const hashOf = (inputs: object): string =>
    sha256(canonical({ contract: CONTRACT, role: WORKLOADS[role.kind].role, image, inputs }));
  return {
    files,
    bytes: Buffer.byteLength(files[MAIN_FILE]) + Buffer.byteLength(files[VALUES_FILE]),
    image,
    hash: hashOf(hashed),
    baseHash: hashOf({ ...hashed, bootstrap_data: undefined }),
  };
}

/** The values of the variables that a root declares sensitive. */
export function sensitiveValues(files: RootFiles): Record<string, unknown> {
  const declared: Record<string, { sensitive?: boolean }> = JSON.parse(files[MAIN_FILE]).variable;
  const given = parseExact(files[VALUES_FILE]) as Record<string, unknown>;
  return Object.fromEntries(Object.entries(given).filter(([name]) => declared[name]?.sensitive));
}
