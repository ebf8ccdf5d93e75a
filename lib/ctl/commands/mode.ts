import { ADAPTERS } from "../../kinds/index.ts";
import { UsageError } from "../../term/usage-error.ts";
import { isDestructive } from "../../workspace/plan/counts.ts";
import { requiresApproval } from "../../workspace/policy/verdicts.ts";
import type { Ctl } from "../context.ts";
import { patchMutation } from "../mutation/edit.ts";
import { goalOf, isSettled } from "../mutation/goal.ts";
import type { Mutation } from "../mutation/mutation.ts";
import { getTarget, parseRef, refForms } from "../refs.ts";

export async function planMode(ctl: Ctl, text: string, applyPolicy: string): Promise<Mutation> {
  const { adapter } = parseRef(text);
  if (!adapter.mutable) {
    const others = refForms(ADAPTERS.filter(({ mutable }) => mutable));
    throw new UsageError(`${text} is a ${adapter.role}, which is applied once; name one of ${others}`);
  }
  const target = await getTarget(ctl, text);
  const { name, object } = target;
  const { plan, activeJob } = object.status ?? {};
  const manual = applyPolicy === "Manual";
  const warnings = [
    !manual &&
      plan &&
      !isDestructive(plan) &&
      !requiresApproval(plan.verdicts) &&
      "The waiting plan deletes nothing, so it is applied at once.",
    manual && activeJob?.operation === "apply" && "The running apply is not stopped.",
  ];
  return patchMutation(
    target,
    { spec: (object.spec.applyPolicy ?? "Automatic") === applyPolicy ? {} : { applyPolicy } },
    {
      reason: "ModeChanged",
      summary: `Set ${name} to ${applyPolicy}: ${manual ? "every change waits" : "only deletes and replacements wait"} for approval.`,
      already: `${name} is ${applyPolicy}`,
      warnings,
      goals: [goalOf(target, (now) => isSettled(target, now))],
    },
    ({ status }) => status?.plan?.planHash,
  );
}
