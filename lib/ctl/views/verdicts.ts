import type { PolicyVerdict } from "../../api/schemas/policy.ts";
import type { Style } from "../../term/layout.ts";
import { hanging, paint } from "../../term/layout.ts";
import { deniesPlan } from "../../workspace/policy/verdicts.ts";

/** What the rules of policies say of a plan, a paragraph each. */
export function verdictLines(style: Style, verdicts: PolicyVerdict[] = [], indent = ""): string[] {
  return verdicts.flatMap(({ action, policy, rule, message }) => [
    `${indent}${paint(style, deniesPlan([{ action, policy, rule, message }]) ? "bad" : "warn", `${action}:`)} ${policy}/${rule}`,
    ...hanging(style, `${indent}  `, message),
  ]);
}
