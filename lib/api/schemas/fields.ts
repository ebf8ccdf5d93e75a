import { z } from "zod";

/** A CEL rule and what to say when it refuses. */
export type CelRule = [rule: string, message: string];

export function withRules<T extends z.ZodType>(schema: T, ...rules: CelRule[]): T {
  return schema.meta({ "x-kubernetes-validations": rules.map(([rule, message]) => ({ rule, message })) });
}

export function opt<T extends z.ZodType>(schema: T, description: string): z.ZodOptional<T> {
  return schema.optional().describe(description);
}

export function text(max: number): z.ZodString {
  return z.string().min(1).max(max);
}

export function between(min: number, max = 2 ** 31 - 1): z.ZodInt {
  return z.int().min(min).max(max);
}

export const time = z.string().meta({ format: "date-time" });
export const count = z.int().min(0);
export const stringMap = z.record(z.string(), z.string());
export const freeForm = z.record(z.string(), z.unknown()).meta({ "x-kubernetes-preserve-unknown-fields": true });
export const quantities = z.record(
  z.string(),
  z.union([z.int(), z.string()]).meta({ "x-kubernetes-int-or-string": true }),
);

/** The metadata of a list whose items are merged by their `name`. */
export const LIST_BY_NAME = { "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"] };

export const objectName = text(253).regex(/^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/);
export const nameRef = z.object({ name: objectName.describe("Its name.") });

export const conditions = opt(
  z
    .array(
      z.object({
        type: text(316).describe("What the condition is about."),
        status: z.enum(["True", "False", "Unknown"]).describe("Whether it holds."),
        reason: text(1024).describe("Why, as one word for programs."),
        message: z.string().max(32768).describe("Why, and what to do next."),
        observedGeneration: opt(count, "The generation that this condition is about."),
        lastTransitionTime: time.describe("When the status last changed."),
      }),
    )
    .max(32)
    // Only the manager writes them. As a map, their managed fields would double the object and the cost of each write.
    .meta({ "x-kubernetes-list-type": "atomic" }),
  "The latest observations of this object.",
);

export type StatusCondition = NonNullable<z.infer<typeof conditions>>[number];

export const labelSelector = z.object({
  matchLabels: opt(stringMap, "Labels that must have these values."),
  matchExpressions: opt(
    z.array(
      z.object({
        key: z.string().describe("The label."),
        operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]).describe("How to test it."),
        values: opt(z.array(z.string()), "The values, for In and NotIn."),
      }),
    ),
    "Tests that must all pass.",
  ),
});

const requirement = withRules(labelSelector.shape.matchExpressions.unwrap().element, [
  "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
  "In and NotIn need values, and the other operators take none",
]);

/** Refuses an expression whose values do not fit its operator, which would silently select nothing. */
export const strictSelector = labelSelector.extend({
  matchExpressions: opt(z.array(requirement).max(32), "Tests that must all pass."),
});
