import { newEvent } from "../catalog/events.ts";
import { parseOrUndefined } from "../encoding/json.ts";
import { sleep } from "../kube/backoff.ts";
import { type Plan, planJson, summarizePlan } from "../workspace/plan/changes.ts";
import { describeCounts } from "../workspace/plan/counts.ts";
import type { PlanSummary } from "../workspace/run/result.ts";
import { type Bench, checked, command, QUIET } from "./commands.ts";
import { runRuntime } from "./runtime.ts";
import { Stop } from "./stop.ts";

export const PLAN_FILE = "captf.tfplan";
/** What `plan -detailed-exitcode` exits with when there are changes. */
export const HAS_CHANGES = 2;
export const SAVED = ["-detailed-exitcode", `-out=${PLAN_FILE}`];
export const NO_CHANGES: Plan = { format_version: "1.0" };
/** Enough for a time in whole seconds to move on. */
const BETWEEN_PLANS = 1000;

async function show(bench: Bench, ...flags: string[]): Promise<string> {
  return checked(bench, await runRuntime(bench.runtime, ["show", ...flags, PLAN_FILE], true)).stdout;
}

/** Saves a plan, in place of the last one, and reads it. */
export async function makePlan(bench: Bench, ...flags: string[]): Promise<Plan> {
  const { code } = await command(bench, "plan", ["plan", ...QUIET, ...flags, ...SAVED], HAS_CHANGES);
  if (code === 0) return NO_CHANGES;
  return bench.session.step("show-json", async () => {
    const { data } = planJson.safeParse(parseOrUndefined(await show(bench, "-json")));
    if (!data) throw new Stop("step", "The runtime's plan is in a format that CAPTF does not know.");
    return data;
  });
}

function summarize({ session }: Bench, plan: Plan, earlier?: Plan): PlanSummary {
  const { planKey, inputsHash, baseHash = inputsHash } = session.request;
  const summary = summarizePlan(plan, planKey, baseHash, earlier);
  return { ...summary, resources: summary.resources.map(session.mask) };
}

/** Sums up the plan that the run goes by, in an Event too. */
export function announced(bench: Bench, plan: Plan): PlanSummary {
  const summary = summarize(bench, plan);
  if (plan !== NO_CHANGES) bench.session.announce(newEvent("PlanSummary", `${describeCounts(summary).join(", ")}.`));
  return summary;
}

/** Plans once more, to find the values that differ each time. An approval that was bound to those could never hold. */
export async function planAgain(bench: Bench, first: Plan): Promise<{ plan: Plan; summary: PlanSummary }> {
  await sleep(BETWEEN_PLANS, bench.runtime.interrupt);
  const plan = await makePlan(bench);
  return { plan, summary: summarize(bench, plan, first) };
}

/** Reports the saved plan as one that waits for approval, with its text stored for whoever is to judge it. */
export async function offer(bench: Bench, summary: PlanSummary): Promise<void> {
  const { session, store } = bench;
  await store.offer(summary.hash, session.mask(session.output(await show(bench, "-no-color"))));
  session.result.plan = summary;
}
