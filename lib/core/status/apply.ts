import { type Finding, finding, type ReasonOf } from "../../catalog/conditions.ts";
import type { DecisionReason } from "../../catalog/decisions.ts";
import { applyCause } from "../decide/apply.ts";
import type { Wait } from "../decide/decision.ts";
import type { Snapshot } from "../snapshot.ts";
import { ownState, wasProvisioned } from "../state-verdict.ts";
import { conditionOf } from "./conditions.ts";

type Reason = ReasonOf<"ApplyJobSucceeded">;

/** The waits that this condition reports. The others have a condition of their own. */
const WAITS: Partial<Record<DecisionReason, Reason>> = {
  Held: "Held",
  InputsTooLarge: "InputsTooLarge",
  AwaitingApproval: "DestructivePlanBlocked",
  WaitingForRunLease: "WaitingForRunLease",
  WaitingForClusterOperation: "WaitingForClusterOperation",
  WaitingForMachineOperations: "WaitingForMachineOperations",
};

const say = (reason: Reason, message: string): Finding => finding("ApplyJobSucceeded", reason, message);

export function applyJobFinding(snapshot: Snapshot, decision: Wait): Finding {
  const { run, record, access } = snapshot;
  if (run?.is === "starting" && run.problem) {
    return say(
      run.problem.reason,
      `${run.problem.message} (Job ${run.run.job}). Mend the cause, or edit the spec to replace the Job.`,
    );
  }
  const denied = decision.reason === "AccessNotReady" && access.identity.status === "False";
  const waiting = denied ? "IdentityNotAllowed" : WAITS[decision.reason];
  if (waiting) return say(waiting, decision.message);
  const verdict = record.verdicts.destroy ?? record.verdicts.apply;
  if (verdict) return say(verdict.reason as Reason, verdict.message);
  if (wasProvisioned(snapshot) || ownState(snapshot)?.inputsHash)
    return say("ApplySucceeded", "The state is that of a successful apply.");
  return say("NoApplyYet", "No apply has ended yet.");
}

export function inputsAppliedFinding(snapshot: Snapshot, decision: Wait): Finding {
  const { run, object, role, desired } = snapshot;
  const pending = finding("InputsApplied", "ApplyPending", decision.message);
  const applied = finding("InputsApplied", "InputsApplied", "The current inputs have been applied.");
  if (run?.run.op === "apply" || (role.mutable && desired?.problem)) return pending;
  if (!run) return applyCause(snapshot) ? pending : applied;
  // The state is not read during a run, but the record tells whether the inputs have moved on meanwhile.
  const changed = role.mutable && desired?.rendered?.hash !== snapshot.record.inputs?.hash;
  return changed || conditionOf(object.status, "InputsApplied")?.status === "False" ? pending : applied;
}
