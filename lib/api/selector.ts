import type { z } from "zod";
import type { labelSelector } from "./schemas/fields.ts";

type Selector = z.infer<typeof labelSelector>;

export function matchesSelector(
  { matchLabels = {}, matchExpressions = [] }: Selector,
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
