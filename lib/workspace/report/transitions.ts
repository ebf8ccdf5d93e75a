import type { WorkloadKind, WorkloadStatus } from "../../api/kinds.ts";
import { type Finding, isBad } from "../../catalog/conditions.ts";
import { notice } from "../../catalog/events.ts";
import { sample } from "../../catalog/metrics.ts";
import { same } from "../../encoding/json.ts";
import { conditionOf } from "../status/conditions.ts";
import type { Report } from "./report.ts";

/** Undefined leaves the change to ConditionChanged. */
function particular(
  kind: WorkloadKind,
  { type, reason, message }: Finding,
  before: Finding | undefined,
  jobEnded: boolean,
): Report[] | undefined {
  const stateError = (label: "inconsistent" | "encrypted" | "corrupt" | "lost" | "locked"): Report =>
    sample("captf_state_read_errors_total", { kind, reason: label });
  const unreadable = (label: "inconsistent" | "encrypted" | "corrupt"): Report[] => [
    notice("StateUnreadable", message),
    stateError(label),
    sample("captf_state_backups_total", { kind, result: "skipped" }),
  ];
  const leaseWait = (label: "run_lease" | "cluster_operation" | "machine_operations"): Report =>
    sample("captf_lease_waits_total", { kind, reason: label });
  switch (reason) {
    case "Paused":
      return [notice("Paused", message)];
    case "NotPaused":
      return before ? [notice("Resumed", "The pause has ended.")] : [];
    case "Deleting":
      return [notice("DeletionStarted", message)];
    case "Healthy":
      return [notice("InstanceHealthy", message)];
    case "InstanceUnhealthy":
    case "InstanceDegraded":
    case "InstanceStopped":
    case "InstanceTerminated":
      return [notice("InstanceUnhealthy", message)];
    case "StateLost":
      return [notice("StateLost", message), stateError("lost")];
    case "StateLocked":
      return [notice("StateLocked", message), stateError("locked")];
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
      return [notice("OutputsInvalid", message), sample("captf_outputs_invalid_total", { kind, reason })];
    case "NamespaceNotAllowed":
      return [notice("IdentityNotAllowed", message), sample("captf_identity_denied_total", { reason: "namespace" })];
    case "IdentityNotFound":
      return [
        notice("ConditionChanged", `${type}: ${message}`, true),
        sample("captf_identity_denied_total", { reason: "notfound" }),
      ];
    case "WaitingForRunLease":
      return [notice(reason, message), leaseWait("run_lease")];
    case "WaitingForClusterOperation":
      return [notice(reason, message), leaseWait("cluster_operation")];
    case "WaitingForMachineOperations":
      return [notice(reason, message), leaseWait("machine_operations")];
    case "DriftReported":
    case "DriftPending":
    case "DriftRemediating":
      return before?.status === "True" ? [] : [notice("DriftDetected", message)];
    case "NoDrift":
      return before?.status === "True" ? [notice("DriftResolved", message)] : [];
    case "RestoreBackupNotFound":
      return [
        notice("ConditionChanged", `${type}: ${message}`, true),
        sample("captf_state_restores_total", { kind, result: "not_found" }),
      ];
    case "JobRejected":
    case "ImageInvalid":
    case "ImagePullFailed":
      return jobEnded ? [] : [notice("JobFailed", message)];
    case "IdentityNotAllowed":
    case "InputsTooLarge":
      return [notice("JobFailed", message)];
    // The Job's start or end has been reported already.
    case "ApplySucceeded":
    case "ApplyFailed":
    case "ApplyOutcomeUnknown":
    case "DestroySucceeded":
    case "DestroyFailed":
    case "JobDeadlineExceeded":
    case "DestructivePlanBlocked":
    case "PlanAwaitingApproval":
    case "PlanChanged":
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
function isExpected({ type, reason }: Finding, status: WorkloadStatus): boolean {
  const inTransit = !status.initialization?.provisioned || conditionOf(status, "Deleting")?.status === "True";
  return (
    inTransit &&
    (type === "Ready" || type === "DeletionBlocked" || reason === "Provisioning" || reason === "InstancePending")
  );
}

/** What a change of status has to tell. Since the status is stored, a restart repeats none of it. */
export function transitions(kind: WorkloadKind, before: WorkloadStatus | undefined, after: WorkloadStatus): Report[] {
  const reports: Report[] = [];
  for (const found of (after.conditions ?? []) as Finding[]) {
    const previous = conditionOf(before, found.type);
    if (previous?.reason === found.reason) continue;
    // A condition that starts out well is no news.
    const news = previous !== undefined || isBad(found);
    const note = `${found.type} is ${found.status} (${found.reason}): ${found.message}`;
    const bad = isBad(found) && !isExpected(found, after);
    reports.push(
      ...(particular(kind, found, previous, before?.lastRun?.job !== after.lastRun?.job) ??
        (news ? [notice("ConditionChanged", note, bad)] : [])),
    );
  }
  if (after.initialization?.provisioned && !before?.initialization?.provisioned) {
    reports.push(notice("Provisioned", "The infrastructure is provisioned."));
  }
  if (!same(before?.failureDomains, after.failureDomains)) {
    const names = after.failureDomains?.map(({ name }) => name).join(", ") ?? "none";
    reports.push(notice("FailureDomainsChanged", `The failure domains are: ${names}.`));
  }
  return reports;
}
