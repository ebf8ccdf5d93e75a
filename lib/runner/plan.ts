import { newEvent } from "../catalog/events.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import { sleep } from "../kube/backoff.ts";
import { type Plan, planJson, summarizePlan } from "../workspace/plan/changes.ts";
import { describeCounts } from "../workspace/plan/counts.ts";
import { changesHashOf } from "../workspace/plan/signature.ts";
import type { PlanSummary } from "../workspace/run/result.ts";
import { NON_INTERACTIVE, type RunContext, runChecked } from "./context.ts";
import { RunFailure } from "./failure.ts";
import { runLoading } from "./loading.ts";

export const PLAN_FILE = "captf.tfplan";
/** What `plan -detailed-exitcode` exits with when there are changes. */
export const HAS_CHANGES = 2;
export const SAVE_PLAN = ["-detailed-exitcode", `-out=${PLAN_FILE}`];
export const NO_CHANGES: Plan = { format_version: "1.0" };
/** Long enough for a timestamp in whole seconds to change. */
const BETWEEN_PLANS = 1000;

async function show(context: RunContext, ...flags: string[]): Promise<string> {
  return (await runChecked(context, ["show", ...flags, PLAN_FILE], { capture: true })).stdout;
}

/** Saves a plan, in place of the last one, and reads it. */
export async function makePlan(context: RunContext, ...flags: string[]): Promise<Plan> {
  const { code } = await context.session.step("plan", () =>
    runLoading(context, ["plan", ...NON_INTERACTIVE, ...flags, ...SAVE_PLAN], HAS_CHANGES),
  );
  if (code === 0) return NO_CHANGES;
  return context.session.step("show-json", async () => {
    const shown = parseOrUndefined(await show(context, "-json"));
    const { data } = planJson.safeParse(shown);
    if (!data) throw new RunFailure("step", "The runtime's plan is in a format that CAPTF does not know.");
    for (const name of context.session.request.volatileOutputs ?? []) delete data.output_changes?.[name];
    context.onPlan?.(data);
    return context.session.request.policy ? { ...data, shown } : data;
  });
}

function summarize({ session }: RunContext, plan: Plan, earlier?: Plan): PlanSummary {
  const { planKey, inputsHash, baseHash = inputsHash } = session.request;
  const summary = summarizePlan(plan, planKey, baseHash, earlier);
  return { ...summary, resources: summary.resources.map(session.mask), changesHash: changesHashOf(plan, session.mask) };
}

/** Summarizes the plan, and emits the summary as an Event. */
export function reportPlan(context: RunContext, plan: Plan): PlanSummary {
  const summary = summarize(context, plan);
  if (plan !== NO_CHANGES) context.session.emit(newEvent("PlanSummary", `${describeCounts(summary).join(", ")}.`));
  return summary;
}

/** Plans once more, to find the values that differ each time. An approval that included those would never match. */
export async function planAgain(context: RunContext, first: Plan): Promise<{ plan: Plan; summary: PlanSummary }> {
  await sleep(BETWEEN_PLANS, context.runtime.interrupt);
  const plan = await makePlan(context);
  return { plan, summary: summarize(context, plan, first) };
}

/** Reports the saved plan as one that waits for approval, and stores its text for the reviewer. */
export async function offerPlan(context: RunContext, summary: PlanSummary): Promise<void> {
  const { session, backend } = context;
  await backend.savePlanText(summary.hash, session.mask(session.shownOutput(await show(context, "-no-color"))));
  session.result.plan = summary;
}
