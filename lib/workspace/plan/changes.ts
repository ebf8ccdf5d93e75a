import { createHmac } from "node:crypto";
import { z } from "zod";
import { PLAIN_OUTPUT } from "../../api/contract.ts";
import { MAX_LISTED_RESOURCES } from "../../api/schemas/common.ts";
import { canonicalJson, isObject, jsonEqual } from "../../encoding/json.ts";
import { compareText, truncate } from "../../encoding/text.ts";
import type { PlanSummary } from "../run/result.ts";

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
  mode: z.string().optional(),
  action_reason: z.string().optional(),
  change,
});

/** The part of `show -json` that says what will change. */
export const planJson = z.object({
  format_version: z.string().startsWith("1."),
  resource_changes: z.array(resourceChange).nullish(),
  resource_drift: z.array(resourceChange).nullish(),
  output_changes: z.record(z.string(), change).nullish(),
  action_invocations: z.array(z.looseObject({ address: z.string() })).nullish(),
});

export type Plan = z.infer<typeof planJson> & {
  /** All of `show -json`. It is kept only for a run that has rules. */
  shown?: unknown;
};
type ResourceChange = z.infer<typeof resourceChange>;

/** One thing that applying a plan does. */
export interface PlanChange extends ResourceChange {
  /** One of ACTIONS, or else the runtime's own words. */
  action: string;
  /** The attributes that it changes, with their old and new values. */
  values: unknown;
}

/** In the order in which they are listed, after any that is not known. */
const ACTIONS = ["delete", "replace", "forget", "recreate", "update", "create", "import", "move", "read"];
const LOSSES = ACTIONS.slice(0, 4);
const REPLACEMENTS = ["delete-create", "create-delete", "forget-create", "create-forget"];

export const isUnrecognized = ({ action }: PlanChange): boolean => !ACTIONS.includes(action);

/** Whether something that exists, or that the state says exists, is given up or built again. */
export const isLoss = ({ action }: PlanChange): boolean => LOSSES.includes(action);

export const hasUnknown = (marks: unknown): boolean =>
  marks === true || (typeof marks === "object" && marks !== null && Object.values(marks).some(hasUnknown));

/** Leaves out what the change leaves alone, so that an attribute which moves by itself does not void an approval. */
function difference(before: unknown, after: unknown, unknown: unknown): unknown {
  if (!hasUnknown(unknown) && jsonEqual(before, after)) return undefined;
  const alike =
    (isObject(before) && isObject(after)) ||
    (Array.isArray(before) && Array.isArray(after) && before.length === after.length);
  if (!alike || unknown === true) return [before, after, hasUnknown(unknown) && unknown];
  const [old, fresh, marks] = [before, after, unknown].map((side) => new Map(Object.entries(side ?? {})));
  const keys = new Set([old, fresh, marks].flatMap((side) => [...(side?.keys() ?? [])]));
  return Object.fromEntries([...keys].map((key) => [key, difference(old?.get(key), fresh?.get(key), marks?.get(key))]));
}

const valuesOf = ({ before, after, after_unknown }: z.infer<typeof change>): unknown =>
  difference(before, after, after_unknown);

function actionOf({ change: { actions, importing }, previous_address }: ResourceChange, vanished: boolean): string {
  const action = actions.join("-");
  if (REPLACEMENTS.includes(action)) return "replace";
  // The runtime drops a resource that its provider does not find, and plans no action for it unless to make another.
  if (vanished && (action === "create" || action === "no-op")) return action === "create" ? "recreate" : "forget";
  if (action !== "no-op") return action;
  if (importing) return "import";
  return previous_address ? "move" : "no-op";
}

const placeOf = ({ address, deposed = "" }: ResourceChange): string => `${address} ${deposed}`;

