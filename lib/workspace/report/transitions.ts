import type { TerraformStatus } from "../../api/kinds.ts";
import { type Condition, needsAttention } from "../../catalog/conditions.ts";
import { newEvent } from "../../catalog/events.ts";
import { sample } from "../../catalog/metrics.ts";
import { conditionOf } from "../status/conditions.ts";
import type { Report } from "./report.ts";

/** Undefined leaves the change to ConditionChanged. */
function specificReports(
  kind: string,
  { type, reason, message }: Condition,
  before: Condition | undefined,
  jobEnded: boolean,
): Report[] | undefined {
  const stateError = (label: "inconsistent" | "encrypted" | "corrupt" | "lost" | "locked"): Report =>
    sample("captf_state_read_errors_total", { kind, reason: label });
  const unreadable = (label: "inconsistent" | "encrypted" | "corrupt"): Report[] => [
    newEvent("StateUnreadable", message),
    stateError(label),
    sample("captf_state_backups_total", { kind, result: "skipped" }),
  ];
  const leaseWait = (label: "run_lease" | "cluster_operation" | "machine_operations"): Report =>
    sample("captf_lease_waits_total", { kind, reason: label });
  switch (reason) {
    case "Paused":
      return [newEvent("Paused", message)];
    case "NotPaused":
      return before ? [newEvent("Resumed", "The pause has ended.")] : [];
    case "Deleting":
      return [newEvent("DeletionStarted", message)];
    case "Healthy":
      return [newEvent("InstanceHealthy", message)];
    case "InstanceUnhealthy":
    case "InstanceDegraded":
    case "InstanceStopped":
    case "InstanceTerminated":
      return [newEvent("InstanceUnhealthy", message)];
    case "StateLost":
      return [newEvent("StateLost", message), stateError("lost")];
    case "StateLocked":
      return [newEvent("StateLocked", message), stateError("locked")];
    case "StateCorrupt":
      return unreadable("corrupt");
    case "StateInconsistent":
      return unreadable("inconsistent");
    case "StateEncrypted":
      return unreadable("encrypted");
    case "OutputsMissing":
    case "OutputsInvalid":
    case "FailureDomainMismatch":
    case "ProviderIDChanged":
      return [newEvent("OutputsInvalid", message), sample("captf_outputs_invalid_total", { kind, reason })];
    case "NamespaceNotAllowed":
      return [newEvent("IdentityNotAllowed", message), sample("captf_identity_denied_total", { reason: "namespace" })];
    case "IdentityNotFound":
      return [
        newEvent("ConditionChanged", `${type}: ${message}`, true),
        sample("captf_identity_denied_total", { reason: "notfound" }),
      ];
    case "WaitingForRunLease":
      return [newEvent(reason, message), leaseWait("run_lease")];
    case "WaitingForClusterOperation":
      return [newEvent(reason, message), leaseWait("cluster_operation")];
    case "WaitingForMachineOperations":
      return [newEvent(reason, message), leaseWait("machine_operations")];
    case "DriftReported":
    case "DriftPending":
    case "DriftRemediating":
      return before?.status === "True" ? [] : [newEvent("DriftDetected", message)];
    case "NoDrift":
      return before?.status === "True" ? [newEvent("DriftResolved", message)] : [];
    case "RestoreBackupNotFound":
      return [
        newEvent("ConditionChanged", `${type}: ${message}`, true),
        sample("captf_state_restores_total", { kind, result: "not_found" }),
      ];
    case "JobRejected":
    case "ImageInvalid":
    case "ImagePullFailed":
      return jobEnded ? [] : [newEvent("JobFailed", message)];
    case "IdentityNotAllowed":
    case "InputsTooLarge":
      return [newEvent("JobFailed", message)];
    // Each first apply waits for a moment, and the store's own status tells of an outage.
    case "WaitingForStateStore":
      return [];
    case "Owned":
      return before?.status === "False" ? undefined : [];
    // The Job's start or end has been reported already.
    case "ApplyRunning":
    case "ApplySucceeded":
    case "ApplyFailed":
    case "ApplyOutcomeUnknown":
    case "DestroySucceeded":
    case "DestroyFailed":
    case "JobDeadlineExceeded":
    case "DestructivePlanBlocked":
    case "PlanAwaitingApproval":
    case "PlanChanged":
    case "PolicyDenied":
    case "DriftJobRunning":
    case "DriftChecked":
    case "DriftJobFailed":
    case "DriftJobDeadlineExceeded":
    case "StateRestored":
    case "RestoreFailed":
      return [];
    default:
      return undefined;
  }
}

/** Not being ready is the normal course of things while an object is built or taken down. */
function isProblem(condition: Condition, status: TerraformStatus | undefined): boolean {
  const { type, reason } = condition;
  const inTransit = !status?.initialization?.provisioned || conditionOf(status, "Deleting")?.status === "True";
  const expected =
    type === "Ready" || type === "DeletionBlocked" || reason === "Provisioning" || reason === "InstancePending";
  return needsAttention(condition) && !(inTransit && expected);
}

/** A condition that is fine from the start is no news, and neither are the many that a first apply changes as planned. */
function isNews(found: Condition, before: TerraformStatus | undefined): boolean {
  const previous = conditionOf(before, found.type);
  if (before?.initialization?.provisioned) return previous !== undefined || needsAttention(found);
  return (found.type === "Ready" && found.status === "True") || (previous !== undefined && isProblem(previous, before));
}

/** The Events and metrics for a change of status. Since the status is stored, a restart repeats none of it. */
export function transitionReports(kind: string, before: TerraformStatus | undefined, after: TerraformStatus): Report[] {
  const reports: Report[] = [];
  for (const found of (after.conditions ?? []) as Condition[]) {
    const previous = conditionOf(before, found.type);
    // Reconciling and Stalled repeat what other conditions say.
    if (previous?.reason === found.reason || found.type === "Reconciling" || found.type === "Stalled") continue;
    const note = `${found.type} is ${found.status} (${found.reason}): ${found.message}`;
    const bad = isProblem(found, after);
    reports.push(
      ...(specificReports(kind, found, previous, before?.lastRun?.job !== after.lastRun?.job) ??
        (bad || isNews(found, before) ? [newEvent("ConditionChanged", note, bad)] : [])),
    );
  }
  if (after.initialization?.provisioned && !before?.initialization?.provisioned) {
    reports.push(newEvent("Provisioned", "The infrastructure is provisioned."));
  }
  return reports;
}
