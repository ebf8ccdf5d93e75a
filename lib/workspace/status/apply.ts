import { isApplyOrPlan, isCheck } from "../../api/contract.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { type Condition, newCondition, type ReasonOf } from "../../catalog/conditions.ts";
import { applyReason, deniedPlan, waitingPlan } from "../decide/apply.ts";
import { type Start, type Wait, waitOf } from "../decide/decision.ts";
import { ownState, wasProvisioned } from "../decide/state.ts";
import type { Snapshot } from "../snapshot.ts";
import { conditionOf } from "./conditions.ts";
import { queueReason, startProblemMessage } from "./waits.ts";

type Reason = ReasonOf<"ApplyJobSucceeded">;

const condition = (reason: Reason, message: string): Condition => newCondition("ApplyJobSucceeded", reason, message);

/** The waits that this condition reports. The others have a condition of their own. */
function waitReason(snapshot: Snapshot, waiting: Wait): Reason | undefined {
  if (
    waiting.reason === "Held" ||
    waiting.reason === "InputsTooLarge" ||
    waiting.reason === "ApplyOutcomeUnknown" ||
    waiting.reason === "Protected" ||
    waiting.reason === "PolicyDenied" ||
    waiting.reason === "PolicyFailed" ||
    waiting.reason === "WaitingForChangeWindow"
  )
    return waiting.reason;
  if (waiting.reason === "AccessNotReady")
    return snapshot.access.identity.status === "False" ? "IdentityNotAllowed" : undefined;
  if (waiting.reason !== "AwaitingApproval") return queueReason(waiting);
  const plan = waitingPlan(snapshot);
  if (plan?.key === ANNOTATION.approveDestructivePlan) return "DestructivePlanBlocked";
  return plan?.changed ? "PlanChanged" : "PlanAwaitingApproval";
}

export function applyJobCondition(snapshot: Snapshot, decision: Wait | Start): Condition {
  const { run, record, object } = snapshot;
  const before = conditionOf(object.status, "ApplyJobSucceeded");
  // What an apply waits for is not worked out during another kind of run.
  if (
    run &&
    before &&
    before.reason !== "ApplyRunning" &&
    ((run.run.driven && run.is === "running" && !run.trouble && (waitingPlan(snapshot) || deniedPlan(snapshot))) ||
      isCheck(run.run.op) ||
      run.run.op === "restore")
  )
    return before;
  if (run?.is === "starting" && run.problem)
    return condition(run.problem.reason, startProblemMessage(run.run, run.problem));
  // The Job is being cancelled, and why is what matters as long as its pod goes in time.
  if (run?.is === "running" && record.obstacle && snapshot.now < (run.trouble?.due ?? Infinity))
    return condition(record.obstacle.reason, startProblemMessage(run.run, record.obstacle));
  if (run?.is === "running" && run.trouble) return condition(run.trouble.reason, run.trouble.message);
  if (run ? run.run.approval : decision.do === "start" && decision.approval)
    return condition("ApplyRunning", "The approved plan is being applied.");
  const waiting = waitOf(decision, "apply", "plan", "destroy");
  const reason = waiting && waitReason(snapshot, waiting);
  if (reason) return condition(reason, waiting.message);
  const { destroy, plan, driven, apply } = record.verdicts;
  const verdict = destroy ?? (plan?.ok === false ? plan : (driven ?? apply));
  if (verdict) return condition(verdict.reason as Reason, verdict.message);
  if (wasProvisioned(snapshot) || ownState(snapshot)?.inputsHash)
    return condition("ApplySucceeded", "The state comes from a successful apply.");
  return condition("NoApplyYet", "No apply has ended yet.");
}

export function inputsAppliedCondition(snapshot: Snapshot, decision: Wait | Start): Condition {
  const { run, object, mutable, desired, record } = snapshot;
  const pending = newCondition(
    "InputsApplied",
    "ApplyPending",
    progressOf(decision.also?.wanted === "apply" ? decision.also : decision),
  );
  const applied = newCondition("InputsApplied", "InputsApplied", "The current inputs have been applied.");
  if (mutable && desired?.problem) return pending;
  if (snapshot.heldInput) return { ...pending, message: snapshot.heldInput.message };
  if (run?.run.approval) return pending;
  if (!run) return [undefined, "DriftRemediation"].includes(applyReason(snapshot)) ? applied : pending;
  if (isApplyOrPlan(run.run.op) && run.run.reason !== "DriftRemediation") return pending;
  // The state is not read during a run, but the record tells whether the inputs have moved on meanwhile.
  const before = conditionOf(object.status, "InputsApplied");
  if (before?.status === "False") return before;
  return mutable && desired?.rendered?.hash !== record.inputs?.hash ? pending : applied;
}

export function progressOf(decision: Wait | Start): string {
  return decision.do === "wait" ? decision.message : `The ${decision.op} is about to start.`;
}
