import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { canonicalJson } from "../encoding/json.ts";
import type { Plan } from "../workspace/plan/changes.ts";
import { describeCounts } from "../workspace/plan/counts.ts";
import { driftIn, isApproved, passesGuard, refusedIn, targetsIn } from "../workspace/plan/guard.ts";
import type { Guard, RunRequest } from "../workspace/run/request.ts";
import type { Workbench } from "./commands.ts";
import { applyChanges } from "./mutate.ts";
import { announced, makePlan, NO_CHANGES, offer, planAgain } from "./plan.ts";
import { refresh } from "./refresh.ts";
import { Stop } from "./stop.ts";

const BASELINE_FILE = "baseline.tfvars.json";
const NAMED_IN_REFUSAL = 3;

/** Applies a plan only if that is approved or needs no approval. Any other is offered. */
export async function applyGuarded(bench: Workbench, guard: Guard): Promise<void> {
  const first = await makePlan(bench);
  let [plan, summary] = [first, announced(bench, first)];
  const mayApply = (): boolean => isApproved(guard, summary) || passesGuard(guard, plan, summary);
  if (!mayApply()) ({ plan, summary } = await planAgain(bench, first));
  if (plan === NO_CHANGES) return;
  if (mayApply()) return applyChanges(bench, plan);
  await offer(bench, summary);
  throw guard.manual
    ? new Stop("plan-changed", "The plan is no longer the one that was approved.")
    : new Stop("blocked", `The plan has ${describeCounts(summary).join(", ")}, and is not approved.`);
}

/** Applies what Cluster API's new inputs change in a pool, and leaves alone what the earlier inputs would change too. */
export async function applyDriven(bench: Workbench, driven: NonNullable<RunRequest["driven"]>): Promise<void> {
  const baselines: Plan[] = [];
  for (const values of bench.baselines) {
    writeFileSync(join(bench.runtime.cwd, BASELINE_FILE), canonicalJson(values));
    baselines.push(await makePlan(bench, `-var-file=${BASELINE_FILE}`));
  }
  const whole = await makePlan(bench);
  const drift = driftIn(whole, baselines);
  const targets = drift.length > 0 ? targetsIn(whole, drift).map((address) => `-target=${address}`) : undefined;
  let plan = whole;
  if (targets) plan = targets.length > 0 ? await makePlan(bench, ...targets) : NO_CHANGES;
  announced(bench, plan);
  const refused = refusedIn(driven, plan, whole, drift).map(({ address, action }) => `${action} ${address}`);
  if (refused.length > 0) {
    const more = refused.length > NAMED_IN_REFUSAL ? ` and ${refused.length - NAMED_IN_REFUSAL} more` : "";
    const what = driven === "bootstrap" ? "new bootstrap data" : "new size, version or labels";
    throw new Stop("blocked", `The ${what} would ${refused.slice(0, NAMED_IN_REFUSAL).join(", ")}${more}.`);
  }
  if (plan !== NO_CHANGES) await applyChanges(bench, plan);
  // A plan with targets leaves some outputs as they were.
  if (targets) await refresh(bench);
}
