import type { PolicyVerdict } from "../api/schemas/policy.ts";
import { MAX_LISTED_VERDICTS } from "../api/schemas/policy.ts";
import type { Plan } from "../workspace/plan/changes.ts";
import { changesNothing } from "../workspace/plan/changes.ts";
import { sensitiveInPlan } from "../workspace/plan/sensitive.ts";
import { describeVerdict } from "../workspace/policy/verdicts.ts";
import type { RunPolicy } from "../workspace/run/request.ts";
import type { RunContext } from "./context.ts";
import type { Mask } from "./mask.ts";
import { maskFor } from "./mask.ts";

/** Evaluates the rules on a plan. Their messages hide what `mask` does, and what the plan marks as sensitive. */
export async function verdictsOn(policy: RunPolicy, plan: Plan, mask: Mask): Promise<PolicyVerdict[]> {
  if (changesNothing(plan)) return [];
  const shown = plan.shown as object;
  const { evaluateRules } = await import("../policy/rules.ts");
  let ofPlan: Mask | undefined;
  return evaluateRules(policy, shown, (text) => {
    ofPlan ??= maskFor({ named: {}, values: sensitiveInPlan(shown) });
    return ofPlan(mask(text));
  });
}

/** Checks a plan from `makePlan` by the run's rules. The log gets every verdict, and the result the most severe. */
export async function checkPolicy({ session }: RunContext, plan: Plan): Promise<PolicyVerdict[]> {
  const { policy, driven, unfinished } = session.request;
  if (!policy) return [];
  // A token is replaced every few minutes, and nobody could approve each.
  const bootstrapOnly = driven === "bootstrap" && unfinished !== "scaling";
  const waived = (verdict: PolicyVerdict): PolicyVerdict =>
    bootstrapOnly && verdict.action === "RequireApproval" ? { ...verdict, action: "Warn" } : verdict;
  const verdicts = (await verdictsOn(policy, plan, (text) => session.mask(session.shownOutput(text)))).map(waived);
  for (const verdict of verdicts) session.print(`captf: ${describeVerdict(verdict)}`);
  session.result.verdicts = verdicts.length > 0 ? verdicts.slice(0, MAX_LISTED_VERDICTS) : undefined;
  return verdicts;
}
