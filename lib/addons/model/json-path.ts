import { isObject } from "../../encoding/json.ts";
import { valueAt } from "../../kube/managed-fields.ts";

/** Where a value is, so that it can be replaced. */
interface JsonLocation {
  parent: Record<string, unknown>;
  key: string;
}

type Step = (value: unknown) => JsonLocation[];

const NAME = String.raw`(?:[\w/-]|\\\.)+`;
const QUOTED = `'[^']*'|"[^"]*"`;
const STEP = new RegExp(
  String.raw`(?<deep>\.\.)?(?:\.?(?<name>${NAME})|(?<all>\.?\*|\[\*\])|\[(?<index>-?\d+)\]|\[(?<quoted>${QUOTED})\]|` +
    String.raw`\[\?\(@\.(?<field>[\w.-]+) *(?<operator>[=!]=) *(?<wanted>${QUOTED})\)\])`,
  "y",
);

const valueIn = ({ parent, key }: JsonLocation): unknown => parent[key];

function children(value: unknown): JsonLocation[] {
  if (!isObject(value) && !Array.isArray(value)) return [];
  return Object.keys(value).map((key) => ({ parent: value as JsonLocation["parent"], key }));
}

function everywhere(step: Step): Step {
  const walk: Step = (value) => [...step(value), ...children(value).map(valueIn).flatMap(walk)];
  return walk;
}

function stepOf(groups: Record<string, string | undefined>): Step {
  const { name, all, index, quoted, field = "", operator, wanted = "" } = groups;
  if (all) return children;
  if (index) return (value) => (Array.isArray(value) ? [children(value).at(Number(index)) ?? []].flat() : []);
  const key = quoted?.slice(1, -1) ?? name?.replaceAll("\\.", ".");
  if (key !== undefined)
    return (value) => (isObject(value) && Object.hasOwn(value, key) ? [{ parent: value, key }] : []);
  const equals = (place: JsonLocation): boolean => valueAt(valueIn(place), field.split(".")) === wanted.slice(1, -1);
  return (value) => children(value).filter((place) => equals(place) === (operator === "=="));
}

/** Reads the part of kubectl's JSONPath that can name a field: names, indexes, `*`, one `..`, and filters by equality. */
export function compileJsonPath(path: string): (root: unknown) => JsonLocation[] {
  const text = path
    .trim()
    .replace(/^\{\s*(.*?)\s*\}$/, "$1")
    .replace(/^\$/, "");
  const steps: Step[] = [];
  // With two of `..`, the work would grow with the square of an object's size.
  for (let at = 0, deep = false; at < text.length || steps.length === 0; at = STEP.lastIndex) {
    STEP.lastIndex = at;
    const groups = STEP.exec(text)?.groups;
    if (!groups || (deep && groups.deep))
      throw new Error(`the path ${path} cannot be read from "${text.slice(at)}" on`);
    deep ||= Boolean(groups.deep);
    const step = stepOf(groups);
    steps.push(groups.deep ? everywhere(step) : step);
  }
  const top = (root: unknown): JsonLocation[] => [{ parent: { root }, key: "root" }];
  return (root) => steps.reduce((places, step) => places.map(valueIn).flatMap(step), top(root));
}
