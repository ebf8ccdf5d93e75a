import { PLAIN_OUTPUT } from "../../api/contract.ts";
import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { CONTRACT } from "../../api/version.ts";
import { canonicalJson, parseExact, sha256 } from "../../encoding/json.ts";
import { memoize } from "../../io/memoize.ts";
import { imageToRun } from "./pin.ts";
import type { Variables } from "./variables.ts";

export const MAIN_FILE = "main.tf.json";
export const VALUES_FILE = "terraform.tfvars.json";
export const MAX_INPUT_BYTES = 1_000_000;

export interface RootFiles {
  [MAIN_FILE]: string;
  [VALUES_FILE]: string;
}

export interface AppliedRoot {
  files: RootFiles;
  image: string;
}

/** What the generated root needs to know of a kind's module. */
export interface ModuleInterface {
  kind: string;
  role: string;
  outputs: string[];
  /** Inputs whose change is no reason to apply. */
  unhashed?(inputs: Record<string, unknown>): string[];
}

/** What the module contract gives to one object's module. */
export interface ContractInputs {
  object: TerraformObject;
  cluster: string;
  /** The inputs that depend on the kind. */
  values: Record<string, unknown>;
  /** The keys of the cluster's exports that hold nothing sensitive. */
  plainExports?: string[];
  /** Leaves the tag of an object without a template empty, as its infrastructure has it. */
  emptyTemplateTag?: boolean;
}

export interface RenderedInputs {
  files: RootFiles;
  bytes: number;
  image: string;
  hash: string;
  /** The hash without the bootstrap data, which a pool's provider rewrites every few minutes. */
  baseHash: string;
}

export const TEMPLATE_TAG = "captf.io/template";
/** An empty tag makes the AWS provider plan a change every time. */
const NO_TEMPLATE = "none";

function commonInputs(
  { kind }: ModuleInterface,
  { object, cluster, emptyTemplateTag }: ContractInputs,
): Record<string, unknown> {
  const { name, namespace, annotations } = object.metadata;
  return {
    captf_contract: CONTRACT,
    captf_cluster: { name: cluster, namespace },
    captf_object: { kind, name, namespace },
    captf_tags: {
      "captf.io/cluster": cluster,
      "captf.io/namespace": namespace,
      "captf.io/kind": kind,
      "captf.io/name": name,
      "captf.io/managed-by": "captf",
      [TEMPLATE_TAG]: annotations?.[ANNOTATION.clonedFrom] ?? (emptyTemplateTag ? "" : NO_TEMPLATE),
    },
  };
}

/** A name from a module's exports must not read as a template. */
export const toHex = (name: string): string => Buffer.from(name).toString("hex");

const reference = (expression: string): string => `\${${expression}}`;

/** The root holds names only. Values go in the other file, where the runtime reads no template syntax. */
function mainFile(module: ModuleInterface, variables: Variables, plainExports?: string[]): string {
  const names = [...variables.keys()].sort();
  const each = (keys: string[], value: (key: string) => unknown): object =>
    Object.fromEntries(keys.map((key) => [key, value(key)]));
  const root = {
    variable: each(names, (name) => (variables.get(name)?.sensitive ? { sensitive: true } : {})),
    locals: plainExports && { [PLAIN_OUTPUT]: plainExports.map(toHex) },
    module: { role: { source: "../../module", ...each(names, (name) => reference(`var.${name}`)) } },
    // An output that the module does not declare reads as null. `try` would void a whole output for one unknown in it.
    output: each(module.outputs, (name) => ({
      value: reference(`merge({ ${name} = null }, module.role).${name}`),
      sensitive: true,
    })),
  };
  return JSON.stringify(root, null, 1);
}

function withHashes(
  module: ModuleInterface,
  main: string,
  values: Record<string, unknown>,
  image: string,
): RenderedInputs {
  const files = { [MAIN_FILE]: main, [VALUES_FILE]: canonicalJson(values) };
  const tags = values.captf_tags as Record<string, string>;
  const hashed = {
    ...values,
    ...Object.fromEntries((module.unhashed?.(values) ?? []).map((name) => [name, undefined])),
    // Stored hashes have this tag empty.
    captf_tags: tags[TEMPLATE_TAG] === NO_TEMPLATE ? { ...tags, [TEMPLATE_TAG]: "" } : tags,
  };
  // A release that changed this would apply every cluster and pool again.
  const hashOf = (inputs: object): string =>
    sha256(canonicalJson({ contract: CONTRACT, role: module.role, image, inputs }));
  return {
    files,
    bytes: Buffer.byteLength(main) + Buffer.byteLength(files[VALUES_FILE]),
    image,
    hash: hashOf(hashed),
    baseHash: hashOf({ ...hashed, bootstrap_data: undefined }),
  };
}

export function renderInputs(module: ModuleInterface, given: ContractInputs, userVariables: Variables): RenderedInputs {
  const variables: Variables = new Map(userVariables);
  for (const [name, value] of Object.entries({ ...commonInputs(module, given), ...given.values })) {
    variables.set(name, { value, sensitive: name === "bootstrap_data" });
  }
  return renderRoot(module, variables, imageToRun(given.object), given.plainExports);
}

interface Root {
  module: ModuleInterface;
  variables: Variables;
  image: string;
  plainExports?: string[];
}

/** Each round of a reconcile renders the inputs again, and they have seldom changed. */
const render = memoize(
  32,
  ({ module, variables, image, plainExports }: Root) => {
    const values = Object.fromEntries([...variables].map(([name, { value }]) => [name, value]));
    return withHashes(module, mainFile(module, variables, plainExports), values, image);
  },
  ({ module, variables, image, plainExports }) =>
    JSON.stringify([module.role, module.outputs, [...variables], image, plainExports]),
);

/** The root for a complete set of variables, the contract's included. */
export function renderRoot(
  module: ModuleInterface,
  variables: Variables,
  image: string,
  plainExports?: string[],
): RenderedInputs {
  return render({ module, variables, image, plainExports });
}

export const valuesIn = (files: RootFiles): Record<string, unknown> =>
  parseExact(files[VALUES_FILE]) as Record<string, unknown>;

/** Recorded inputs, with other values for some of their variables. */
export function deriveInputs(
  module: ModuleInterface,
  { files, image }: AppliedRoot,
  changes: Record<string, unknown>,
): RenderedInputs {
  return withHashes(module, files[MAIN_FILE], { ...valuesIn(files), ...changes }, image);
}
