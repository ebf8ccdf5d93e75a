import { isObject, jsonEqual } from "../../encoding/json.ts";
import type { Guard, RunRequest } from "../run/request.ts";
import type { PlanSummary } from "../run/result.ts";
import { changesOf, isLoss, isUnrecognized, type Plan, type PlanChange } from "./changes.ts";

/** Whether the plan is the approved one. */
export function isApproved({ approved, approvedShape }: Guard, { hash, shapeHash }: PlanSummary): boolean {
  return hash === approved || (approvedShape !== undefined && shapeHash === approvedShape);
}

/** Whether the plan may be applied with no approval. */
export function passesGuard({ manual, allows }: Guard, plan: Plan, { outputChanges }: PlanSummary): boolean {
  const changes = changesOf(plan);
  if (manual) return allows === "outputs" ? changes.every(isRead) : changes.length + outputChanges === 0;
  const allowed = (change: PlanChange): boolean =>
    (allows === "recreation" && change.action === "recreate") || (allows === "tainted" && isTainted(change));
  return changes.every((change) => !isUnrecognized(change) && (!isLoss(change) || allowed(change)));
}

const isTainted = ({ action, action_reason }: PlanChange): boolean =>
  action === "replace" && action_reason === "replace_because_tainted";

const isRead = ({ action }: PlanChange): boolean => action === "read";

/** The changes for which every baseline takes the same action on the same resource, in a way that is `alike`. */
function sharedWith(
  plan: Plan,
  baselines: Plan[],
  alike: (one: PlanChange, other: PlanChange) => boolean,
): PlanChange[] {
  const known = baselines.map((baseline) => Map.groupBy(changesOf(baseline), ({ address }) => address));
  const isIn = (baseline: Map<string, PlanChange[]>, change: PlanChange): boolean =>
    baseline.get(change.address)?.some((other) => other.action === change.action && alike(change, other)) ?? false;
  return changesOf(plan).filter((change) => !isRead(change) && known.every((baseline) => isIn(baseline, change)));
}

/** The changes that the pool's earlier inputs call for too, so that the new ones did not cause them. */
export function driftIn(plan: Plan, baselines: Plan[]): PlanChange[] {
  return sharedWith(plan, baselines, (one, other) => jsonEqual(one.values, other.values));
}

/** The addresses that the new inputs change. */
export function targetsIn(plan: Plan, drift: PlanChange[]): string[] {
  const spared = new Set(drift.map(({ address }) => address));
  return [
    ...new Set(
      changesOf(plan).flatMap((change) => (isRead(change) || spared.has(change.address) ? [] : change.address)),
    ),
  ];
}

/**
 * Nothing in a plan says which resources are a pool's instances. A launch template is told from them by being one
 * resource among others, with no `count` or `for_each`, whose ID is no part of a provider ID.
 */
function isLaunchTemplate({ address, action, change }: PlanChange, whole: Plan): boolean {
  const id = isObject(change.before) && change.before.id;
  const providerIds = ["provider_id", "provider_id_list"].flatMap((name) => whole.output_changes?.[name]?.before ?? []);
  const named =
    typeof id === "string" && providerIds.some((one) => String(one).toLowerCase().includes(id.toLowerCase()));
  const alone = (whole.resource_changes ?? []).filter(({ mode }) => mode !== "data").length < 2;
  return action === "replace" && !address.includes("]") && !named && !alone;
}

/** What keeps a plan of Cluster API's inputs from being applied at once. `whole` is the same plan with no targets. */
export function refusedIn(
  driven: NonNullable<RunRequest["driven"]>,
  plan: Plan,
  whole: Plan,
  baselines: Plan[],
): PlanChange[] {
  const risky = changesOf(plan).filter((change) => isLoss(change) || isUnrecognized(change));
  // What was due to be replaced is drift even if a new size changes its values, unless an unfinished apply tainted it.
  const unfinished = baselines.length > 1;
  const wasDue = (one: PlanChange, other: PlanChange): boolean =>
    jsonEqual(one.values, other.values) || (driven === "scaling" && isLoss(one) && !(unfinished && isTainted(one)));
  const drifted = new Set(sharedWith(whole, baselines, wasDue).map(({ address }) => address));
  // No input asks for a resource to be forgotten, or to be built again because it was not found.
  const asked = (change: PlanChange): boolean =>
    change.change.actions.includes("delete") &&
    (driven === "scaling" || (risky.length === 1 && isLaunchTemplate(change, whole)));
  return risky.filter((change) => drifted.has(change.address) || isUnrecognized(change) || !asked(change));
}
