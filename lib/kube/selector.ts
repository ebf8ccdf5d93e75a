interface Requirement {
  key: string;
  operator: "In" | "NotIn" | "Exists" | "DoesNotExist";
  values?: string[];
}

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: Requirement[];
}

export function matchesSelector(
  { matchLabels = {}, matchExpressions = [] }: LabelSelector,
  labels: Record<string, string>,
): boolean {
  const found = new Map(Object.entries(labels));
  const isOneOf = (key: string, values: string[]): boolean => values.some((value) => value === found.get(key));
  return (
    Object.entries(matchLabels).every(([key, value]) => isOneOf(key, [value])) &&
    matchExpressions.every(({ key, operator, values = [] }) => {
      const holds = operator === "In" || operator === "NotIn" ? isOneOf(key, values) : found.has(key);
      return holds === (operator === "In" || operator === "Exists");
    })
  );
}

const WORD = "[A-Za-z0-9](?:[-\\w.]*[A-Za-z0-9])?";
const KEY = `((?:${WORD}/)?${WORD})`;
const EXISTENCE = new RegExp(`^(!?)\\s*${KEY}$`);
const EQUALITY = new RegExp(`^${KEY}\\s*(!=|==?)\\s*(${WORD}|)$`);
const MEMBERSHIP = new RegExp(`^${KEY}\\s+(in|notin)\\s*\\(\\s*(${WORD}(?:\\s*,\\s*${WORD})*)\\s*\\)$`);

function parseRequirement(text: string): Requirement | undefined {
  const [, not, only] = EXISTENCE.exec(text) ?? [];
  if (only) return { key: only, operator: not ? "DoesNotExist" : "Exists" };
  const [, key, operator, values = ""] = EQUALITY.exec(text) ?? MEMBERSHIP.exec(text) ?? [];
  if (!key) return undefined;
  return { key, operator: operator === "!=" || operator === "notin" ? "NotIn" : "In", values: values.split(/\s*,\s*/) };
}

/** Reads a selector as kubectl's -l takes it. An empty one is refused, since it would select everything. */
export function parseSelector(text: string): LabelSelector | undefined {
  const matchExpressions = text.split(/,(?![^(]*\))/).map((part) => parseRequirement(part.trim()));
  return matchExpressions.every((one) => one !== undefined) ? { matchExpressions } : undefined;
}

export function isLabelValue(text: string): boolean {
  return text.length <= 63 && new RegExp(`^(${WORD})?$`).test(text);
}
