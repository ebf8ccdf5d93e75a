import type { PolicyVerdict } from "../api/schemas/policy.ts";
import { MAX_RULE_MESSAGE_BYTES } from "../api/schemas/policy.ts";
import { printable, truncate } from "../encoding/text.ts";
import { messageOf, withErrorPrefix } from "../kube/errors.ts";
import { mostSevereFirst } from "../workspace/policy/verdicts.ts";
import type { RunPolicy } from "../workspace/run/request.ts";
import { celValue, compileError, evaluateCel } from "./cel.ts";

type Rule = RunPolicy["rules"][number];

/** A longer message is not worth masking, and to cut it first could leave half a secret. */
const MAX_UNMASKED_LENGTH = 65_536;

/** The runtimes leave these out when they are empty, and no rule should fail for that. */
const EMPTY_PLAN = { resource_changes: [], resource_drift: [], output_changes: {} };

/** Why a rule does not compile, if it does not. */
export function ruleError({ when, messageExpression }: Pick<Rule, "when" | "messageExpression">): string | undefined {
  const [inWhen, inMessage] = [
    compileError(when, "bool"),
    messageExpression && compileError(messageExpression, "string"),
  ];
  return inWhen ? `when: ${inWhen}` : inMessage && `messageExpression: ${inMessage}`;
}

function verdictOf(rule: Rule, variables: object, mask: (text: string) => string): PolicyVerdict | undefined {
  const { policy, name, when, action, message, messageExpression } = rule;
  const shown = (text: string): string | undefined => (text.length > MAX_UNMASKED_LENGTH ? undefined : mask(text));
  const verdict = (given: PolicyVerdict["action"], text: string): PolicyVerdict => ({
    policy,
    rule: name,
    action: given,
    message: truncate(printable(text.trim()), MAX_RULE_MESSAGE_BYTES),
  });
  const invalid = ruleError(rule);
  if (invalid) return verdict("Error", invalid);
  try {
    if (!withErrorPrefix("when", () => evaluateCel(when, "bool", variables))) return undefined;
    if (!messageExpression) return verdict(action, message);
    const text = withErrorPrefix("messageExpression", () => evaluateCel(messageExpression, "string", variables));
    return verdict(action, shown(text as string)?.trim() || message);
  } catch (error) {
    return verdict("Error", shown(messageOf(error)) ?? "its error is too long to show");
  }
}

/** The verdicts of the rules on a plan as `show -json` gives it, the most severe first. */
export function evaluateRules(
  { rules, object }: RunPolicy,
  plan: object,
  mask: (text: string) => string,
): PolicyVerdict[] {
  const variables = { plan: celValue({ ...EMPTY_PLAN, ...plan }), object: celValue(object) };
  return mostSevereFirst(rules.flatMap((rule) => verdictOf(rule, variables, mask) ?? []));
}
