import { isObject } from "../../encoding/json.ts";

/** The fields of a plan that hold values, and those beside them that mark what is sensitive. */
const MARKS = { before: "before_sensitive", after: "after_sensitive", values: "sensitive_values", value: "sensitive" };

const isContainer = (value: unknown): value is Record<string, unknown> => isObject(value) || Array.isArray(value);

function* marked(value: unknown, marks: unknown): Generator<unknown> {
  if (marks === true) yield value ?? null;
  else if (isContainer(marks) && isContainer(value))
    for (const [key, inner] of Object.entries(marks)) yield* marked(value[key], inner);
}

function* markedWithin(node: unknown): Generator<unknown> {
  if (!isContainer(node)) return;
  for (const [field, marks] of Object.entries(MARKS)) yield* marked(node[field], node[marks]);
  for (const inner of Object.values(node)) yield* markedWithin(inner);
}

/** Every value that a plan, as `show -json` gives it, marks as sensitive. */
export function sensitiveInPlan(plan: object): unknown[] {
  const { variables = {}, configuration } = plan as {
    variables?: Record<string, object>;
    configuration?: { root_module?: { variables?: Record<string, object> } };
  };
  const declared = Object.entries(configuration?.root_module?.variables ?? {});
  return [...markedWithin([plan, declared.map(([name, declaration]) => ({ ...declaration, ...variables[name] }))])];
}
