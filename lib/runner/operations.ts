import type { Operation } from "../api/contract.ts";
import { applyDriven, applyGuarded } from "./apply.ts";
import type { OperationContext, RunContext } from "./context.ts";
import { checkDrift } from "./drift.ts";
import { runLoading } from "./loading.ts";
import { applyChanges, destroyResources } from "./mutate.ts";
import { makePlan, NO_CHANGES, offerPlan, planAgain, reportPlan } from "./plan.ts";
import { checkPolicy } from "./policy.ts";
import { refreshState } from "./refresh.ts";

/** A plan validates the module itself. An apply does too, but by then it counts as one that may have changed something. */
const validate = (context: RunContext): Promise<unknown> =>
  context.session.step("validate", () => runLoading(context, ["validate", "-no-color"]));

/** The steps that follow `init`, for each operation that works on the module. */
export const OPERATION_STEPS: Record<Exclude<Operation, "restore">, (context: OperationContext) => Promise<unknown>> = {
  async apply(context) {
    const { guard, driven } = context.session.request;
    if (driven) return applyDriven(context, driven);
    if (guard) return applyGuarded(context, guard);
    await validate(context);
    return applyChanges(context);
  },
  refresh: refreshState,
  destroy: destroyResources,
  async plan(context) {
    const first = await makePlan(context);
    const summary = reportPlan(context, first);
    if (first === NO_CHANGES) context.session.result.plan = summary;
    else {
      const second = await planAgain(context, first);
      await checkPolicy(context, second.plan);
      await offerPlan(context, second.summary);
    }
  },
  drift: checkDrift,
};
