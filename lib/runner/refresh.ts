import { isObject, jsonEqual, parseExact } from "../encoding/json.ts";
import { changesOf, type Plan } from "../workspace/plan/changes.ts";
import type { OperationContext, RunContext } from "./context.ts";
import { checkExit, NON_INTERACTIVE, runChecked, runRuntime } from "./context.ts";
import { HAS_CHANGES, makePlan, PLAN_FILE, SAVE_PLAN } from "./plan.ts";

/** OpenTofu 1.11.0 to 1.11.5 fail with this on every refresh of a module that has an ephemeral resource. */
const REFRESH_BROKEN = /^Error: Invalid refresh-only plan$/m;
/** For Terraform of these versions, a refresh-only plan in which only outputs change is empty. */
const IGNORES_OUTPUTS = /^1\.[89]\./;

/** A value's type, as a state file writes it. */
function typeOf(value: unknown): unknown {
  if (Array.isArray(value)) return ["tuple", value.map(typeOf)];
  if (isObject(value))
    return ["object", Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, typeOf(inner)]))];
  if (typeof value === "boolean") return "bool";
  return typeof value === "string" || value === null ? "string" : "number";
}

/** Puts the outputs of an ordinary plan into the state file, with null for what is not known. */
function takeOutputs({ host, stateFile }: RunContext, { output_changes }: Plan): void {
  const state = parseExact(host.read(stateFile).toString()) as {
    serial: number;
    outputs: Record<string, { value: unknown }>;
  };
  const changed = Object.entries(output_changes ?? {})
    .map(([name, { after = null }]) => [name, { value: after, type: typeOf(after), sensitive: true }] as const)
    .filter(([name, { value }]) => !jsonEqual(value, state.outputs[name]?.value));
  if (changed.length === 0) return;
  const outputs = { ...state.outputs, ...Object.fromEntries(changed) };
  host.write(stateFile, JSON.stringify({ ...state, serial: state.serial + 1, outputs }));
}

/**
 * Brings the state's attributes and outputs up to date.
 * Neither command is enough by itself once a resource has vanished. `refresh` keeps the old value of an output that refers
 * to it, and Terraform's `apply -refresh-only` fails when its plan has nothing to apply.
 */
export async function refreshState(context: OperationContext): Promise<void> {
  const { session, sync } = context;
  sync.keepEveryResource();
  const refreshed = await session.step("apply-refresh-only", async () => {
    const planned = await runRuntime(context, ["plan", ...NON_INTERACTIVE, "-refresh-only", ...SAVE_PLAN]);
    if (REFRESH_BROKEN.test(planned.stderr)) return false;
    if (checkExit(context, planned, HAS_CHANGES).code === HAS_CHANGES)
      await runChecked(context, ["apply", ...NON_INTERACTIVE, PLAN_FILE]);
    else if (IGNORES_OUTPUTS.test(session.result.runtimeVersion ?? ""))
      await runChecked(context, ["refresh", ...NON_INTERACTIVE]);
    return true;
  });
  if (refreshed) return;
  session.print("captf: this runtime cannot refresh the module, so the outputs are taken from a plan");
  const plan = await makePlan(context);
  takeOutputs(context, plan);
  if (changesOf(plan).length > 0) session.result.unverified = true;
}
