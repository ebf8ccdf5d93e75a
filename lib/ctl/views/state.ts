import { counted, hanging, paint, type Style, size, span, table } from "../../term/layout.ts";
import type { StateDiff } from "../state/compare.ts";

export interface BackupsReport {
  object: string;
  observedAt: string;
  backups: {
    serial: number;
    takenAt: string;
    bytes: number;
    resources?: number;
    lineage?: string;
    current: boolean;
    in: string[];
  }[];
}

interface ResourcesReport {
  object: string;
  serial: number;
  resources: { address: string; tainted: boolean }[];
}

interface StateDiffReport extends StateDiff {
  object: string;
  from: number;
  to: number;
}

export function backupsView({ object, backups, observedAt }: BackupsReport, style: Style): string[] {
  if (backups.length === 0) return [`${object} has no backups.`];
  const stored = backups.some((backup) => backup.in.includes("store"));
  const rows = backups.map(({ serial, takenAt, bytes, resources, lineage, current, in: places }) => [
    `${serial}${current ? " (current)" : ""}`,
    takenAt,
    span(Date.parse(observedAt) - Date.parse(takenAt)),
    String(resources ?? "?"),
    size(bytes),
    ...(stored ? [places.join(", ")] : []),
    ...(style.wide ? [lineage ?? "?"] : []),
  ]);
  return table(style, [
    ["SERIAL", "TAKEN", "AGE", "RESOURCES", "SIZE", ...(stored ? ["IN"] : []), ...(style.wide ? ["LINEAGE"] : [])],
    ...rows,
  ]);
}

export function resourcesView({ resources }: ResourcesReport): string[] {
  return resources.map(({ address, tainted }) => address + (tainted ? " (tainted)" : ""));
}

export function stateDiffView(
  { object, from, to, added, removed, changed, outputs }: StateDiffReport,
  style: Style,
): string[] {
  const lines = [
    ...removed.map((address) => paint(style, "bad", `- ${address}`)),
    ...added.map((address) => paint(style, "good", `+ ${address}`)),
    ...changed.flatMap(({ address, attributes }) => [
      paint(style, "warn", `~ ${address}`),
      ...hanging(style, "    ", attributes.join(", ")),
    ]),
    ...outputs.map((name) => paint(style, "warn", `~ output.${name}`)),
  ];
  return [`${object}, from serial ${from} to ${to}:${lines.length > 0 ? "" : " no difference."}`, ...lines];
}

/** What putting another state in place does to the resources. */
export function replacementDetails({ added, removed, changed }: StateDiff): string[] {
  const list = (title: string, mark: string, addresses: string[]): string[] =>
    addresses.length > 0 ? [title, ...addresses.map((address) => `  ${mark} ${address}`)] : [];
  const lines = [
    ...list("The state forgets:", "-", removed),
    ...list("The state gains:", "+", added),
    ...list(
      "The state gets other attributes for:",
      "~",
      changed.map(({ address }) => address),
    ),
  ];
  return lines.length > 0 ? lines : ["The state keeps the same resources."];
}

export function forgettingWarning({ removed }: StateDiff): string[] {
  return removed.length > 0
    ? [`No destroy will remove what the state forgets: ${counted(removed.length, "resource")}.`]
    : [];
}
