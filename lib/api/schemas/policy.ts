import { z } from "zod";
import { conditions, LIST_BY_NAME, opt, strictSelector, text, withRules } from "./fields.ts";

export const MAX_POLICY_RULES = 32;
export const MAX_POLICY_WINDOWS = 16;
export const MAX_EXPRESSION_LENGTH = 4096;
export const MAX_RULE_MESSAGE_BYTES = 256;
export const MAX_LISTED_VERDICTS = 10;
export const MAX_LISTED_FAILURES = 10;

/** The most severe first. */
export const VERDICT_ACTIONS = ["Deny", "Error", "RequireApproval", "Warn"] as const;

const entryName = text(63).regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/);

export const policyRuleSpec = z.object({
  name: entryName.describe("The rule's name."),
  when: text(MAX_EXPRESSION_LENGTH).describe("CEL over plan and object. The rule gives its action if this is true."),
  action: z.enum(["Deny", "RequireApproval", "Warn"]).describe("What happens to such a plan."),
  message: text(MAX_RULE_MESSAGE_BYTES).describe("What is wrong, and what to do about it."),
  messageExpression: opt(text(MAX_EXPRESSION_LENGTH), "CEL that gives a string to show in place of message."),
});

const changeWindow = z.object({
  name: entryName.describe("The window's name."),
  type: z.enum(["Allow", "Freeze"]).describe("Whether changes are made only inside it, or never inside it."),
  schedule: text(128).describe("When it begins, as a cron schedule of five fields."),
  duration: text(16)
    .regex(/^([0-9]{1,5}h)?([0-9]{1,5}m)?$/)
    .describe("How long it lasts, in hours and minutes, such as 4h or 1h30m."),
  timeZone: opt(text(64), "The time zone of the schedule, such as Europe/Berlin. Default UTC."),
});

export const policySpec = z.object({
  namespaces: opt(
    withRules(
      z.object({
        list: opt(z.array(text(63)).min(1).max(1000), "Namespaces, by name."),
        selector: opt(strictSelector, "Namespaces, by label."),
      }),
      ["has(self.list) || has(self.selector)", "namespaces: {} is ambiguous; leave it out to select every namespace"],
    ),
    "The namespaces that it covers: the union of list and selector. Left out, it covers all.",
  ),
  objectSelector: opt(
    strictSelector,
    "The objects that it covers there, by their own labels. Left out, it covers all.",
  ),
  rules: opt(
    z.array(policyRuleSpec).max(MAX_POLICY_RULES).meta(LIST_BY_NAME),
    "The rules that each plan is checked by.",
  ),
  windows: opt(z.array(changeWindow).max(MAX_POLICY_WINDOWS).meta(LIST_BY_NAME), "When changes may be applied."),
});

export const policyStatus = z.object({
  conditions,
  failures: opt(
    z
      .array(
        z.object({
          namespace: z.string().describe("The object's namespace."),
          object: z.string().describe("The object, as kind/name."),
          rule: z.string().describe("The rule. The object's status has the error."),
        }),
      )
      .max(MAX_LISTED_FAILURES),
    "The first of the objects whose apply is held because a rule could not be evaluated on their plan.",
  ),
});

export const policyVerdict = z.object({
  policy: z.string().max(253).describe("The TerraformPolicy."),
  rule: z.string().max(63).describe("Its rule."),
  action: z.enum(VERDICT_ACTIONS).describe("The rule's action, or Error if it could not be compiled or evaluated."),
  message: z.string().max(MAX_RULE_MESSAGE_BYTES).describe("The rule's message or its error, with secrets masked."),
});

export type PolicyVerdict = z.infer<typeof policyVerdict>;
export type ChangeWindow = z.infer<typeof changeWindow>;
