import type { TerraformStatus } from "../../api/kinds.ts";
import { hanging, paint, paragraphs, type Style, unseenLines } from "../../term/layout.ts";
import type { PlanCounts } from "../../workspace/plan/counts.ts";
import { describeCounts } from "../../workspace/plan/counts.ts";

type StatusPlan = NonNullable<TerraformStatus["plan"]>;

/** `status.plan` as ctl prints it. */
export interface ShownPlan
  extends Omit<StatusPlan, "planHash" | "imageDigest" | "inputsHash" | "job" | "outputChanges"> {
  hash: string;
  /** The lines of the whole plan, if they could be read. */
  text?: string[];
}

interface PlanReport {
  object: string;
  plan?: ShownPlan;
  approve?: string;
  unseen: string[];
}

const DESTRUCTIVE =
  /^ {2}# .* (will be destroyed|must be replaced|will be replaced.*|will (be removed from|no longer be managed by) .*)$/;

/** Terraform's or OpenTofu's text, with the blocks of deleted and replaced resources moved to the front. */
export function destructiveFirst(text: string): string[] {
  const lines = text.trim().split("\n");
  const start = lines.findIndex((line) => /^\S.* perform the following actions:$/.test(line)) + 2;
  const end = lines.findIndex((line, index) => index >= start && /^(Plan: |Changes to Outputs:|\[Cut here)/.test(line));
  if (start < 2 || end < 0) return lines;
  const blocks: string[][] = [];
  for (const [offset, line] of lines.slice(start, end).entries()) {
    if (offset === 0 || (line.startsWith("  # ") && lines[start + offset - 1] === "")) blocks.push([]);
    blocks.at(-1)?.push(line);
  }
  const rank = ([head = ""]: string[]): number => Number(!DESTRUCTIVE.test(head));
  return [...lines.slice(0, start), ...blocks.sort((a, b) => rank(a) - rank(b)).flat(), ...lines.slice(end)];
}

export function planLine(style: Style, line: string): string {
  const mark = /^\s*(-\/\+|\+\/-|[-+~]) /.exec(line)?.[1];
  if (DESTRUCTIVE.test(line)) return paint(style, "bad", line);
  return paint(style, mark === "+" ? "good" : mark === "~" ? "warn" : (mark && "bad") || undefined, line);
}

export function planBody({ text, resources = [], truncated }: ShownPlan): string[] {
  return text ?? [...resources, ...(truncated ? ["... and more"] : [])].map((resource) => `  ${resource}`);
}

export function planCounts(plan: PlanCounts): string {
  return describeCounts(plan).join(", ");
}

export function planView({ object, plan, approve, unseen }: PlanReport, style: Style): string[] {
  if (!plan) return [`No plan of ${object} waits for approval.`];
  return paragraphs(
    planBody(plan).map((line) => planLine(style, line)),
    unseenLines(style, unseen),
    [
      ...hanging(style, "", `This plan of ${object} waits: ${planCounts(plan)}.`),
      `Hash:    ${plan.hash}`,
      `Approve: ${approve}`,
    ],
  );
}
