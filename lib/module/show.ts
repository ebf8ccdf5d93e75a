import { statSync } from "node:fs";
import { z } from "zod";
import { IMAGE_LABEL } from "../api/contract.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import { escapeControls } from "../encoding/text.ts";
import { isExtended } from "../oci/manifest.ts";
import { pullConfig } from "../oci/pull.ts";
import type { Style } from "../term/layout.ts";
import { paint, paragraphs, table, warningLines } from "../term/layout.ts";
import type { ValueSchema } from "../workspace/inputs/schema.ts";
import { innerSchema, parseVariablesSchema } from "../workspace/inputs/schema.ts";

interface ShownVariable {
  name: string;
  type: string;
  required: boolean;
  sensitive: boolean;
  default?: unknown;
  description?: string;
}

/** A list is left out if the image has no label for it. */
interface ModuleDescription {
  image: string;
  role?: string;
  layout: string;
  runtime?: string;
  runtimeVersion?: string;
  variables?: ShownVariable[];
  outputs?: { name: string; sensitive: boolean; description?: string }[];
  providers?: { source: string; version: string }[];
  warnings: string[];
}

const outputsLabel = z.record(z.string(), z.object({ sensitive: z.boolean(), description: z.string().optional() }));
const providersLabel = z.record(z.string(), z.string());

/** In Terraform's notation. */
function typeText(schema: ValueSchema): string {
  const { type, properties, required = [], prefixItems, items, uniqueItems, additionalProperties } = schema;
  if (prefixItems) return `tuple([${prefixItems.map(typeText).join(", ")}])`;
  if (type === "array") return `${uniqueItems ? "set" : "list"}(${typeText(innerSchema(items))})`;
  if (type !== "object") return type === "boolean" ? "bool" : typeof type === "string" ? type : "any";
  if (!properties) return `map(${typeText(innerSchema(additionalProperties))})`;
  const attributes = Object.entries(properties).map(
    ([name, inner]) => `${name} = ${required.includes(name) ? typeText(inner) : `optional(${typeText(inner)})`}`,
  );
  return `object({ ${attributes.join(", ")} })`;
}

function variablesIn({ properties = {}, required = [] }: ValueSchema): ShownVariable[] {
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    type: typeText(schema),
    required: required.includes(name),
    sensitive: schema["x-sensitive"] ?? false,
    default: schema["x-sensitive"] ? undefined : schema.default,
    description: schema.description,
  }));
}

/** From the image's labels alone, so no layer is pulled. */
export async function describeModule(image: string): Promise<ModuleDescription> {
  if (statSync(image, { throwIfNoEntry: false })?.isDirectory())
    throw new Error(`${image} is a directory; give the image or the archive that module build makes of it`);
  const config = await pullConfig(image);
  const labels = config.config?.Labels ?? {};
  const schema = parseVariablesSchema(labels[IMAGE_LABEL.variablesSchema]);
  const outputs = outputsLabel.safeParse(parseOrUndefined(labels[IMAGE_LABEL.outputs])).data;
  const providers = providersLabel.safeParse(parseOrUndefined(labels[IMAGE_LABEL.providers])).data;
  const found = {
    [IMAGE_LABEL.variablesSchema]: schema,
    [IMAGE_LABEL.outputs]: outputs,
    [IMAGE_LABEL.providers]: providers,
  };
  const lacking = Object.entries(found).flatMap(([label, value]) => (value ? [] : label));
  if (lacking.length === Object.keys(found).length && !lacking.some((label) => label in labels))
    throw new Error(
      `${image} has none of the labels ${lacking.join(", ")}; build it with module build, which sets them`,
    );
  const inherited =
    "Layers were added after module build, so the labels may be outdated. The manager does not check the variables.";
  return {
    image,
    role: labels[IMAGE_LABEL.role],
    layout: labels[IMAGE_LABEL.layout] ?? "generated",
    runtime: labels[IMAGE_LABEL.runtime],
    runtimeVersion: labels[IMAGE_LABEL.runtimeVersion],
    variables: schema && variablesIn(schema),
    outputs: outputs && Object.entries(outputs).map(([name, output]) => ({ name, ...output })),
    providers: providers && Object.entries(providers).map(([source, version]) => ({ source, version })),
    warnings: [
      ...lacking.map((label) =>
        label in labels ? `The label ${label} is not valid.` : `The image has no label ${label}.`,
      ),
      ...(isExtended(config) ? [inherited] : []),
    ],
  };
}

function variableLines(style: Style, variables: ShownVariable[]): string[] {
  const rows = variables.map(({ name, type, required, sensitive, default: value }) => {
    const setting = required
      ? "required"
      : value === undefined
        ? "optional"
        : `default ${escapeControls(JSON.stringify(value))}`;
    return [`  ${name}`, [type, setting, ...(sensitive ? ["sensitive"] : [])].join("; ")];
  });
  return table(
    style,
    rows.flatMap((row, index) => {
      const description = variables[index]?.description;
      return description ? [row, ["", paint(style, "faint", description)]] : [row];
    }),
  );
}

export function moduleView(module: ModuleDescription, style: Style): string[] {
  const {
    image,
    role = "unknown",
    layout,
    runtime = "unknown",
    runtimeVersion = "",
    variables,
    outputs,
    providers,
  } = module;
  const section = (title: string, lines: string[] | undefined): string[] =>
    lines ? [paint(style, "strong", `${title}:`), ...(lines.length > 0 ? lines : ["  none"])] : [];
  const outputRows = outputs?.map(({ name, sensitive, description }) => [
    `  ${name}`,
    [sensitive && "sensitive", description].filter(Boolean).join("; "),
  ]);
  return paragraphs(
    table(style, [
      ["Image:", image],
      ["Role:", role],
      ["Layout:", layout],
      ["Runtime:", `${runtime} ${runtimeVersion}`],
    ]),
    section("Variables", variables && variableLines(style, variables)),
    section("Outputs", outputRows && table(style, outputRows)),
    section(
      "Providers",
      providers &&
        table(
          style,
          providers.map(({ source, version }) => [`  ${source}`, version]),
        ),
    ),
    warningLines(style, module.warnings),
  );
}
