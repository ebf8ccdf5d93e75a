import { approverOf } from "../../api/approver.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { DECISIONS } from "../../catalog/decisions.ts";
import { newEvent } from "../../catalog/events.ts";
import { sample } from "../../catalog/metrics.ts";
import { printable, truncate } from "../../encoding/text.ts";
import { approvalAdvice, approvesAll, waitingPlan } from "../decide/apply.ts";
import type { Start } from "../decide/decision.ts";
import { parseImage } from "../inputs/image.ts";
import { isDestructive } from "../plan/counts.ts";
import { deniesPlan, describeObjections, describeVerdict, requiresApproval } from "../policy/verdicts.ts";
import { countsAsFailure, describeEnd, driftFound } from "../record/after-run.ts";
import type { Run, WorkspaceRecord } from "../record/format.ts";
import type { RunOutcome } from "../run/outcome.ts";
import type { Snapshot } from "../snapshot.ts";
import type { Report } from "./report.ts";

export function runStartReports(
  snapshot: Snapshot,
  { reason, inputs, approval }: Start,
  { job, op, attempt, image }: Run,
): Report[] {
  const { ref, object } = snapshot;
  const { kind } = ref;
  const reports: Report[] = [
    sample("captf_reconcile_op_decisions_total", { kind, op, reason }),
    newEvent(
      "JobCreated",
      `Created the ${op} Job ${job}, attempt ${attempt}, with ${image}. ${reason}: ${DECISIONS[reason]}`,
    ),
  ];
  if (approval) {
    // The annotation of an approval ahead of the merge holds more than the hash.
    const { key } = approval;
    const approver = approverOf(object.metadata, { key, hash: object.metadata.annotations?.[key] ?? approval.hash });
    const who = approver
      ? `Approved by ${truncate(printable(approver), 500)}.`
      : "The approver is not recorded, as with kubectl annotate; the API server's audit log has the name.";
    reports.push(newEvent("PlanApproved", `Applying the approved plan ${approval.hash}. ${who}`));
  }
  if (op === "apply" && reason === "DriftRemediation")
    reports.push(newEvent("DriftRemediationStarted", `The Job ${job} undoes the drift.`));
  // Unless a plan Job made the plan, an approved apply carries on with what a blocked one began, and that was counted then.
  if (op === "apply" && reason === "InputsChanged" && (!approval || approvesAll(snapshot))) {
    reports.push(
      newEvent("InputsChanged", `Applying the inputs ${inputs.hash}.`),
      sample("captf_inputs_hash_changes_total", { kind }),
    );
  }
  if ("blob" in inputs && !parseImage(image).digest) {
    reports.push(newEvent("DigestUnknown", `No digest is recorded, so the ${op} runs whatever ${image} is now.`));
  }
  return reports;
}

const END_EVENTS = {
  succeeded: "JobSucceeded",
  failed: "JobFailed",
  deadline: "JobDeadlineExceeded",
  interrupted: "JobInterrupted",
  blocked: "DestructivePlanBlocked",
  plan_changed: "PlanChanged",
} as const;

function endSamples(kind: string, { op, attempt }: Run, { result, report, took, queued }: RunOutcome): Report[] {
  const reports: Report[] = [sample("captf_jobs_total", { kind, op, result })];
  if (took !== undefined) reports.push(sample("captf_job_duration_seconds", { kind, op, result }, took));
  if (queued !== undefined) reports.push(sample("captf_job_queue_seconds", { kind, op }, queued));
  for (const { name, durationMilliseconds } of report?.steps ?? []) {
    reports.push(sample("captf_job_step_duration_seconds", { kind, op, step: name }, durationMilliseconds / 1000));
  }
  if (result === "succeeded") reports.push(sample("captf_job_attempts", { kind, op }, attempt));
  else {
    const error_kind = report?.error?.kind ?? (result === "deadline" ? "deadline" : "unknown");
    reports.push(sample("captf_job_errors_total", { kind, op, error_kind, step: report?.error?.step ?? "none" }));
  }
  for (const action of ["add", "change", "destroy", "import"] as const) {
    const changed = report?.changes?.[action];
    if (changed) reports.push(sample("captf_resources_changed_total", { kind, op, action }, changed));
  }
  return reports;
}

