import { UsageError } from "../../term/usage-error.ts";
import { isDestructive } from "../../workspace/plan/counts.ts";
import type { Ctl } from "../context.ts";
import { goalOf, isAtRest } from "../mutation/goal.ts";
import { patchPlan } from "../mutation/patch-plan.ts";
import type { Plan } from "../mutation/plan.ts";
import { findTarget, parseRef } from "../refs.ts";

export async function mode(ctl: Ctl, text: string, applyPolicy: string): Promise<Plan> {
  if (!parseRef(text).adapter.mutable)
    throw new UsageError(`${text} is a machine, which is applied once; name a cluster or a pool`);
  const target = await findTarget(ctl, text);
  const { name, object } = target;
  const { plan, activeJob } = object.status ?? {};
  const manual = applyPolicy === "Manual";
  const warnings = [
    !manual && plan && !isDestructive(plan) && "The waiting plan deletes nothing, so it is applied at once.",
    manual && activeJob?.operation === "apply" && "The running apply goes on to its end.",
  ];
  return patchPlan(
    target,
    { spec: (object.spec.applyPolicy ?? "Automatic") === applyPolicy ? {} : { applyPolicy } },
    {
      reason: "ModeChanged",
      summary: `Set ${name} to ${applyPolicy}: ${manual ? "every change waits" : "only deletes and replacements wait"} for approval.`,
      already: `${name} is ${applyPolicy}`,
      warnings: warnings.filter((warning) => typeof warning === "string"),
      goals: [goalOf(target, (now) => isAtRest(target, now))],
    },
    ({ status }) => status?.plan?.planHash,
  );
}
