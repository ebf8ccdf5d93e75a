import { RESERVED_PREFIX, reservedNames, VARIABLE_NAME } from "../../api/contract.ts";
import type { KindDefinition } from "../../api/kinds.ts";
import { type Condition, newCondition } from "../../catalog/conditions.ts";
import { MAX_DEPTH, nestsDeeperThan, parseOrUndefined } from "../../encoding/json.ts";
import { truncate } from "../../encoding/text.ts";

export interface VariableSource {
  kind: "ConfigMap" | "Secret";
  name: string;
  format: "String" | "JSON";
  data: [key: string, value: Uint8Array][];
}

export type Variables = Map<string, { value: unknown; sensitive: boolean }>;

export function variableNameError(kind: KindDefinition, name: string): string | undefined {
  if (!new RegExp(VARIABLE_NAME).test(name)) return "is not a Terraform identifier; rename it";
  if (name.startsWith(RESERVED_PREFIX) || reservedNames(kind).includes(name)) return "is reserved; rename it";
  return undefined;
}

/** Drops a byte order mark, which is what a file from Windows brings into `--from-file`. */
function decode(bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** A later source wins, and the inline variables win over all. A refusal never quotes a value. */
export function mergeVariables(
  definition: KindDefinition,
  sources: VariableSource[],
  inline: Record<string, unknown> = {},
): { variables: Variables } | { problem: Condition } {
  const variables: Variables = new Map();
  const refuse = (where: string, name: string, fault: string): { problem: Condition } => ({
    problem: newCondition(
      "DependenciesReady",
      "VariablesInvalid",
      `The variable ${truncate(name, 100)} in ${where} ${fault}.`,
    ),
  });
  const add = (name: string, value: unknown, sensitive: boolean): string | undefined => {
    variables.set(name, { value, sensitive });
    if (nestsDeeperThan(value, MAX_DEPTH)) return `nests deeper than ${MAX_DEPTH} levels; flatten it`;
    return variableNameError(definition, name);
  };
  for (const { kind, name: source, format, data } of sources) {
    const where = `the ${kind} ${source}`;
    for (const [name, bytes] of data) {
      const text = decode(bytes);
      if (text === undefined) return refuse(where, name, "is not UTF-8 text; save it as that, or encode it as base64");
      const value = format === "JSON" ? parseOrUndefined(text) : text;
      if (value === undefined) return refuse(where, name, "is not valid JSON; fix it, or use format: String");
      const fault = add(name, value, kind === "Secret");
      if (fault) return refuse(where, name, fault);
    }
  }
  for (const [name, value] of Object.entries(inline)) {
    const fault = add(name, value, false);
    if (fault) return refuse("spec.variables", name, fault);
  }
  return { variables };
}
