import { jsonEqual, parseExact } from "../encoding/json.ts";
import { hasUnknown, type Plan } from "../workspace/plan/changes.ts";
import type { OperationContext } from "./context.ts";
import { makePlan, NO_CHANGES, reportPlan } from "./plan.ts";
import { refreshState } from "./refresh.ts";

/** What the plan still changes after a refresh, which drops vanished resources and brings outputs up to date. */
function afterRefresh({ host, stateFile }: OperationContext, plan: Plan): Plan {
  const { outputs } = parseExact(host.read(stateFile).toString()) as { outputs?: Record<string, { value: unknown }> };
  const left = Object.entries(plan.output_changes ?? {}).filter(
    ([name, { after, after_unknown }]) =>
      hasUnknown(after_unknown) || !jsonEqual(after ?? null, outputs?.[name]?.value ?? null),
  );
  return { ...plan, resource_drift: undefined, output_changes: Object.fromEntries(left) };
}

/**
 * Each command checks and starts the providers again, which takes seconds for a large one. So the plan comes first: if it
 * is empty, the stored outputs are current, and no refresh is needed.
 */
export async function checkDrift(context: OperationContext): Promise<void> {
  let plan: Plan | undefined;
  try {
    plan = await makePlan(context);
  } finally {
    // A plan can fail because a resource is gone, and the outputs must still show that.
    if (plan !== NO_CHANGES) await refreshState(context);
  }
  context.session.result.plan = reportPlan(context, plan === NO_CHANGES ? plan : afterRefresh(context, plan));
}
