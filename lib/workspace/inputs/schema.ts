import { z } from "zod";
import { closestName } from "../../encoding/closest.ts";
import { isObject, MAX_DEPTH, nestsDeeperThan, parseOrUndefined } from "../../encoding/json.ts";
import { truncate } from "../../encoding/text.ts";

export const MAX_SCHEMA_BYTES = 32 * 1024;

/** The part of JSON Schema that describes a Terraform type, and a variable of it. */
export interface ValueSchema {
  /** Left out for `any`. */
  type?: string | string[];
  /** An object's attributes. A map has none. */
  properties?: Record<string, ValueSchema>;
  required?: string[];
  additionalProperties?: ValueSchema | boolean;
  items?: ValueSchema | boolean;
  /** A tuple's elements. */
  prefixItems?: ValueSchema[];
  /** Marks a set. The runtimes drop its duplicates, so they are no mistake. */
  uniqueItems?: boolean;
  /** `{ type: "null" }` if null is refused. */
  not?: ValueSchema;
  description?: string;
  default?: unknown;
  "x-sensitive"?: boolean;
}

const valueSchema: z.ZodType<ValueSchema> = z.lazy(() =>
  z
    .object({
      type: z.union([z.string(), z.array(z.string())]),
      properties: z.record(z.string(), valueSchema),
      required: z.array(z.string()),
      additionalProperties: z.union([z.boolean(), valueSchema]),
      items: z.union([z.boolean(), valueSchema]),
      prefixItems: z.array(valueSchema),
      uniqueItems: z.boolean(),
      not: valueSchema,
      description: z.string(),
      default: z.unknown(),
      "x-sensitive": z.boolean(),
    })
    .partial(),
);

/** Undefined unless the label is the schema of an object, within the limits. */
export function parseVariablesSchema(label: string | undefined): ValueSchema | undefined {
  if (!label || Buffer.byteLength(label) > MAX_SCHEMA_BYTES) return undefined;
  const document = parseOrUndefined(label);
  const schema = nestsDeeperThan(document, 2 * MAX_DEPTH) ? undefined : valueSchema.safeParse(document).data;
  return schema?.type === "object" ? schema : undefined;
}

export const innerSchema = (schema: ValueSchema | boolean | undefined): ValueSchema =>
  typeof schema === "object" ? schema : {};

/** What Go's big.ParseFloat reads in base 10. */
const NUMBER = /^[+-]?((\d+(\.\d*)?|\.\d+)([eEpP][+-]?\d+)?|[iI]nf)$/;

const isPrimitive = (value: unknown): boolean => !Array.isArray(value) && !isObject(value);

/** For each type, how a message names it, and which values other than null the runtimes convert to it. */
const TYPES = new Map<string, [noun: string, converts: (value: unknown) => boolean]>([
  ["string", ["a string", isPrimitive]],
  [
    "number",
    [
      "a number",
      (value) => isPrimitive(value) && NUMBER.test(typeof value === "string" ? value : JSON.stringify(value)),
    ],
  ],
  ["boolean", ["true or false", (value) => [true, false, "true", "false", "1", "0"].some((one) => one === value)]],
  ["array", ["a list", Array.isArray]],
  ["object", ["a map or an object", isObject]],
]);

function* attributeErrors(schema: ValueSchema, value: Record<string, unknown>, prefix: string): Generator<string> {
  for (const name of schema.required ?? [])
    if (!Object.hasOwn(value, name)) yield `${prefix}${name} is required, and is not set`;
  for (const [name, inner] of Object.entries(schema.properties ?? {}))
    if (Object.hasOwn(value, name)) yield* valueErrors(inner, value[name], `${prefix}${name}`);
}

/** A map's keys are a part of its value, and so no message has them. An object may have further attributes. */
function* valueErrors(schema: ValueSchema, value: unknown, path: string): Generator<string> {
  if (value === null) {
    if (schema.not?.type === "null") yield `${path} must not be null`;
    return;
  }
  const [noun, converts] = (typeof schema.type === "string" && TYPES.get(schema.type)) || [];
  const { prefixItems: tuple, items, properties, additionalProperties } = schema;
  if (converts && !converts(value)) {
    const structured = schema.type === "array" || schema.type === "object";
    yield `${path} must be ${noun}${structured && typeof value === "string" ? ", not a string (in variablesFrom, use format: JSON)" : ""}`;
  } else if (Array.isArray(value)) {
    if (tuple && tuple.length !== value.length) yield `${path} must be a list of length ${tuple.length}`;
    else
      for (const [index, item] of value.entries())
        yield* valueErrors(innerSchema(tuple?.[index] ?? items), item, `${path}[${index}]`);
  } else if (isObject(value)) {
    yield* attributeErrors(schema, value, `${path}.`);
    if (!properties)
      for (const item of Object.values(value))
        yield* valueErrors(innerSchema(additionalProperties), item, `${path}[*]`);
  }
}

/**
 * What the runtimes would refuse, without quoting a value. `values` has all inputs, and `own` names the user's.
 * The elements of a collection of `any` are left to the runtime, which looks for a type that they share.
 */
export function* variableErrors(
  schema: ValueSchema,
  values: Record<string, unknown>,
  own: string[],
): Generator<string> {
  const declared = Object.keys(schema.properties ?? {});
  const unknown = schema.additionalProperties === false ? own.filter((name) => !declared.includes(name)) : [];
  for (const name of unknown) {
    const closest = closestName(name, declared);
    yield `${truncate(name, 100)} is not declared (${closest ? `the closest is ${closest}` : "the module has no variables of its own"})`;
  }
  yield* attributeErrors(schema, values, "");
}
