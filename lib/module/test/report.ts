import { hanging, paint, paragraphs, type Style, table } from "../../term/layout.ts";

export interface TestCheck {
  check: "apply" | "outputs" | "drift" | "destroy";
  status: "ok" | "warn" | "fail";
  message: string;
}

export interface TestReport {
  module: string;
  role: string;
  name: string;
  passed: boolean;
  checks: TestCheck[];
  /** Set when something is still to be destroyed. */
  kept?: { folder: string; command: string };
}

const TONES = { ok: "good", warn: "warn", fail: "bad" } as const;

export function testView({ passed, checks, kept }: TestReport, style: Style): string[] {
  const rows = checks.map(({ check, status, message }) => [paint(style, TONES[status], status), check, message]);
  const left = kept && [
    ...hanging(style, "", `Resources are still running. Their state is kept in ${kept.folder}. To finish:`),
    `  ${paint(style, "strong", kept.command)}`,
  ];
  return paragraphs(table(style, rows), left ?? [], [
    paint(style, passed ? "good" : "bad", passed ? "Passed." : "Failed."),
  ]);
}
