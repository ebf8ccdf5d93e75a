import { counted, paint, paragraphs, type Style } from "../../term/layout.ts";
import type { LintReport } from "./index.ts";

/** One line a finding, never wrapped, in the form that editors and CI systems link to the file. */
export function lintView({ target, role, passed, errors, warnings, findings }: LintReport, style: Style): string[] {
  const lines = findings.map(({ id, severity, file = target, line, message }) => {
    const level = paint(style, severity === "error" ? "bad" : "warn", severity);
    return `${file}${line ? `:${line}` : ""}: ${level}: ${message} ${paint(style, "faint", `[${id}]`)}`;
  });
  const verdict = paint(style, passed ? "good" : "bad", passed ? "Passed" : "Failed");
  return paragraphs(lines, [
    `${verdict} as a ${role} module: ${counted(errors, "error")}, ${counted(warnings, "warning")}.`,
  ]);
}
