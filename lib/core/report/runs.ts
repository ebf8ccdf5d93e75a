import type { WorkloadKind } from "../../api/kinds.ts";
import { DECISIONS } from "../../catalog/decisions.ts";
import { notice } from "../../catalog/events.ts";
import { sample } from "../../catalog/metrics.ts";
import type { Start } from "../decide/decision.ts";
import { parseImage } from "../image.ts";
import type { Outcome } from "../outcome.ts";
import type { InputsRecord, Run } from "../record.ts";
import { describeEnd } from "../settle.ts";
import type { Report } from "./report.ts";

export function runStarted(kind: WorkloadKind, { reason, inputs }: Start, { job, op, attempt, image }: Run): Report[] {
  const reports: Report[] = [
    notice(
      "JobCreated",
      `Created the ${op} Job ${job}, attempt ${attempt}, with ${image}. ${reason}: ${DECISIONS[reason]}`,
    ),
  ];
  if (reason === "InputsChanged") {
    reports.push(
      notice("InputsChanged", `Applying the inputs ${inputs.hash}.`),
      sample("captf_inputs_hash_changes_total", { kind }),
    );
  }
  if ("blob" in inputs && !parseImage(image).digest) {
    reports.push(notice("DigestUnknown", `No digest is recorded, so the ${op} runs whatever ${image} is now.`));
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

function endSamples(kind: WorkloadKind, { op, attempt }: Run, { result, report, took, queued }: Outcome): Report[] {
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

/** What the end of a run has to tell, given the record before and after it. */
export function runEnded(
  kind: WorkloadKind,
  run: Run,
  outcome: Outcome,
  before: InputsRecord,
  after: InputsRecord,
): Report[] {
  const { result, report, began } = outcome;
  const reports = [notice(END_EVENTS[result], describeEnd(run, outcome)), ...endSamples(kind, run, outcome)];
  if (report?.forceUnlocked) {
    reports.push(
      notice("ForceUnlocked", `The Job ${run.job} removed the state lock of a runner that had died.`),
      sample("captf_lock_force_unlocks_total", { kind }),
    );
  }
  if (run.op !== "apply" || (!began && result !== "succeeded")) return reports;
  const digest = after.inputs?.digest;
  if (!digest)
    reports.push(
      notice("DigestUnknown", `The pod named no digest for ${run.image}, so later Jobs run that reference.`),
    );
  else if (digest !== before.inputs?.digest)
    reports.push(notice("DigestPinned", `Later Jobs run the digest ${digest}.`));
  if (result === "succeeded")
    reports.push(notice("StateAdopted", `The state carries the inputs hash ${run.inputsHash}.`));
  return reports;
}
