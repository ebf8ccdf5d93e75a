import type { RuntimeName } from "../../api/contract.ts";
import { IMAGE_LABEL } from "../../api/contract.ts";
import type { Layout } from "../../api/layout.ts";
import { AUTO_VALUES_FILE } from "../../api/layout.ts";
import { canonicalJson, MAX_DEPTH, nestsDeeperThan } from "../../encoding/json.ts";
import type { Block } from "../../hcl/block.ts";
import { isLiterally } from "../../hcl/block.ts";
import { loadConfiguration } from "../../hcl/load.ts";
import { blocksByName, isMarkedSensitive, namesSetIn } from "../../hcl/root.ts";
import type { TypeConstraint } from "../../hcl/types.ts";
import { parseType } from "../../hcl/types.ts";
import { adapterOfRole } from "../../kinds/index.ts";
import type { ValueSchema } from "../../workspace/inputs/schema.ts";
import { MAX_SCHEMA_BYTES } from "../../workspace/inputs/schema.ts";
import { variableNameError } from "../../workspace/inputs/variables.ts";

/** How much of a variable its schema tells. The first of these with which the label fits is taken. */
const DETAILS = [
  { descriptions: true, defaultBytes: 4096, depth: MAX_DEPTH / 2 },
  { descriptions: false, defaultBytes: 256, depth: MAX_DEPTH / 2 },
  { descriptions: false, defaultBytes: 0, depth: MAX_DEPTH / 2 },
  { descriptions: false, defaultBytes: 0, depth: 1 },
];
type Detail = (typeof DETAILS)[number];

function typeSchema(type: TypeConstraint, depth: number): ValueSchema {
  if (depth === 0) return {};
  const inner = (of: TypeConstraint): ValueSchema => typeSchema(of, depth - 1);
  switch (type.is) {
    case "any":
      return {};
    case "string":
    case "number":
      return { type: type.is };
    case "bool":
      return { type: "boolean" };
    case "list":
    case "set":
      return { type: "array", items: inner(type.of), uniqueItems: type.is === "set" || undefined };
    case "map":
      return { type: "object", additionalProperties: inner(type.of) };
    case "tuple":
      return { type: "array", prefixItems: type.of.map(inner) };
    case "object":
      if (depth === 1) return { type: "object" };
      return {
        type: "object",
        properties: Object.fromEntries(type.of.map(([name, of]) => [name, inner(of)])),
        required: type.of.flatMap(([name, , optional]) => (optional ? [] : name)),
      };
  }
}

function descriptionOf({ attributes }: Block): string | undefined {
  const pieces = attributes.get("description")?.pieces ?? [];
  return (pieces.every((piece) => typeof piece === "string") && pieces.join("").trim()) || undefined;
}

function variableSchema(block: Block, { descriptions, defaultBytes, depth }: Detail): ValueSchema {
  const { attributes } = block;
  const [type, given] = [attributes.get("type"), attributes.get("default")];
  const sensitive = isMarkedSensitive(block) || isLiterally(attributes.get("ephemeral"), true);
  const value = sensitive ? undefined : given?.literal?.value;
  const fits = !nestsDeeperThan(value, MAX_DEPTH) && Buffer.byteLength(canonicalJson(value)) <= defaultBytes;
  return {
    ...typeSchema((type && parseType(type.source)) ?? { is: "any" }, depth),
    // With a default, null stands for that.
    not: isLiterally(attributes.get("nullable"), false) && !given ? { type: "null" } : undefined,
    description: descriptions ? descriptionOf(block) : undefined,
    default: fits ? value : undefined,
    "x-sensitive": sensitive || undefined,
  };
}

const firstThatFits = (forms: unknown[]): string | undefined =>
  forms.map(canonicalJson).find((text) => Buffer.byteLength(text) <= MAX_SCHEMA_BYTES);

/** The labels that describe a module's own variables and its outputs. One that cannot be made is undefined. */
export function interfaceLabels(
  directory: string,
  { role, layout, runtime }: { role: string; layout?: Layout; runtime: RuntimeName },
): Record<string, string | undefined> {
  const configuration = loadConfiguration(directory, runtime);
  if (configuration.errors.length > 0) return { [IMAGE_LABEL.variablesSchema]: undefined };
  const named = (type: string): [string, Block][] => [...blocksByName(configuration.blocks, type)];
  const variables = named("variable").filter(([name]) => !variableNameError(adapterOfRole(role), name));
  const files = layout === "root" ? configuration.names.filter((name) => AUTO_VALUES_FILE.test(name)) : [];
  const presets = files.map((file) => namesSetIn(directory, file));
  // A file that does not parse here may set any of them.
  const required = variables.flatMap(([name, { attributes }]) =>
    attributes.has("default") || presets.some((names) => names?.includes(name) ?? true) ? [] : name,
  );
  const schemas = DETAILS.map((detail) => ({
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    properties: Object.fromEntries(variables.map(([name, block]) => [name, variableSchema(block, detail)])),
    required: required.toSorted(),
    additionalProperties: false,
  }));
  const outputs = [true, false].map((described) =>
    Object.fromEntries(
      named("output").map(([name, block]) => [
        name,
        { sensitive: isMarkedSensitive(block), description: described ? descriptionOf(block) : undefined },
      ]),
    ),
  );
  return { [IMAGE_LABEL.variablesSchema]: firstThatFits(schemas), [IMAGE_LABEL.outputs]: firstThatFits(outputs) };
}
