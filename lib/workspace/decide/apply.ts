import { ANNOTATION, APPROVALS } from "../../api/keys.ts";
import { approvalHash, describeCounts, isDestructive } from "../plan/counts.ts";
import { deniesPlan, describeObjections, requiresApproval } from "../policy/verdicts.ts";
import type { RecordedPlan, WorkspaceRecord } from "../record/format.ts";
import type { Guard } from "../run/request.ts";
import type { Snapshot } from "../snapshot.ts";
import { advanceApproval } from "./advance-approval.ts";
import { POLL_INTERVAL, type Start, type Wait, wait } from "./decision.ts";
import { drivenDue, drivenRefusal } from "./driven.ts";
import { denialWait, isPolicyOutdated } from "./policy.ts";
import { startOrWait } from "./preconditions.ts";
import { isForced, isOutcomeUnknown, requestedRun } from "./requests.ts";
import { ownState } from "./state.ts";
import { variablesWait } from "./variables.ts";

export const MAX_REMEDIATIONS = 3;

/** Whether somebody has asked for the reported drift to be undone, this once. */
function remediationRequested(snapshot: Snapshot): boolean {
  return requestedRun(snapshot) === "remediate" || snapshot.record.drift?.requested === true;
}

export function wantsRemediation(snapshot: Snapshot): boolean {
  const { mutable, remediatesDrift, record } = snapshot;
  if (!mutable || !record.drift) return false;
  if (remediationRequested(snapshot)) return true;
  return remediatesDrift && (record.drift.failures < MAX_REMEDIATIONS || requestedRun(snapshot) === "retry");
}

/** Why an apply is due, if one is. */
export function applyReason(
  snapshot: Snapshot,
): "FirstApply" | "InputsChanged" | "LastApplyFailed" | "DriftRemediation" | undefined {
  const { mutable, record, desired } = snapshot;
  const applied = ownState(snapshot)?.inputsHash;
  if (!applied) return "FirstApply";
  if (mutable && desired?.rendered && desired.rendered.hash !== applied) return "InputsChanged";
  if (record.verdicts.driven?.ok === false) return "LastApplyFailed";
  const last = record.verdicts.apply;
  // A failed remediation has a limit of its own.
  if (last?.ok === false && (!last.remediation || (requestedRun(snapshot) === "retry" && !wantsRemediation(snapshot))))
    return "LastApplyFailed";
  // A restore can bring back the hash of inputs that others have replaced in the infrastructure since.
  if (mutable && desired?.rendered && record.inputs && record.inputs.hash !== applied) return "InputsChanged";
  if (wantsRemediation(snapshot)) return "DriftRemediation";
  // Only a run that answers a retry ends an unknown outcome.
  return record.outcomeUnknown ? "LastApplyFailed" : undefined;
}

/** Whether the policy makes every change wait. A first apply on an empty state has nothing to harm. */
function isManual(snapshot: Snapshot): boolean {
  const state = ownState(snapshot);
  const untouched = snapshot.state.is === "missing" || (state?.resources === 0 && !state.inputsHash);
  return snapshot.object.spec.applyPolicy === "Manual" && !untouched;
}

/** Whether every change to a resource needs an approval. A restored state may not list all that exists. */
export const approvesAll = (snapshot: Snapshot): boolean => isManual(snapshot) || snapshot.record.restored === true;

/** The recorded plan, as long as it is a plan of the current inputs. New bootstrap data does not count. */
export function currentPlan({ record, desired }: Snapshot): WorkspaceRecord["plan"] {
  const current = desired?.rendered?.baseHash;
  return current === undefined || record.plan?.inputsHash === current ? record.plan : undefined;
}

/** The plan that a policy denies, or that a rule could not be evaluated on. */
export function deniedPlan(snapshot: Snapshot): RecordedPlan | undefined {
  const plan = currentPlan(snapshot);
  return plan && deniesPlan(plan.verdicts) && !isPolicyOutdated(snapshot, plan) ? plan : undefined;
}

/** Whether a plan needs an approval even if the apply is forced. */
export function outranksForce(plan: RecordedPlan | undefined): boolean {
  return plan !== undefined && (isDestructive(plan) || requiresApproval(plan.verdicts));
}

type WaitingPlan = RecordedPlan & {
  /** The annotation that approves it, and the value that this needs. */
  key: string;
  approvalHash: string;
};

/** The plan that cannot be applied without an approval. */
export function waitingPlan(snapshot: Snapshot): WaitingPlan | undefined {
  const plan = currentPlan(snapshot);
  if (!plan || deniesPlan(plan.verdicts)) return undefined;
  const named = { ...plan, approvalHash: approvalHash(plan.hash, plan.digest) };
  if (!approvesAll(snapshot) && isDestructive(plan)) return { ...named, key: ANNOTATION.approveDestructivePlan };
  if (requiresApproval(plan.verdicts)) return { ...named, key: ANNOTATION.approvePlan };
  if (!approvesAll(snapshot)) return undefined;
  // A plan that the runner has refused waits, whatever its summary lists.
  const changes =
    plan.changed || plan.resources.length > 0 || plan.truncated || (isManual(snapshot) && plan.outputChanges > 0);
  return changes ? { ...named, key: ANNOTATION.approvePlan } : undefined;
}

