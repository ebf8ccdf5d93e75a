import { hanging, paint, paragraphs, type Style, type Tone } from "../../term/layout.ts";
import { CHECK_STATUSES, type CheckResult, type CheckStatus, type DoctorReport } from "../doctor/result.ts";

const TONES: Record<CheckStatus, Tone> = { ok: "good", warn: "warn", fail: "bad", unknown: "faint" };
const WORST_FIRST: CheckStatus[] = ["fail", "warn", "unknown", "ok"];
/** A check shows this many findings, unless the output is wide. */
const MAX_SHOWN = 5;
const STATUS_WIDTH = 9;

function findingLines(style: Style, check: string, { status, subject, message, next }: CheckResult): string[] {
  const lead = paint(style, TONES[status], status) + " ".repeat(STATUS_WIDTH - status.length) + check;
  const indent = " ".repeat(STATUS_WIDTH + check.length);
  const command = next?.command ?? "";
  // A command is never broken, so that it can be pasted. A long one moves left instead.
  const margin = indent.length + 2 + command.length <= (style.width ?? Number.POSITIVE_INFINITY) ? indent : "";
  return [
    ...hanging(style, lead, subject ? `${subject}: ${message}` : message),
    ...(next ? hanging(style, indent, `${next.does}${command ? ":" : "."}`) : []),
    ...(command ? [`${margin}  ${paint(style, "strong", command)}`] : []),
  ];
}

export function doctorView({ server, namespace, summary, findings }: DoctorReport, style: Style): string[] {
  const width = Math.max(...findings.map(({ check }) => check.length)) + 2;
  const checks = [...Map.groupBy(findings, ({ check }) => check)].flatMap(([check, own]) => {
    const sorted = own.toSorted((a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status));
    const shown = style.wide ? sorted : sorted.slice(0, MAX_SHOWN);
    const more = `And ${own.length - shown.length} more; -o wide shows all.`;
    return [
      ...shown.flatMap((finding) => findingLines(style, check.padEnd(width), finding)),
      ...(shown.length < own.length ? hanging(style, " ".repeat(STATUS_WIDTH + width), more) : []),
    ];
  });
  const counts = CHECK_STATUSES.filter((status) => summary[status] > 0).map((status) => `${summary[status]} ${status}`);
  return paragraphs(checks, [
    ...hanging(style, "", `${paint(style, "strong", counts.join(", "))} on ${server}.`),
    ...(namespace
      ? hanging(style, "", `Objects were checked in the namespace ${namespace}; -A covers all namespaces.`)
      : []),
  ]);
}
