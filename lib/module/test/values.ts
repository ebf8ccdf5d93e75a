import { readFileSync } from "node:fs";
import { isObject, MAX_DEPTH, nestsDeeperThan, parseOrUndefined } from "../../encoding/json.ts";
import { truncate } from "../../encoding/text.ts";
import { decodeText } from "../../encoding/yaml/read.ts";
import { HclSyntaxError } from "../../hcl/block.ts";
import { adapterOfRole } from "../../kinds/index.ts";
import { messageOf } from "../../kube/errors.ts";
import { parseYaml } from "../../kube/manifests.ts";
import { type Variables, variableNameError } from "../../workspace/inputs/variables.ts";

export interface VariableFlags {
  var?: string[];
  "var-file"?: string[];
  "secret-var-file"?: string[];
}

export function readUserFile(file: string): Buffer {
  try {
    return readFileSync(file);
  } catch (cause) {
    const { code } = cause as { code?: string };
    const why = { ENOENT: "there is no such file", EISDIR: "it is a directory" }[code ?? ""];
    throw new Error(`cannot read ${file}: ${why ?? messageOf(cause)}`, { cause });
  }
}

async function tfvars(file: string, text: string): Promise<unknown> {
  const { attributes, blocks } = (await import("../../hcl/native.ts")).readNative(file, text);
  if (blocks[0]) throw new HclSyntaxError(blocks[0].place, "Only NAME = VALUE is allowed here.");
  return Object.fromEntries(
    [...attributes].map(([name, { literal, place }]) => {
      if (!literal) throw new HclSyntaxError(place, `Write ${name} as a plain value, with any text in quotes.`);
      return [name, literal.value];
    }),
  );
}

function holdsRounded(value: unknown): boolean {
  if (typeof value === "number") return !(Math.abs(value) <= Number.MAX_SAFE_INTEGER);
  return typeof value === "object" && value !== null && Object.values(value).some(holdsRounded);
}

function yaml(text: string): unknown {
  const [value = {}, ...more] = parseYaml(text);
  if (more.length > 0) throw new Error("it holds more than one document");
  if (!nestsDeeperThan(value, MAX_DEPTH + 1) && holdsRounded(value))
    throw new Error("it holds a number too large to read exactly; put that in quotes");
  return value;
}

async function parsed(file: string, text: string): Promise<unknown> {
  if (/\.tfvars$/i.test(file)) return tfvars(file, text);
  const value = parseOrUndefined(text);
  // YAML would take a comment in JSON for a part of the next key.
  if (value === undefined && /\.json$/i.test(file)) throw new Error("it is not valid JSON");
  return value ?? yaml(text);
}

/** Reads JSON, YAML or a .tfvars file. No error message quotes a value. */
export async function readValueFile(file: string): Promise<unknown> {
  const text = decodeText(readUserFile(file)).replace(/^\ufeff/, "");
  try {
    if (/[\ufffd\0]/.test(text)) throw new Error("it is not UTF-8 text; save it as that");
    const value = await parsed(file, text);
    if (nestsDeeperThan(value, MAX_DEPTH + 1)) throw new Error(`it nests deeper than ${MAX_DEPTH} levels`);
    return value;
  } catch (cause) {
    const where = cause instanceof HclSyntaxError ? `${file}:${cause.place.line}` : file;
    throw new Error(`cannot read ${where}: ${messageOf(cause)}`, { cause });
  }
}

/** A later source wins, and --var wins over all. */
export async function readVariables(role: string, flags: VariableFlags): Promise<Variables> {
  const variables: Variables = new Map();
  const add = (where: string, name: string, value: unknown, sensitive: boolean): void => {
    const fault = variableNameError(adapterOfRole(role), name);
    if (fault) throw new Error(`the variable ${truncate(name, 100)} in ${where} ${fault}`);
    variables.set(name, { value, sensitive });
  };
  for (const flag of ["var-file", "secret-var-file"] as const) {
    for (const file of flags[flag] ?? []) {
      const values = await readValueFile(file);
      if (!isObject(values))
        throw new Error(`${file} must map names to values, in YAML or JSON; a file in HCL must be named *.tfvars`);
      for (const [name, value] of Object.entries(values)) add(file, name, value, flag === "secret-var-file");
    }
  }
  for (const pair of flags.var ?? []) {
    const cut = pair.indexOf("=");
    add("--var", pair.slice(0, cut), pair.slice(cut + 1), false);
  }
  return variables;
}
