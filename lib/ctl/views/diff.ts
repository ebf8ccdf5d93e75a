import type { Style } from "../../term/layout.ts";
import { hanging, paint, paragraphs } from "../../term/layout.ts";
import type { DiffEntry, DiffReport } from "../diff/report.ts";
import { diffSummary, entryOutcome, entryRemarks } from "../diff/report.ts";
import { planBody, planLine } from "./plan.ts";
import { verdictLines } from "./verdicts.ts";

export function diffView(report: DiffReport, style: Style): string[] {
  const entries = report.objects.filter(({ result }) => result !== "unchanged");
  const name = ({ namespace, object }: DiffEntry): string => `${namespace}/${object}`;
  const section = (entry: DiffEntry): string[] =>
    paragraphs(
      [
        paint(style, "strong", `${name(entry)}: ${entryOutcome(entry)}`),
        ...entryRemarks(entry).flatMap((remark) => hanging(style, "  ", remark)),
      ],
      entry.plan ? planBody(entry.plan).map((line) => planLine(style, line)) : [],
      verdictLines(style, entry.plan?.verdicts),
      entry.approve ? [`Approve: ${entry.approve}`] : entry.needsApproval ? ["It will wait for approval."] : [],
    );
  return paragraphs(
    ...entries.map(section),
    [...report.notes, diffSummary(report)].flatMap((line) => hanging(style, "", line)),
  );
}
