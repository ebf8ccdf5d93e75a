import type { TerraformStatus } from "../../api/kinds.ts";
import { hanging, paint, paragraphs, type Style, unseenLines } from "../../term/layout.ts";
import type { PlanCounts } from "../../workspace/plan/counts.ts";
import { describeCounts } from "../../workspace/plan/counts.ts";
import { DESTRUCTIVE_HEADING } from "../../workspace/plan/text.ts";
import { verdictLines } from "./verdicts.ts";

export type StatusPlan = NonNullable<TerraformStatus["plan"]>;

/** `status.plan` as ctl prints it. */
export interface ShownPlan
  extends Omit<StatusPlan, "planHash" | "imageDigest" | "inputsHash" | "job" | "outputChanges"> {
  hash: string;
  /** The lines of the whole plan, if they could be read. */
  text?: string[];
}

export function shownPlan(plan: StatusPlan, text: string[] | undefined): ShownPlan {
  const { planHash: hash, inputsHash: _inputs, job: _job, outputChanges: _outputs, ...fields } = plan;
  return { hash, ...fields, text };
}

interface PlanReport {
  object: string;
  plan?: ShownPlan;
  denied?: ShownPlan;
  approve?: string;
  unseen: string[];
}

export function planLine(style: Style, line: string): string {
  const mark = /^\s*(-\/\+|\+\/-|[-+~]) /.exec(line)?.[1];
  if (DESTRUCTIVE_HEADING.test(line)) return paint(style, "bad", line);
  return paint(style, mark === "+" ? "good" : mark === "~" ? "warn" : (mark && "bad") || undefined, line);
}

export function planBody({ text, resources = [], truncated }: ShownPlan): string[] {
  return text ?? [...resources, ...(truncated ? ["... and more"] : [])].map((resource) => `  ${resource}`);
}

export function planCounts(plan: PlanCounts): string {
  return describeCounts(plan).join(", ");
}

export function planView({ object, plan: waiting, denied, approve, unseen }: PlanReport, style: Style): string[] {
  const plan = waiting ?? denied;
  if (!plan) return [`No plan of ${object} waits for approval.`];
  return paragraphs(
    planBody(plan).map((line) => planLine(style, line)),
    verdictLines(style, plan.verdicts),
    unseenLines(style, unseen),
    denied
      ? hanging(style, "", `A policy holds this plan of ${object}, and it cannot be approved: ${planCounts(plan)}.`)
      : [
          ...hanging(style, "", `This plan of ${object} waits: ${planCounts(plan)}.`),
          `Hash:    ${plan.hash}`,
          `Approve: ${approve}`,
        ],
  );
}
