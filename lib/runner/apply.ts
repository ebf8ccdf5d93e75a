import { join } from "node:path";
import { canonicalJson } from "../encoding/json.ts";
import type { Plan } from "../workspace/plan/changes.ts";
import { describeCounts } from "../workspace/plan/counts.ts";
import { driftIn, isApproved, passesGuard, refusedIn, targetsIn } from "../workspace/plan/guard.ts";
import { deniesPlan, describeObjections, requiresApproval } from "../workspace/policy/verdicts.ts";
import type { Guard, RunRequest } from "../workspace/run/request.ts";
import type { OperationContext } from "./context.ts";
import { RunFailure } from "./failure.ts";
import { applyChanges } from "./mutate.ts";
import { makePlan, NO_CHANGES, offerPlan, planAgain, reportPlan } from "./plan.ts";
import { checkPolicy } from "./policy.ts";
import { refreshState } from "./refresh.ts";

const BASELINE_FILE = "baseline.tfvars.json";
const NAMED_IN_REFUSAL = 3;

/** Applies the plan if it is approved or needs no approval, and no policy denies it. Otherwise it reports the plan, and fails. */
export async function applyGuarded(context: OperationContext, guard: Guard): Promise<void> {
  const first = await makePlan(context);
  let [plan, summary] = [first, reportPlan(context, first)];
  let verdicts = await checkPolicy(context, plan);
  const mayApply = (): boolean =>
    !deniesPlan(verdicts) &&
    (isApproved(guard, summary) || (passesGuard(guard, plan, summary) && !requiresApproval(verdicts)));
  if (!mayApply() && !deniesPlan(verdicts)) {
    ({ plan, summary } = await planAgain(context, first));
    verdicts = await checkPolicy(context, plan);
  }
  if (plan === NO_CHANGES) return;
  if (mayApply()) return applyChanges(context, plan);
  await offerPlan(context, summary);
  if (deniesPlan(verdicts) || (requiresApproval(verdicts) && !guard.manual))
    throw new RunFailure("blocked", describeObjections(verdicts));
  throw guard.manual
    ? new RunFailure("plan-changed", "The plan is no longer the one that was approved.")
    : new RunFailure("blocked", `The plan has ${describeCounts(summary).join(", ")}, and is not approved.`);
}

/** In a root module a null input stands for the module's own value, which a further file of values cannot say. */
async function planWithValues(context: OperationContext, values: Record<string, unknown>): Promise<Plan> {
  const { host, runtime, writeValues } = context;
  if (!writeValues) {
    host.write(join(runtime.cwd, BASELINE_FILE), canonicalJson(values));
    return makePlan(context, `-var-file=${BASELINE_FILE}`);
  }
  writeValues(values);
  return makePlan(context).finally(() => writeValues({}));
}

/**
 * Applies only what Cluster API's new inputs change. What the earlier inputs would change too is drift, and is skipped.
 */
export async function applyDriven(context: OperationContext, driven: NonNullable<RunRequest["driven"]>): Promise<void> {
  const baselines: Plan[] = [];
  for (const values of context.baselines) baselines.push(await planWithValues(context, values));
  const whole = await makePlan(context);
  const drift = driftIn(whole, baselines);
  const targets = drift.length > 0 ? targetsIn(whole, drift).map((address) => `-target=${address}`) : undefined;
  let plan = whole;
  if (targets) plan = targets.length > 0 ? await makePlan(context, ...targets) : NO_CHANGES;
  reportPlan(context, plan);
  const objections = describeObjections(await checkPolicy(context, plan));
  if (objections) throw new RunFailure("blocked", objections);
  const refused = refusedIn(driven, plan, whole, baselines).map(({ address, action }) => `${action} ${address}`);
  if (refused.length > 0) {
    const more = refused.length > NAMED_IN_REFUSAL ? ` and ${refused.length - NAMED_IN_REFUSAL} more` : "";
    const what = driven === "bootstrap" ? "new bootstrap data" : "new size, version or labels";
    throw new RunFailure("blocked", `The ${what} would ${refused.slice(0, NAMED_IN_REFUSAL).join(", ")}${more}.`);
  }
  if (plan !== NO_CHANGES) await applyChanges(context, plan);
  // A plan with targets leaves some outputs as they were.
  if (targets) await refreshState(context);
}
