import { compareText } from "../../encoding/text.ts";
import { counted } from "../../term/layout.ts";
import { isDestructive } from "../../workspace/plan/counts.ts";
import { deniesPlan } from "../../workspace/policy/verdicts.ts";
import type { ShownPlan } from "../views/plan.ts";
import { planCounts } from "../views/plan.ts";

/** What a change does to one object. */
export interface DiffEntry {
  namespace: string;
  /** Such as tc/prod. Its kind is a known one, and its name a valid one. */
  object: string;
  /** `unknown` is a change that cannot be planned. */
  result: "changed" | "unchanged" | "unknown" | "failed";
  message?: string;
  notes: string[];
  /** The clusters that a change which cannot be planned reaches, as namespace/name. */
  reaches?: string[];
  /** The TerraformPreview, if it is kept. */
  preview?: string;
  plan?: ShownPlan;
  needsApproval?: boolean;
  approve?: string;
}

export interface DiffReport {
  objects: DiffEntry[];
  notes: string[];
}

export const isDestructiveEntry = ({ plan }: DiffEntry): boolean => isDestructive(plan ?? {});

export const isDeniedEntry = ({ plan }: DiffEntry): boolean => deniesPlan(plan?.verdicts);

const RESULT_ORDER = ["failed", "changed", "unknown", "unchanged"];

export function inReviewOrder(entries: DiffEntry[]): DiffEntry[] {
  const rank = (entry: DiffEntry): number => (isDestructiveEntry(entry) ? -1 : RESULT_ORDER.indexOf(entry.result));
  return entries.toSorted(
    (a, b) => rank(a) - rank(b) || compareText(a.namespace, b.namespace) || compareText(a.object, b.object),
  );
}

/** The exit codes of kubectl diff. */
export function diffExitCode({ objects }: DiffReport): number {
  if (objects.some(({ result }) => result === "failed")) return 2;
  return Number(objects.some(({ result }) => result !== "unchanged"));
}

export function diffSummary({ objects }: DiffReport): string {
  const count = (wanted: DiffEntry["result"]): number => objects.filter(({ result }) => result === wanted).length;
  const destructive = objects.filter(isDestructiveEntry).length;
  const denied = objects.filter(isDeniedEntry).length;
  const parts = [
    `${counted(count("changed"), "object")} would change${destructive ? `, ${destructive} destructively` : ""}`,
    denied && `${denied} denied by a policy`,
    count("unknown") && `${count("unknown")} cannot be planned`,
    count("failed") && `${count("failed")} failed`,
    count("unchanged") && `${count("unchanged")} unchanged`,
  ];
  return `${parts.filter(Boolean).join("; ")}.`;
}

/** Only numbers and fixed words, so it needs no escaping in Markdown. */
export function entryOutcome({ result, plan }: DiffEntry): string {
  if (result !== "changed" || !plan)
    return { unknown: "cannot be planned", failed: "failed" }[result as string] ?? "no changes";
  return plan.resources?.length || plan.truncated ? planCounts(plan) : "only outputs change";
}

export function entryRemarks({ message, notes, reaches }: DiffEntry): string[] {
  const reached =
    reaches &&
    `It reaches ${counted(reaches.length, "cluster")}${reaches.length > 0 ? `: ${reaches.join(", ")}` : ""}.`;
  return [message, reached, ...notes].filter((remark) => remark !== undefined);
}