function approvalReports(kind: string, { approval }: Run, { result }: RunOutcome): Report[] {
  if (result === "plan_changed") return [sample("captf_plan_approvals_total", { kind, result: "changed" })];
  if (!approval || result !== "succeeded") return [];
  const note = `The approved plan was applied, and ${approval} is removed.`;
  return approval !== ANNOTATION.approveDestructivePlan
    ? [newEvent("PlanApplied", note), sample("captf_plan_approvals_total", { kind, result: "approved" })]
    : [
        newEvent("DestructivePlanApprovalConsumed", note),
        sample("captf_destructive_plan_approvals_consumed_total", { kind }),
      ];
}

function applyReports(
  run: Run,
  { result, began }: RunOutcome,
  before: WorkspaceRecord,
  after: WorkspaceRecord,
): Report[] {
  if (!began && result !== "succeeded") return [];
  const digest = after.inputs?.digest;
  const reports: Report[] = [];
  if (!digest)
    reports.push(
      newEvent("DigestUnknown", `The pod reported no digest for ${run.image}, so later Jobs run that reference.`),
    );
  else if (digest !== before.inputs?.digest)
    reports.push(newEvent("DigestPinned", `Later Jobs run the digest ${digest}.`));
  if (result === "succeeded")
    reports.push(newEvent("StateAdopted", `The state carries the inputs hash ${run.inputsHash}.`));
  return reports;
}

function policyWarnings({ report }: RunOutcome): Report[] {
  const warnings = report?.verdicts?.filter(({ action }) => action === "Warn") ?? [];
  return warnings.map((verdict) => newEvent("PolicyWarning", describeVerdict(verdict)));
}

/** The one Event that stands for the end, with the counts that go with it. */
function endEvent(snapshot: Snapshot, run: Run, outcome: RunOutcome): Report[] {
  const { kind } = snapshot.ref;
  const { result } = outcome;
  const end = describeEnd(run, outcome);
  if (run.backup && result === "succeeded") {
    return [
      newEvent("StateRestored", `Restored serial ${run.backup.serial}.`),
      sample("captf_state_restores_total", { kind, result }),
    ];
  }
  if (run.backup && countsAsFailure(outcome))
    return [newEvent("StateRestoreFailed", end), sample("captf_state_restores_total", { kind, result: "failed" })];
  const { verdicts } = outcome.report ?? {};
  if (deniesPlan(verdicts) && !countsAsFailure(outcome))
    return [newEvent("PolicyDenied", `The Job ${run.job} changed nothing. ${describeObjections(verdicts)}`)];
  const plan = outcome.report?.plan && run.op !== "drift" ? waitingPlan(snapshot) : undefined;
  const advice = plan && approvalAdvice(snapshot, plan);
  if (run.op === "plan" && result === "succeeded")
    return [newEvent("PlanReady", advice ?? `${end} No approval is needed.`)];
  const onlyByPolicy = result === "blocked" && requiresApproval(verdicts) && !isDestructive(plan ?? {});
  return [
    newEvent(
      onlyByPolicy ? "PlanReady" : END_EVENTS[result],
      advice ? `The Job ${run.job} changed nothing. ${advice}` : end,
    ),
  ];
}

/** The Events and metrics for the end of a run, given the record before it and a snapshot with the record after it. */
export function runEndReports(after: Snapshot, before: WorkspaceRecord, run: Run, outcome: RunOutcome): Report[] {
  const { kind } = after.ref;
  const reports = [
    ...endEvent(after, run, outcome),
    ...policyWarnings(outcome),
    ...endSamples(kind, run, outcome),
    ...approvalReports(kind, run, outcome),
  ];
  if (after.record.outcomeUnknown?.job === run.job)
    reports.push(
      newEvent(
        "ApplyOutcomeUnknown",
        `The Job ${run.job} may have made resources that the state lacks. No apply or destroy runs until somebody has checked and asked for a retry.`,
      ),
    );
  if (outcome.report?.forceUnlocked) {
    reports.push(
      newEvent("ForceUnlocked", `The Job ${run.job} removed the state lock of a runner that had died.`),
      sample("captf_lock_force_unlocks_total", { kind }),
    );
  }
  const drift = run.op === "drift" ? driftFound(outcome) : undefined;
  for (const action of ["add", "change", "destroy"] as const) {
    if (drift?.[action]) reports.push(sample("captf_drift_resources_total", { kind, action }, drift[action]));
  }
  return run.op === "apply" ? [...reports, ...applyReports(run, outcome, before, after.record)] : reports;
}
