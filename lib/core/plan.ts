import { createHmac } from "node:crypto";
import { z } from "zod";
import { canonical, isObject, same } from "./json.ts";
import { MAX_LISTED_RESOURCES, type PlanSummary } from "./result.ts";
import { clip, compareText } from "./text.ts";

const change = z.object({
  actions: z.array(z.string()),
  before: z.unknown().optional(),
  after: z.unknown().optional(),
  after_unknown: z.unknown().optional(),
  importing: z.unknown().optional(),
});

const resourceChange = z.object({
  address: z.string(),
  previous_address: z.string().optional(),
  deposed: z.string().optional(),
  change,
});

/** The part of `show -json` that says what will change. */
export const planJson = z.object({
  format_version: z.string().startsWith("1."),
  resource_changes: z.array(resourceChange).nullish(),
  output_changes: z.record(z.string(), change).nullish(),
});

export type Plan = z.infer<typeof planJson>;
type ResourceChange = z.infer<typeof resourceChange>;

const hasUnknown = (marks: unknown): boolean =>
  marks === true || (typeof marks === "object" && marks !== null && Object.values(marks).some(hasUnknown));

/** Leaves out what the change leaves alone, so that an attribute which moves by itself does not void an approval. */
function difference(before: unknown, after: unknown, unknown: unknown): unknown {
  if (!hasUnknown(unknown) && same(before, after)) return undefined;
  const alike =
    (isObject(before) && isObject(after)) ||
    (Array.isArray(before) && Array.isArray(after) && before.length === after.length);
  if (!alike || unknown === true) return [before, after, hasUnknown(unknown) && unknown];
  const [old, fresh, marks] = [before, after, unknown].map((side) => new Map(Object.entries(side ?? {})));
  const keys = new Set([old, fresh, marks].flatMap((side) => [...(side?.keys() ?? [])]));
  return Object.fromEntries([...keys].map((key) => [key, difference(old?.get(key), fresh?.get(key), marks?.get(key))]));
}

function essence({ actions, before, after, after_unknown, importing }: z.infer<typeof change>): object {
  return { actions, importing, attributes: difference(before, after, after_unknown) };
}

const IN_ORDER = ["delete", "replace", "forget", "update", "create", "import", "move", "read"];

function actionOf({ change: { actions, importing }, previous_address }: ResourceChange): string {
  if (actions.includes("delete") && actions.includes("create")) return "replace";
  const action = actions.join("-");
  if (action !== "no-op") return action;
  if (importing) return "import";
  return previous_address ? "move" : "no-op";
}

/** Counts and lists a plan's changes, the destructive ones first. The hash binds their values and reveals none. */
export function summarizePlan(plan: Plan, key: string, inputsHash: string): PlanSummary {
  const changes = (plan.resource_changes ?? [])
    .filter((resource) => actionOf(resource) !== "no-op")
    .sort((a, b) => compareText(a.address, b.address) || compareText(a.deposed ?? "", b.deposed ?? ""));
  const outputs = Object.entries(plan.output_changes ?? {}).filter(([, { actions }]) => actions[0] !== "no-op");
  const bound = {
    inputsHash,
    resources: changes.map(({ change, ...where }) => ({ ...where, ...essence(change) })),
    outputs: Object.fromEntries(outputs.map(([name, change]) => [name, essence(change)])),
  };
  const count = (action: string): number => changes.filter(({ change }) => change.actions.includes(action)).length;
  const listed = changes.toSorted((a, b) => IN_ORDER.indexOf(actionOf(a)) - IN_ORDER.indexOf(actionOf(b)));
  return {
    hash: createHmac("sha256", key).update(canonical(bound)).digest("hex"),
    add: count("create"),
    change: count("update"),
    destroy: count("delete"),
    outputChanges: outputs.length,
    resources: listed
      .slice(0, MAX_LISTED_RESOURCES)
      .map((resource) => `${clip(resource.address, 400)} (${clip(actionOf(resource), 100)})`),
    truncated: listed.length > MAX_LISTED_RESOURCES,
  };
}
