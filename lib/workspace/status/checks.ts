import { ANNOTATION } from "../../api/keys.ts";
import { type Finding, finding, type ReasonOf } from "../../catalog/conditions.ts";
import { clip, printable } from "../../encoding/text.ts";
import { MAX_REMEDIATIONS, wantsRemediation } from "../decide/apply.ts";
import { type Start, type Wait, waitOf } from "../decide/decision.ts";
import { isCheck } from "../decide/preconditions.ts";
import { requestedBackup, restoreAnswer, restoreRequest } from "../decide/restore.ts";
import type { Snapshot } from "../snapshot.ts";
import { obstacleMessage, turnWait } from "./waits.ts";

export function driftJobFinding({ run, record }: Snapshot, decision: Wait | Start): Finding {
  const say = (reason: string, message: string): Finding =>
    finding("DriftJobSucceeded", reason as ReasonOf<"DriftJobSucceeded">, message);
  if (run?.is === "starting" && run.problem && isCheck(run.run.op))
    return say("DriftJobFailed", obstacleMessage(run.run, run.problem));
  if (run?.is === "running" && run.trouble && isCheck(run.run.op)) return say(run.trouble.reason, run.trouble.message);
  if (run?.run.op === "drift") return say("DriftJobRunning", `The Job ${run.run.job} is checking for drift.`);
  const waiting = waitOf(decision, "drift", "refresh");
  const reason = turnWait(waiting);
  if (waiting && reason) return say(reason, waiting.message);
  const { refresh, drift } = record.verdicts;
  const verdict = refresh?.ok === false ? refresh : drift;
  return verdict ? say(verdict.reason, verdict.message) : say("DriftNotChecked", "No drift check has run yet.");
}

export function driftFinding(snapshot: Snapshot): Finding {
  const { drift, succeededAt } = snapshot.record;
  if (!drift) {
    return succeededAt.drift
      ? finding("DriftDetected", "NoDrift", "The infrastructure matches the module.")
      : finding("DriftDetected", "DriftNotChecked", "No drift check has run yet.");
  }
  const found = `The last check found ${drift.add} to add, ${drift.change} to change and ${drift.destroy} to destroy: ${clip(drift.resources?.join(", ") ?? "", 600)}.`;
  if (snapshot.run?.run.op === "apply" && !snapshot.run.run.driven)
    return finding("DriftDetected", "DriftRemediating", `${found} An apply is running.`);
  if (wantsRemediation(snapshot)) return finding("DriftDetected", "DriftPending", `${found} An apply is due.`);
  const mutable =
    drift.failures >= MAX_REMEDIATIONS
      ? "Remediation has failed three times, and waits for the next check."
      : `Undo it, or have it undone once with the annotation ${ANNOTATION.run}=remediate.`;
  return finding(
    "DriftDetected",
    "DriftReported",
    `${found} ${snapshot.role.mutable ? mutable : "Undo it, or replace the Machine."}`,
  );
}

/** There is no such condition until a restore has been asked for. */
export function restoreFinding(snapshot: Snapshot, decision: Wait | Start): Finding[] {
  const { run, record } = snapshot;
  const say = (reason: string, message: string): Finding[] => [
    finding("RestoreJobSucceeded", reason as ReasonOf<"RestoreJobSucceeded">, message),
  ];
  const request = restoreRequest(snapshot);
  if (run?.is === "starting" && run.problem && run.run.op === "restore")
    return say("RestoreFailed", obstacleMessage(run.run, run.problem));
  if (run?.is === "running" && run.trouble && run.run.op === "restore")
    return say(run.trouble.reason, run.trouble.message);
  const waiting = waitOf(decision, "restore");
  const reason = turnWait(waiting);
  if (waiting && reason) return say(reason, waiting.message);
  if (request !== undefined && !restoreAnswer(snapshot)) {
    // The verdict of an earlier restore must not pass for that of this one.
    if (requestedBackup(snapshot)) return [];
    return say(
      "RestoreBackupNotFound",
      `${ANNOTATION.restoreState} names no backup (${clip(printable(request), 32)}). Take a serial from status.stateBackups.`,
    );
  }
  const verdict = record.verdicts.restore;
  const advice = verdict?.ok ? "" : ` Name another serial, or try again with the annotation ${ANNOTATION.run}=retry.`;
  return verdict ? say(verdict.reason, verdict.message + advice) : [];
}
