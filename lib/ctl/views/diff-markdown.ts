import { escapeControls, truncate } from "../../encoding/text.ts";
import { counted, paragraphs } from "../../term/layout.ts";
import { describeVerdict } from "../../workspace/policy/verdicts.ts";
import type { DiffEntry, DiffReport } from "../diff/report.ts";
import { diffSummary, entryOutcome, entryRemarks, isDeniedEntry, isDestructiveEntry } from "../diff/report.ts";
import { planBody } from "./plan.ts";

/** What GitHub takes in a comment. It is counted in bytes here, which is never fewer. */
export const MAX_MARKDOWN_BYTES = 65_536;
const MAX_LINE_BYTES = 2000;
/** Less than this is not worth a folded section. */
const MIN_DETAIL_BYTES = 1200;
/** For the headings and the fixed sentences. */
const FRAME_BYTES = 1500;
const FENCE = "```";

const bytesOf = (lines: string[]): number => lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);

/** The first lines that fit, and then one that counts the rest. */
function fitting(lines: string[], bytes: number, rest: (count: number) => string): string[] {
  if (bytesOf(lines) <= bytes) return lines;
  let left = bytes - bytesOf([rest(lines.length)]);
  const kept = lines.findIndex((line) => {
    left -= bytesOf([line]);
    return left < 0;
  });
  return [...lines.slice(0, kept), rest(lines.length - kept)];
}

/** All text that is not CAPTF's own goes in here. With no line break and no run of backticks, nothing can end the block. */
function codeBlock(lines: string[], bytes: number, language = "text"): string[] {
  const safe = lines.map((line) =>
    truncate(
      escapeControls(line).replace(/`{3,}/g, (run) => "\\u0060".repeat(run.length)),
      Math.min(MAX_LINE_BYTES, Math.floor(bytes / 2)),
    ),
  );
  const frame = [FENCE + language, FENCE];
  return [
    FENCE + language,
    ...fitting(safe, bytes - bytesOf(frame), (count) => `[${counted(count, "more line")} not shown]`),
    FENCE,
  ];
}

/** A Kubernetes name has no other characters, and these mean nothing in a code span, a table or HTML. */
const nameOf = ({ namespace, object }: DiffEntry): string => `${namespace}/${object}`.replace(/[^a-z0-9./-]/g, "?");

function summaryTable(entries: DiffEntry[], bytes: number): string[] {
  const rows = entries.map((entry) => {
    const outcome = isDestructiveEntry(entry) ? `**Destructive:** ${entryOutcome(entry)}` : entryOutcome(entry);
    const needed = entry.needsApproval ? "needed" : "not needed";
    const approval = isDeniedEntry(entry) ? "**denied by a policy**" : entry.plan ? needed : "";
    return `| \`${nameOf(entry)}\` | ${outcome} | ${approval} |`;
  });
  return [
    "| Object | Plan | Approval |",
    "| --- | --- | --- |",
    ...fitting(rows, bytes, (count) => `| and ${count} more | | |`),
  ];
}

function losses(entry: DiffEntry): string[] {
  const { resources = [], truncated } = entry.plan ?? {};
  const lost = resources.filter((resource) => !/ \((update|create|import|move|read)\)$/.test(resource));
  const more = truncated && lost.length === resources.length ? ["and more"] : [];
  return [...lost, ...more].map((resource) => `${nameOf(entry)}: ${resource}`);
}

function verdictsOf(entry: DiffEntry): string[] {
  return (entry.plan?.verdicts ?? []).map((verdict) => `${nameOf(entry)}: ${describeVerdict(verdict)}`);
}

function detail(entry: DiffEntry, bytes: number): string[] {
  const [open, close] = [
    `<details><summary><code>${nameOf(entry)}</code>: ${entryOutcome(entry)}</summary>`,
    "</details>",
  ];
  const lines = paragraphs(entryRemarks(entry), entry.plan ? planBody(entry.plan) : []);
  return [open, "", ...codeBlock(lines, bytes - bytesOf([open, "", "", close, ""])), "", close];
}

/** Short plans are shown whole, and long ones share the room that is left. */
function details(entries: DiffEntry[], bytes: number): string[][] {
  const shown = entries.slice(0, Math.floor(bytes / MIN_DETAIL_BYTES));
  const sections = shown.map((entry) => ({ entry, lines: detail(entry, bytes) }));
  let left = bytes;
  for (const [index, section] of sections.toSorted((a, b) => bytesOf(a.lines) - bytesOf(b.lines)).entries()) {
    const share = Math.floor(left / (sections.length - index));
    if (bytesOf(section.lines) >= share) section.lines = detail(section.entry, share);
    left -= bytesOf(section.lines) + 1;
  }
  const omitted = entries.length - shown.length;
  return [
    ...sections.map(({ lines }) => lines),
    omitted > 0 ? [`The details of ${counted(omitted, "more object")} do not fit. Use \`-o text\`.`] : [],
  ];
}

/** A comment for a pull request. The entries are in the order of review, so what is left out is the least destructive. */
export function diffMarkdown(report: DiffReport): string {
  const entries = report.objects.filter(({ result }) => result !== "unchanged");
  const part = (heading: string, lines: string[], share: number, language?: string): string[] =>
    lines.length > 0 ? [heading, "", ...codeBlock(lines, Math.floor(MAX_MARKDOWN_BYTES * share), language)] : [];
  const top = paragraphs(
    ["### CAPTF preview", "", `**${diffSummary(report)}**`],
    entries.length > 0 ? summaryTable(entries, MAX_MARKDOWN_BYTES * 0.2) : [],
    part("#### Destructive changes", entries.filter(isDestructiveEntry).flatMap(losses), 0.15),
    part("#### Policies", entries.flatMap(verdictsOf), 0.12),
    part(
      "#### To approve ahead of the merge",
      entries.flatMap(({ approve }) => approve ?? []),
      0.2,
      "sh",
    ),
    part("#### Notes", report.notes, 0.03),
  );
  return `${paragraphs(top, ...details(entries, MAX_MARKDOWN_BYTES - FRAME_BYTES - bytesOf(top))).join("\n")}\n`;
}
