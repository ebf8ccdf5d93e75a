import { ANNOTATION } from "../../api/keys.ts";
import { counted } from "../../term/layout.ts";
import { isDestructive } from "../../workspace/plan/counts.ts";
import { isObserved } from "../cause.ts";
import type { Ctl } from "../context.ts";
import { goalOf } from "../mutation/goal.ts";
import { type Mutation, nothingToDo } from "../mutation/mutation.ts";
import { patchMutation } from "../mutation/patch.ts";
import { preconditionWarnings } from "../mutation/preconditions.ts";
import { getTarget } from "../refs.ts";
import { planBody, planCounts } from "../views/plan.ts";
import { readWaitingPlan } from "./plan.ts";

export async function planApprove(ctl: Ctl, text: string, hash?: string): Promise<Mutation> {
  const target = await getTarget(ctl, text);
  const { name, object } = target;
  const suggest = ctl.suggest(ctl.namespace);
  if (!isObserved(object))
    throw new Error(
      `the manager has not planned the current spec of ${name} yet; see: ${suggest.ctl("explain", name)}`,
    );
  const unseen: string[] = [];
  const plan = await readWaitingPlan(ctl, target, unseen);
  if (hash && hash !== plan?.hash) {
    const found = plan ? `the waiting plan of ${name} is ${plan.hash}` : `no plan of ${name} waits`;
    throw new Error(`that plan is not waiting: ${found}; see: ${suggest.ctl("plan", name)}`);
  }
  if (!plan) return nothingToDo("Approved", `no plan of ${name} waits for approval`);
  const key =
    object.spec.applyPolicy === "Manual" || !isDestructive(plan)
      ? ANNOTATION.approvePlan
      : ANNOTATION.approveDestructivePlan;
  const goal = goalOf(target, ({ metadata }) => metadata.annotations?.[key] !== plan.hash);
  return patchMutation(
    target,
    { annotations: { [key]: plan.hash } },
    {
      reason: "Approved",
      summary: `Approve the plan of ${name}: ${planCounts(plan)}.`,
      already: `the plan of ${name} is approved already`,
      details: planBody(plan),
      warnings: [
        ...(plan.destroy ? [`This deletes or replaces ${counted(plan.destroy, "resource")}.`] : []),
        ...(plan.forget ? [`This removes ${counted(plan.forget, "resource")} from the state without a destroy.`] : []),
        ...(plan.recreate
          ? [
              `This creates ${counted(plan.recreate, "resource")} again. If the provider is wrong that they are gone, there will be two.`,
            ]
          : []),
        ...unseen.map((what) => `Not seen: ${what}`),
        ...preconditionWarnings(ctl, target),
      ],
      goals: [goal],
    },
    ({ status }) => status?.plan?.planHash,
  );
}
