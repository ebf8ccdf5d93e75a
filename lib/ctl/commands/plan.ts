import { approvedByValue } from "../../api/approver.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { readPlanText } from "../../state/plan-text.ts";
import { counted } from "../../term/layout.ts";
import type { PlanCounts } from "../../workspace/plan/counts.ts";
import { isDestructive } from "../../workspace/plan/counts.ts";
import { destructiveFirst } from "../../workspace/plan/text.ts";
import { describeVerdict } from "../../workspace/policy/verdicts.ts";
import { isObserved } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import { unlessForbidden } from "../errors.ts";
import { callerName } from "../mutation/audit.ts";
import { blockerWarnings } from "../mutation/blockers.ts";
import { editOf } from "../mutation/edit.ts";
import { goalOf } from "../mutation/goal.ts";
import { type Mutation, nothingToDo } from "../mutation/mutation.ts";
import { hasApproval, isApplyingApproved } from "../plan-groups.ts";
import { show } from "../print.ts";
import { getTarget, type TargetObject } from "../refs.ts";
import { planBody, planCounts, planView, type ShownPlan, shownPlan } from "../views/plan.ts";

async function readWaitingPlan(
  ctl: Ctl,
  { object, ref }: TargetObject,
  unseen: string[],
  plan = object.status?.plan,
): Promise<ShownPlan | undefined> {
  if (!plan) return undefined;
  const { imageDigest, ...fields } = plan;
  const text = await readPlanText(ctl.kube, ref, plan.planHash, imageDigest).catch(
    unlessForbidden(unseen, "the plan's text"),
  );
  if (text === undefined && unseen.length === 0)
    unseen.push("the plan's text: its Secret is gone. A retry plans again.");
  const defaults = { add: 0, change: 0, destroy: 0, resources: [], truncated: false };
  return shownPlan({ ...defaults, ...fields }, text === undefined ? undefined : destructiveFirst(text));
}

export async function showPlan(ctl: Ctl, text: string): Promise<undefined> {
  const target = await getTarget(ctl, text);
  const unseen: string[] = [];
  const plan = await readWaitingPlan(ctl, target, unseen);
  const approve = plan && ctl.suggest().ctl("approve", target.name);
  const denied = plan ? undefined : await readWaitingPlan(ctl, target, unseen, target.object.status?.deniedPlan);
  show(ctl, { object: target.name, plan, denied, approve, unseen }, planView);
}

export async function planApprove(ctl: Ctl, text: string, hash?: string): Promise<Mutation> {
  const target = await getTarget(ctl, text);
  const { name, object } = target;
  const suggest = ctl.suggest();
  const explain = suggest.ctl("explain", name);
  if (!isObserved(object))
    throw new Error(`the manager has not planned the current spec of ${name} yet; see: ${explain}`);
  if (object.status?.deniedPlan)
    throw new Error(`a policy holds the plan of ${name}, and no approval overrides that; see: ${explain}`);
  const unseen: string[] = [];
  const plan = await readWaitingPlan(ctl, target, unseen);
  if (hash && hash !== plan?.hash) {
    const found = plan ? `the waiting plan of ${name} is ${plan.hash}` : `no plan of ${name} waits`;
    throw new Error(`that plan is not waiting: ${found}; see: ${suggest.ctl("plan", name)}`);
  }
  if (!plan) return nothingToDo("Approved", `no plan of ${name} waits for approval`);
  return approvalOf(ctl, target, plan, {
    details: planBody(plan),
    warnings: [
      plan.destroy && `This deletes or replaces ${counted(plan.destroy, "resource")}.`,
      plan.forget && `This removes ${counted(plan.forget, "resource")} from the state without a destroy.`,
      plan.recreate &&
        `This creates ${counted(plan.recreate, "resource")} again. If the provider is wrong that they are gone, there will be two.`,
      ...(plan.verdicts ?? []).map(describeVerdict),
      ...unseen.map((what) => `Not seen: ${what}`),
    ],
  });
}

/** Approves the waiting plan in the user's name, unless another plan waits by the time of the write. */
export async function approvalOf(
  ctl: Ctl,
  target: TargetObject,
  plan: PlanCounts & { hash: string },
  { details, warnings = [] }: Partial<Pick<Mutation, "details" | "warnings">> = {},
): Promise<Mutation> {
  const { name, object } = target;
  const { hash } = plan;
  const key =
    object.spec.applyPolicy === "Manual" || !isDestructive(plan)
      ? ANNOTATION.approvePlan
      : ANNOTATION.approveDestructivePlan;
  // A goal ignores the failure of a Job that was already running. The approved apply must count, so it is left out.
  const before = isApplyingApproved(object)
    ? { ...object, status: { ...object.status, activeJob: undefined } }
    : object;
  const goals = [goalOf({ ...target, object: before }, (now) => !hasApproval(now, hash))];
  if (hasApproval(object, hash)) return nothingToDo("Approved", `the plan of ${name} is approved already`, { goals });
  const user = await callerName(ctl.kube);
  const approvedBy = user ? approvedByValue(user, object.metadata, { key, hash }) : null;
  const edit = editOf(target, { annotations: { [key]: hash, [ANNOTATION.approvedBy]: approvedBy } });
  return {
    reason: "Approved",
    summary: `Approve the plan of ${name}: ${planCounts(plan)}.`,
    details,
    changes: edit.changes.filter(({ field }) => field === key),
    warnings: [
      ...warnings,
      !user && "The API server did not tell your name, so this approval records no approver.",
      ...blockerWarnings(ctl, target),
      ...edit.warnings,
    ],
    goals,
    apply: async (writer) =>
      void (await writer.patch(
        target,
        () => edit.patch,
        ({ status }) => status?.plan?.planHash,
      )),
  };
}
