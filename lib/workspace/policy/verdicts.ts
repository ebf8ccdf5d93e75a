import type { TerraformObject } from "../../api/kinds.ts";
import type { PolicyVerdict } from "../../api/schemas/policy.ts";
import { VERDICT_ACTIONS } from "../../api/schemas/policy.ts";

type Verdicts = PolicyVerdict[] | undefined;

/** No approval lets such a plan through. */
export function deniesPlan(verdicts: Verdicts): boolean {
  return verdicts?.some(({ action }) => action === "Deny" || action === "Error") ?? false;
}

export function requiresApproval(verdicts: Verdicts): boolean {
  return verdicts?.some(({ action }) => action === "RequireApproval") ?? false;
}

export function mostSevereFirst(verdicts: PolicyVerdict[]): PolicyVerdict[] {
  return verdicts.toSorted((a, b) => VERDICT_ACTIONS.indexOf(a.action) - VERDICT_ACTIONS.indexOf(b.action));
}

const VERBS = {
  Deny: "denies the plan",
  Error: "cannot be evaluated",
  RequireApproval: "requires an approval",
  Warn: "warns",
};

export function describeVerdict({ policy, rule, action, message }: PolicyVerdict): string {
  return `The rule ${rule} of the policy ${policy} ${VERBS[action]}: ${message}${/[.!?]$/.test(message) ? "" : "."}`;
}

/** Why the plan is not applied at once: the verdicts that deny it, or else those that require an approval. */
export function describeObjections(verdicts: Verdicts = []): string {
  const objects = deniesPlan(verdicts) ? deniesPlan : requiresApproval;
  return verdicts.flatMap((verdict) => (objects([verdict]) ? describeVerdict(verdict) : [])).join(" ");
}

/** The verdicts in an object's status whose rules could not be evaluated. */
export function failedRules({ status }: TerraformObject): PolicyVerdict[] {
  return status?.deniedPlan?.verdicts?.filter(({ action }) => action === "Error") ?? [];
}
