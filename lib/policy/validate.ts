import type { TerraformPolicy } from "../api/kinds.ts";
import { MAX_RULE_MESSAGE_BYTES } from "../api/schemas/policy.ts";
import { printable, truncate } from "../encoding/text.ts";
import { ruleError } from "./rules.ts";
import { windowError } from "./windows.ts";

/** What is wrong with a policy's rules and windows, whatever the plan and the time are. A sentence each. */
export function policyErrors({ spec: { rules = [], windows = [] } }: TerraformPolicy): string[] {
  const said = (what: string, error: string | undefined): string[] =>
    error ? [`The ${what}: ${truncate(printable(error), MAX_RULE_MESSAGE_BYTES)}.`] : [];
  return [
    ...rules.flatMap((rule) => said(`rule ${rule.name} does not compile`, ruleError(rule))),
    ...windows.flatMap((window) => said(`window ${window.name} is invalid`, windowError(window))),
  ];
}