/** What the plan does to resources, by address, and then the provider's actions that it invokes. */
export function changesOf({ resource_changes, resource_drift, action_invocations }: Plan): PlanChange[] {
  const planned = new Map((resource_changes ?? []).map((resource) => [placeOf(resource), resource]));
  const vanished = (resource_drift ?? []).filter(
    ({ mode, change }) => mode !== "data" && change.actions[0] === "delete",
  );
  for (const resource of vanished)
    planned.getOrInsert(placeOf(resource), { ...resource, change: { actions: ["no-op"] } });
  const gone = new Set(vanished.map(placeOf));
  const resources = [...planned.values()]
    .map((resource) => ({
      ...resource,
      action: actionOf(resource, gone.has(placeOf(resource))),
      values: valuesOf(resource.change),
    }))
    .filter(({ action }) => action !== "no-op")
    .sort((a, b) => compareText(a.address, b.address) || compareText(a.deposed ?? "", b.deposed ?? ""));
  const invoked = (action_invocations ?? []).map(({ address, ...values }) => ({
    address,
    action: "invoke",
    change: { actions: ["invoke"] },
    values,
  }));
  return [...resources, ...invoked.sort((a, b) => compareText(canonicalJson(a), canonicalJson(b)))];
}

/** The outputs that change, other than the one that the runner adds. */
export function outputsOf({ output_changes }: Plan): [string, z.infer<typeof change>][] {
  return Object.entries(output_changes ?? {}).filter(
    ([name, { actions }]) => actions[0] !== "no-op" && name !== PLAIN_OUTPUT,
  );
}

export function changesNothing(plan: Plan): boolean {
  return changesOf(plan).length + outputsOf(plan).length === 0;
}

/** What an approval is bound to. The shape is the same without the values. */
function approvedContent(plan: Plan, changes: PlanChange[]): { whole: object; shape: object } {
  const resources = changes.map(({ address, previous_address, deposed, action, change, values }) => ({
    address,
    previous_address,
    deposed,
    actions: change.actions,
    importing: change.importing,
    attributes: values,
    recreated: action === "recreate" || undefined,
  }));
  const outputs = outputsOf(plan).map(([name, output]) => [
    name,
    { actions: output.actions, attributes: valuesOf(output) },
  ]);
  return {
    whole: { resources, outputs: Object.fromEntries(outputs) },
    shape: { resources: resources.map((resource) => ({ ...resource, attributes: undefined })) },
  };
}

/** What the two have in common. */
function shared(one: unknown, other: unknown): unknown {
  if (jsonEqual(one, other)) return one;
  if (Array.isArray(one) && Array.isArray(other) && one.length === other.length)
    return one.map((item, index) => shared(item, other[index]));
  if (!isObject(one) || !isObject(other)) return { differs: true };
  return Object.fromEntries(Object.keys({ ...one, ...other }).map((key) => [key, shared(one[key], other[key])]));
}

/**
 * Counts and lists a plan's changes, the destructive ones first. The hash binds their values and reveals none.
 * Given an `earlier` plan of the same changes, it leaves out each value that differs between the two.
 */
export function summarizePlan(plan: Plan, key: string, inputsHash: string, earlier?: Plan): PlanSummary {
  const changes = changesOf(plan);
  const hashOf = (bound: unknown): string =>
    createHmac("sha256", key)
      .update(canonicalJson({ inputsHash, ...(bound as object) }))
      .digest("hex");
  const { whole, shape } = approvedContent(plan, changes);
  const before = earlier && approvedContent(earlier, changesOf(earlier));
  const count = (action: string): number => changes.filter(({ change }) => change.actions.includes(action)).length;
  const some = (test: (change: PlanChange) => boolean): number | undefined => changes.filter(test).length || undefined;
  const listed = changes.toSorted((a, b) => ACTIONS.indexOf(a.action) - ACTIONS.indexOf(b.action));
  return {
    hash: hashOf(before && jsonEqual(shape, before.shape) ? shared(whole, before.whole) : whole),
    shapeHash: hashOf(shape),
    add: count("create"),
    change: count("update"),
    destroy: count("delete"),
    forget: some(({ action, change }) => action === "forget" || change.actions.includes("forget")),
    recreate: some(({ action }) => action === "recreate"),
    unrecognized: some(isUnrecognized),
    outputChanges: outputsOf(plan).length,
    resources: listed
      .slice(0, MAX_LISTED_RESOURCES)
      .map(({ address, action }) => `${truncate(address, 400)} (${truncate(action, 100)})`),
    truncated: listed.length > MAX_LISTED_RESOURCES,
  };
}
