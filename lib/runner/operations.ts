import type { Operation } from "../api/contract.ts";
import { notice } from "../catalog/events.ts";
import { parseOrUndefined } from "../core/json.ts";
import { type Plan, planJson, summarizePlan } from "../core/plan.ts";
import type { PlanSummary } from "../core/result.ts";
import { type Bench, checked, command, QUIET } from "./commands.ts";
import { runRuntime } from "./runtime.ts";
import { Stop } from "./stop.ts";

const PLAN_FILE = "captf.tfplan";
/** What `plan -detailed-exitcode` exits with when there are changes. */
const HAS_CHANGES = 2;
const SAVED = ["-detailed-exitcode", `-out=${PLAN_FILE}`];
const NO_CHANGES: Plan = { format_version: "1.0" };

/** A step that changes infrastructure. */
async function mutate(bench: Bench, step: "apply" | "destroy", args: string[]): Promise<void> {
  const { session, runtime } = bench;
  const { changes } = await session.step(step, async () => {
    session.result.began = true;
    const exit = await runRuntime(runtime, [step, ...QUIET, ...args]);
    if (exit.killed) session.result.unsaved = true;
    return checked(bench, exit);
  });
  if (!changes) return;
  session.result.changes = changes;
  const { add, change, destroy, import: imported } = changes;
  session.announce(
    notice("ResourcesChanged", `${add} added, ${change} changed, ${destroy} destroyed, ${imported} imported.`),
  );
}

async function show(bench: Bench, ...flags: string[]): Promise<string> {
  return checked(bench, await runRuntime(bench.runtime, ["show", ...flags, PLAN_FILE], true)).stdout;
}

/** Saves a plan and sums it up. */
async function makePlan(bench: Bench, ...flags: string[]): Promise<{ summary: PlanSummary; empty: boolean }> {
  const { session } = bench;
  const { planKey, inputsHash } = session.request;
  const { code } = await command(bench, "plan", ["plan", ...QUIET, ...flags, ...SAVED], HAS_CHANGES);
  if (code === 0) return { summary: summarizePlan(NO_CHANGES, planKey, inputsHash), empty: true };
  const summary = await session.step("show-json", async () => {
    const { data } = planJson.safeParse(parseOrUndefined(await show(bench, "-json")));
    if (!data) throw new Stop("step", "The runtime's plan is in a format that CAPTF does not know.");
    return summarizePlan(data, planKey, inputsHash);
  });
  session.announce(
    notice("PlanSummary", `${summary.add} to add, ${summary.change} to change, ${summary.destroy} to destroy.`),
  );
  return { summary: { ...summary, resources: summary.resources.map(session.mask) }, empty: false };
}

/** Reports a plan that is to wait for approval, with its text stored for whoever is to judge it. */
async function offer(bench: Bench, summary: PlanSummary): Promise<void> {
  const { session, store } = bench;
  const text = session.mask(await show(bench, "-no-color"));
  await store.offer(summary.hash, text);
  session.result.plan = summary;
}

const validate = (bench: Bench): Promise<unknown> => command(bench, "validate", ["validate", "-no-color"]);

/**
 * Neither single command will do once a resource has vanished. `refresh` keeps the old value of an output that refers
 * to it, and Terraform's `apply -refresh-only` fails from the second time on, when its plan has nothing to apply.
 */
function refresh(bench: Bench): Promise<void> {
  const { session, runtime } = bench;
  return session.step("apply-refresh-only", async () => {
    const planned = await runRuntime(runtime, ["plan", ...QUIET, "-refresh-only", ...SAVED]);
    if (checked(bench, planned, HAS_CHANGES).code === HAS_CHANGES)
      checked(bench, await runRuntime(runtime, ["apply", ...QUIET, PLAN_FILE]));
  });
}

async function apply(bench: Bench): Promise<void> {
  const { guard } = bench.session.request;
  await validate(bench);
  if (!guard) return mutate(bench, "apply", ["-auto-approve"]);
  const { summary, empty } = await makePlan(bench);
  if (empty) return;
  if (summary.hash === guard.approved || (!guard.manual && summary.destroy === 0))
    return mutate(bench, "apply", [PLAN_FILE]);
  await offer(bench, summary);
  throw guard.manual
    ? new Stop("plan-changed", "The plan is no longer the one that was approved.")
    : new Stop("blocked", `The plan would delete or replace ${summary.destroy} of the resources, and is not approved.`);
}

/** The steps that follow `init`, for each operation that works on the module. */
export const OPERATION_STEPS: Record<Exclude<Operation, "restore">, (bench: Bench) => Promise<unknown>> = {
  apply,
  refresh,
  destroy: (bench) => mutate(bench, "destroy", ["-auto-approve"]),
  async plan(bench) {
    await validate(bench);
    const { summary, empty } = await makePlan(bench);
    if (empty) bench.session.result.plan = summary;
    else await offer(bench, summary);
  },
  async drift(bench) {
    await refresh(bench);
    bench.session.result.plan = (await makePlan(bench, "-refresh=false")).summary;
  },
};
