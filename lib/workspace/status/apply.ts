import { ANNOTATION } from "../../api/keys.ts";
import { type Finding, finding, type ReasonOf } from "../../catalog/conditions.ts";
import { applyCause, waitingPlan } from "../decide/apply.ts";
import { type Start, type Wait, waitOf } from "../decide/decision.ts";
import { isCheck } from "../decide/preconditions.ts";
import { ownState, wasProvisioned } from "../decide/state.ts";
import type { Snapshot } from "../snapshot.ts";
import { conditionOf } from "./conditions.ts";
import { obstacleMessage, turnWait } from "./waits.ts";

type Reason = ReasonOf<"ApplyJobSucceeded">;

const say = (reason: Reason, message: string): Finding => finding("ApplyJobSucceeded", reason, message);

/** The waits that this condition reports. The others have a condition of their own. */
function waitReason(snapshot: Snapshot, waiting: Wait): Reason | undefined {
  if (
    waiting.reason === "Held" ||
    waiting.reason === "InputsTooLarge" ||
    waiting.reason === "ApplyOutcomeUnknown" ||
    waiting.reason === "Protected"
  )
    return waiting.reason;
  if (waiting.reason === "AccessNotReady")
    return snapshot.access.identity.status === "False" ? "IdentityNotAllowed" : undefined;
  if (waiting.reason !== "AwaitingApproval") return turnWait(waiting);
  const plan = waitingPlan(snapshot);
  if (plan?.key === ANNOTATION.approveDestructivePlan) return "DestructivePlanBlocked";
  return plan?.changed ? "PlanChanged" : "PlanAwaitingApproval";
}

export function applyJobFinding(snapshot: Snapshot, decision: Wait | Start): Finding {
  const { run, record, object } = snapshot;
  const before = conditionOf(object.status, "ApplyJobSucceeded");
  // What an apply waits for is not worked out during another kind of run.
  if (
    run &&
    before &&
    ((run.run.driven && run.is === "running" && !run.trouble && waitingPlan(snapshot)) ||
      isCheck(run.run.op) ||
      run.run.op === "restore")
  )
    return before;
  if (run?.is === "starting" && run.problem) return say(run.problem.reason, obstacleMessage(run.run, run.problem));
  // The Job is being withdrawn, and why is what matters as long as its pod goes in time.
  if (run?.is === "running" && record.obstacle && snapshot.now < (run.trouble?.due ?? Infinity))
    return say(record.obstacle.reason, obstacleMessage(run.run, record.obstacle));
  if (run?.is === "running" && run.trouble) return say(run.trouble.reason, run.trouble.message);
  const waiting = waitOf(decision, "apply", "plan", "destroy");
  const reason = waiting && waitReason(snapshot, waiting);
  if (reason) return say(reason, waiting.message);
  const { destroy, plan, driven, apply } = record.verdicts;
  const verdict = destroy ?? (plan?.ok === false ? plan : (driven ?? apply));
  if (verdict) return say(verdict.reason as Reason, verdict.message);
  if (wasProvisioned(snapshot) || ownState(snapshot)?.inputsHash)
    return say("ApplySucceeded", "The state is that of a successful apply.");
  return say("NoApplyYet", "No apply has ended yet.");
}

export function inputsAppliedFinding(snapshot: Snapshot, decision: Wait | Start): Finding {
  const { run, object, role, desired, record } = snapshot;
  const pending = finding(
    "InputsApplied",
    "ApplyPending",
    progressOf(decision.also?.wanted === "apply" ? decision.also : decision),
  );
  const applied = finding("InputsApplied", "InputsApplied", "The current inputs have been applied.");
  if (role.mutable && desired?.problem) return pending;
  if (!run) return [undefined, "DriftRemediation"].includes(applyCause(snapshot)) ? applied : pending;
  if ((run.run.op === "apply" || run.run.op === "plan") && run.run.reason !== "DriftRemediation") return pending;
  // The state is not read during a run, but the record tells whether the inputs have moved on meanwhile.
  const before = conditionOf(object.status, "InputsApplied");
  if (before?.status === "False") return before;
  return role.mutable && desired?.rendered?.hash !== record.inputs?.hash ? pending : applied;
}

export function progressOf(decision: Wait | Start): string {
  return decision.do === "wait" ? decision.message : `The ${decision.op} is about to start.`;
}
