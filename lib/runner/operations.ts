import type { Operation, Step } from "../api/contract.ts";
import { notice } from "../catalog/events.ts";
import { parseOrUndefined } from "../core/json.ts";
import { planJson, summarizePlan } from "../core/plan.ts";
import type { PlanSummary } from "../core/result.ts";
import { summarizeErrors } from "./diagnostics.ts";
import { type Exit, type RuntimeSetting, runRuntime } from "./runtime.ts";
import type { Session } from "./session.ts";
import { Stop } from "./stop.ts";

export interface Bench {
  session: Session;
  runtime: RuntimeSetting;
}

const QUIET = ["-no-color", "-input=false"];
const PLAN_FILE = "captf.tfplan";
/** What `plan -detailed-exitcode` exits with when there are changes. */
const HAS_CHANGES = 2;

function checked({ session, runtime }: Bench, exit: Exit, allowed = 0): Exit {
  if (exit.code === 0 || (exit.code === allowed && !exit.killed)) return exit;
  if (runtime.interrupt.aborted) throw new Stop("interrupted", "The run was told to stop.", exit.code);
  // Masked before it is cut up, so that no secret is split into pieces that the mask does not know.
  const summary = summarizeErrors(session.mask(exit.stderr));
  const how = exit.killed
    ? `was killed (exit code ${exit.code}), perhaps for lack of memory`
    : `exited with ${exit.code}`;
  throw new Stop("step", summary || `The runtime ${how}; see the pod's log.`, exit.code);
}

export async function initialize(bench: Bench): Promise<void> {
  checked(bench, await runRuntime(bench.runtime, ["init", ...QUIET]));
}

function command(bench: Bench, step: Step, args: string[], allowed?: number): Promise<Exit> {
  return bench.session.step(step, async () => checked(bench, await runRuntime(bench.runtime, args), allowed));
}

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

/** Saves a plan and sums it up. Undefined when there is nothing to change. */
async function plan(bench: Bench, key: string): Promise<PlanSummary | undefined> {
  const { session, runtime } = bench;
  const planned = await command(
    bench,
    "plan",
    ["plan", ...QUIET, "-detailed-exitcode", `-out=${PLAN_FILE}`],
    HAS_CHANGES,
  );
  if (planned.code === 0) return undefined;
  const summary = await session.step("show-json", async () => {
    const { stdout } = checked(bench, await runRuntime(runtime, ["show", "-json", PLAN_FILE], true));
    const { data } = planJson.safeParse(parseOrUndefined(stdout));
    if (!data) throw new Stop("step", "The runtime's plan is in a format that CAPTF does not know.");
    return summarizePlan(data, key, session.request.inputsHash);
  });
  session.announce(
    notice("PlanSummary", `${summary.add} to add, ${summary.change} to change, ${summary.destroy} to destroy.`),
  );
  return { ...summary, resources: summary.resources.map(session.mask) };
}

async function apply(bench: Bench): Promise<void> {
  const { request, result } = bench.session;
  await command(bench, "validate", ["validate", "-no-color"]);
  if (!request.guard) return mutate(bench, "apply", ["-auto-approve"]);
  const summary = await plan(bench, request.guard.key);
  if (!summary) return;
  if (summary.destroy > 0) {
    result.plan = summary;
    throw new Stop(
      "blocked",
      `The plan would delete or replace ${summary.destroy} of the resources, and is not approved.`,
    );
  }
  return mutate(bench, "apply", [PLAN_FILE]);
}

/** The steps of each operation that follow `init`. */
export const OPERATION_STEPS: Partial<Record<Operation, (bench: Bench) => Promise<void>>> = {
  apply,
  destroy: (bench) => mutate(bench, "destroy", ["-auto-approve"]),
};
