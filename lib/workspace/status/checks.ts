import { isCheck } from "../../api/contract.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { type Condition, newCondition, type ReasonOf } from "../../catalog/conditions.ts";
import { printable, truncate } from "../../encoding/text.ts";
import { MAX_REMEDIATIONS, wantsRemediation } from "../decide/apply.ts";
import { type Start, type Wait, waitOf } from "../decide/decision.ts";
import { requestedBackup, restoreRequest, restoreResult } from "../decide/restore.ts";
import type { Snapshot } from "../snapshot.ts";
import { queueReason, startProblemMessage } from "./waits.ts";

export function driftJobCondition({ run, record }: Snapshot, decision: Wait | Start): Condition {
  const condition = (reason: string, message: string): Condition =>
    newCondition("DriftJobSucceeded", reason as ReasonOf<"DriftJobSucceeded">, message);
  if (run?.is === "starting" && run.problem && isCheck(run.run.op))
    return condition("DriftJobFailed", startProblemMessage(run.run, run.problem));
  if (run?.is === "running" && run.trouble && isCheck(run.run.op))
    return condition(run.trouble.reason, run.trouble.message);
  if (run?.run.op === "drift") return condition("DriftJobRunning", `The Job ${run.run.job} is checking for drift.`);
  const waiting = waitOf(decision, "drift", "refresh");
  const reason = queueReason(waiting);
  if (waiting && reason) return condition(reason, waiting.message);
  const { refresh, drift } = record.verdicts;
  const verdict = refresh?.ok === false ? refresh : drift;
  return verdict
    ? condition(verdict.reason, verdict.message)
    : condition("DriftNotChecked", "No drift check has run yet.");
}

export function driftCondition(snapshot: Snapshot): Condition {
  const { drift, succeededAt } = snapshot.record;
  if (!drift) {
    return succeededAt.drift
      ? newCondition("DriftDetected", "NoDrift", "The infrastructure matches the module.")
      : newCondition("DriftDetected", "DriftNotChecked", "No drift check has run yet.");
  }
  const found = `The last check found ${drift.add} to add, ${drift.change} to change and ${drift.destroy} to destroy: ${truncate(drift.resources?.join(", ") ?? "", 600)}.`;
  if (snapshot.run?.run.op === "apply" && !snapshot.run.run.driven)
    return newCondition("DriftDetected", "DriftRemediating", `${found} An apply is running.`);
  if (wantsRemediation(snapshot)) return newCondition("DriftDetected", "DriftPending", `${found} An apply is due.`);
  const mutable =
    drift.failures >= MAX_REMEDIATIONS
      ? "Remediation has failed three times, and waits for the next check."
      : `Undo it, or have it undone once with the annotation ${ANNOTATION.run}=remediate.`;
  return newCondition(
    "DriftDetected",
    "DriftReported",
    `${found} ${snapshot.mutable ? mutable : "Undo it, or replace the Machine."}`,
  );
}

/** There is no such condition until a restore has been asked for. */
export function restoreConditions(snapshot: Snapshot, decision: Wait | Start): Condition[] {
  const { run, record } = snapshot;
  const condition = (reason: string, message: string): Condition[] => [
    newCondition("RestoreJobSucceeded", reason as ReasonOf<"RestoreJobSucceeded">, message),
  ];
  const request = restoreRequest(snapshot);
  if (run?.is === "starting" && run.problem && run.run.op === "restore")
    return condition("RestoreFailed", startProblemMessage(run.run, run.problem));
  if (run?.is === "running" && run.trouble && run.run.op === "restore")
    return condition(run.trouble.reason, run.trouble.message);
  const waiting = waitOf(decision, "restore");
  const reason = queueReason(waiting);
  if (waiting && reason) return condition(reason, waiting.message);
  if (request !== undefined && !restoreResult(snapshot)) {
    // The result of an earlier restore must not be taken for that of this one.
    if (requestedBackup(snapshot)) return [];
    return condition(
      "RestoreBackupNotFound",
      `${ANNOTATION.restoreState} names no backup (${truncate(printable(request), 32)}). Use a serial from status.stateBackups.`,
    );
  }
  const verdict = record.verdicts.restore;
  const advice = verdict?.ok ? "" : ` Name another serial, or try again with the annotation ${ANNOTATION.run}=retry.`;
  return verdict ? condition(verdict.reason, verdict.message + advice) : [];
}