export function approvalAdvice(snapshot: Snapshot, plan: WaitingPlan): string {
  const { ref, record } = snapshot;
  const command = `kubectl -n ${ref.namespace} annotate --overwrite ${ref.kind.toLowerCase()} ${ref.name} ${plan.key}=${plan.approvalHash}`;
  const counts = describeCounts(plan);
  const origin = record.fromGo ? "adopted from the Go provider" : "restored, pushed or imported";
  const byGuard = drivenRefusal(snapshot) ?? (record.restored && `The state was ${origin}.`);
  const why = [byGuard, describeObjections(plan.verdicts)].filter(Boolean).join(" ");
  return `${why ? `${why} ` : ""}A plan with ${counts.slice(0, -1).join(", ")} and ${counts.at(-1)} waits; see status.plan. Change the inputs, or approve it: ${command}`;
}

/** What the runner may apply. `sameCredentials` says that they are those of the last apply. */
export function guardOf(
  snapshot: Snapshot,
  { reason, inputs, approval }: Start,
  sameCredentials: boolean,
): Guard | undefined {
  const { mutable, record } = snapshot;
  const plan = approval && currentPlan(snapshot);
  const approved = plan && {
    approved: plan.hash,
    approvedShape: (plan.exactInputsHash ?? inputs.hash) === inputs.hash ? undefined : plan.shapeHash,
  };
  if (isManual(snapshot) && !isForced(snapshot)) return { manual: true, ...approved };
  if (record.restored) return { manual: true, allows: "outputs", ...approved };
  if (mutable)
    return {
      manual: false,
      allows: reason === "DriftRemediation" && sameCredentials ? "recreation" : undefined,
      ...approved,
    };
  // A machine is applied again only to finish what its first apply began.
  if (ownState(snapshot)?.resources) return { manual: false, allows: "tainted", ...approved };
  // Its first apply is planned only for rules to see.
  return snapshot.policy?.run && { manual: false, ...approved };
}

/** The message of a waiting plan ends in a command for those who have only kubectl. */
export function withoutKubectlAdvice(message: string): string {
  return message.replace(/; see status\.plan.*/, ".");
}

function approvingAnnotation(snapshot: Snapshot, hash: string): string | undefined {
  const { annotations } = snapshot.object.metadata;
  return APPROVALS.find((key) =>
    key === ANNOTATION.approvePreview ? advanceApproval(snapshot)?.hash === hash : annotations?.[key] === hash,
  );
}

export function applyDue(snapshot: Snapshot): Start | Wait | undefined {
  const { mutable, record, desired, now } = snapshot;
  const driven = drivenDue(snapshot);
  if (driven) return driven;
  const reason = applyReason(snapshot);
  if (desired?.problem && (reason || mutable)) {
    return wait("DependenciesNotReady", desired.problem.message, {
      wanted: "apply",
      until: desired.recheck ? now + POLL_INTERVAL : undefined,
    });
  }
  // What was applied once must not be applied again with other inputs, unless its kind is mutable.
  const inputs = mutable || reason === "FirstApply" ? desired?.rendered : record.inputs;
  if (!reason || !inputs) return undefined;
  const unchecked = variablesWait(snapshot);
  if (unchecked) return unchecked;

  const denied = deniedPlan(snapshot);
  if (denied && requestedRun(snapshot) !== "retry") return denialWait(denied);
  const waiting = waitingPlan(snapshot);
  const key = waiting && approvingAnnotation(snapshot, waiting.approvalHash);
  if (key) return startOrWait(snapshot, { op: "apply", reason, inputs, approval: { key, hash: waiting.approvalHash } });
  if (isForced(snapshot) && !record.restored && !outranksForce(waiting))
    return startOrWait(snapshot, { op: "apply", reason, inputs });
  const plan = currentPlan(snapshot);
  const outdated = plan !== undefined && isPolicyOutdated(snapshot, plan);
  if (waiting && !outdated && requestedRun(snapshot) !== "retry")
    return wait("AwaitingApproval", approvalAdvice(snapshot, waiting), { wanted: "apply" });
  // A plan that is made after an apply of unknown outcome would invite an approval of what that has made already.
  const unplanned = approvesAll(snapshot) && (waiting || denied || outdated || !plan) && !isOutcomeUnknown(snapshot);
  return startOrWait(snapshot, { op: unplanned ? "plan" : "apply", reason, inputs });
}
