import { ANNOTATION } from "../../api/keys.ts";
import type { InputsRecord } from "../record.ts";
import type { PlanSummary } from "../result.ts";
import type { Snapshot } from "../snapshot.ts";
import { ownState } from "../state-verdict.ts";
import { RECHECK, type Start, type Wait, wait } from "./decision.ts";
import { isForced, launch, requestedRun } from "./launch.ts";

export const MAX_REMEDIATIONS = 3;

export function wantsRemediation(snapshot: Snapshot): boolean {
  const { role, object, record } = snapshot;
  if (!role.mutable || object.spec.drift?.action !== "Remediate" || !record.drift) return false;
  return record.drift.failures < MAX_REMEDIATIONS || requestedRun(snapshot) === "retry";
}

/** Why an apply is due, if one is. */
export function applyCause(
  snapshot: Snapshot,
): "FirstApply" | "InputsChanged" | "LastApplyFailed" | "DriftRemediation" | undefined {
  const { role, record, desired } = snapshot;
  const applied = ownState(snapshot)?.inputsHash;
  if (!applied) return "FirstApply";
  if (role.mutable && desired?.rendered && desired.rendered.hash !== applied) return "InputsChanged";
  const last = record.verdicts.apply;
  // A failed remediation has a limit of its own.
  if (last?.ok === false && (!last.remediation || (requestedRun(snapshot) === "retry" && !wantsRemediation(snapshot))))
    return "LastApplyFailed";
  // A restore can bring back the hash of inputs that others have replaced in the infrastructure since.
  if (role.mutable && desired?.rendered && record.inputs && record.inputs.hash !== applied) return "InputsChanged";
  return wantsRemediation(snapshot) ? "DriftRemediation" : undefined;
}

/** Whether every change needs an approval. A first apply on an empty state has nothing to harm. */
export function isManual(snapshot: Snapshot): boolean {
  const state = ownState(snapshot);
  const untouched = snapshot.state.is === "missing" || (state?.resources === 0 && !state.inputsHash);
  return snapshot.role.guarded && snapshot.object.spec.applyPolicy === "Manual" && !untouched;
}

/** The recorded plan, as long as it is a plan of the current inputs. */
export function currentPlan({ record, desired }: Snapshot): InputsRecord["plan"] {
  const current = desired?.rendered?.hash;
  return current === undefined || record.plan?.inputsHash === current ? record.plan : undefined;
}

function isEmptyPlan({ resources, truncated, outputChanges }: PlanSummary): boolean {
  return resources.length === 0 && !truncated && outputChanges === 0;
}

/** The plan that cannot be applied without an approval, and the annotation that would give it. */
export function waitingPlan(snapshot: Snapshot): (NonNullable<InputsRecord["plan"]> & { key: string }) | undefined {
  const plan = currentPlan(snapshot);
  // A plan that the runtime would not call empty waits, whatever its summary lists.
  if (!plan || (isEmptyPlan(plan) && !plan.changed)) return undefined;
  if (isManual(snapshot)) return { ...plan, key: ANNOTATION.approvePlan };
  return plan.destroy > 0 ? { ...plan, key: ANNOTATION.approveDestructivePlan } : undefined;
}

export function approvalAdvice(
  { ref }: Snapshot,
  { add, change, destroy, hash, key }: PlanSummary & { key: string },
): string {
  const command = `kubectl -n ${ref.namespace} annotate --overwrite ${ref.kind.toLowerCase()} ${ref.name} ${key}=${hash}`;
  return `A plan with ${add} to add, ${change} to change and ${destroy} to destroy waits; see status.plan. Change the inputs, or approve it: ${command}`;
}

/** The message of a waiting plan ends in a command for those who have only kubectl. */
export function withoutKubectlAdvice(message: string): string {
  return message.replace(/; see status\.plan.*/, ".");
}

export function applyDue(snapshot: Snapshot): Start | Wait | undefined {
  const { role, record, desired, object, now } = snapshot;
  const reason = applyCause(snapshot);
  if (desired?.problem && (reason || role.mutable)) {
    return wait("DependenciesNotReady", desired.problem.message, {
      wanted: "apply",
      until: desired.recheck ? now + RECHECK : undefined,
    });
  }
  // What was applied once must not be applied again with other inputs, unless its kind is mutable.
  const inputs = role.mutable || reason === "FirstApply" ? desired?.rendered : record.inputs;
  if (!reason || !inputs) return undefined;

  const waiting = waitingPlan(snapshot);
  if (waiting && object.metadata.annotations?.[waiting.key] === waiting.hash) {
    return launch(snapshot, { op: "apply", reason, inputs, approval: { key: waiting.key, hash: waiting.hash } });
  }
  if (isForced(snapshot) && !waiting?.destroy) return launch(snapshot, { op: "apply", reason, inputs });
  if (waiting && requestedRun(snapshot) !== "retry")
    return wait("AwaitingApproval", approvalAdvice(snapshot, waiting), { wanted: "apply" });
  const unplanned = isManual(snapshot) && (waiting || !currentPlan(snapshot));
  return launch(snapshot, { op: unplanned ? "plan" : "apply", reason, inputs });
}
