import type { Style } from "../../term/layout.ts";
import { counted, hanging, paint, paragraphs, warningLines } from "../../term/layout.ts";
import type { FleetEntry, FleetOutcome } from "../mutation/fleet.ts";
import { listSome } from "./list.ts";
import { mutationView } from "./mutation.ts";
import { planGroupsView } from "./plan-groups.ts";

const MOST_NAMES = 10;

const HEADINGS: Record<FleetEntry["state"], string> = {
  done: "Done",
  failed: "Failed",
  running: "Still running",
  changed: "Skipped, since changed after the preview",
  untouched: "Untouched",
  refused: "Refused",
  skipped: "Skipped",
};

function nameIn({ namespace: only }: FleetOutcome, { namespace, object }: FleetEntry): string {
  return only ? object : `${namespace}/${object}`;
}

/** One line for each text. Texts that differ only in their object's name count as one. */
function byText(outcome: FleetOutcome, style: Style, textsOf: (entry: FleetEntry) => string[]): string[] {
  const all = outcome.objects.flatMap((entry) => textsOf(entry).map((text) => ({ entry, text })));
  const groups = Map.groupBy(all, ({ entry, text }) => text.replaceAll(entry.object, "NAME"));
  return [...groups].map(([common, same]) => {
    const names = same.map(({ entry }) => nameIn(outcome, entry));
    return `${listSome(names, style.wide ? names.length : MOST_NAMES)}: ${same.length > 1 ? common : same[0]?.text}`;
  });
}

function messageLines(outcome: FleetOutcome, style: Style, state: FleetEntry["state"]): string[] {
  const lines = byText(outcome, style, (entry) => (entry.state === state && entry.message ? [entry.message] : []));
  const lead = paint(style, state === "failed" || state === "refused" ? "bad" : "faint", `${HEADINGS[state]}: `);
  return lines.flatMap((line) => hanging(style, lead, line));
}

export function fleetPreviewView(outcome: FleetOutcome, style: Style): string[] {
  const { namespace, groups, objects } = outcome;
  const due = objects.filter(({ state }) => state === "untouched");
  const changes = (): string[][] =>
    due.map(({ namespace: own, summary = "", details = [], changes }) =>
      mutationView(
        { summary: namespace ? summary : `In ${own}: ${summary}`, details, changes, warnings: [] },
        style,
      ).filter(Boolean),
    );
  const total = `${groups ? "Approve the plans of" : "Change"} ${due.length} of ${counted(objects.length, "selected object")}.`;
  return paragraphs(
    ...(groups ? [groups.length > 0 ? planGroupsView({ namespace, groups }, style) : []] : changes()),
    (["skipped", "running", "refused"] as const).flatMap((state) => messageLines(outcome, style, state)),
    warningLines(
      style,
      byText(outcome, style, ({ warnings }) => warnings),
    ),
    [paint(style, "strong", due.length > 0 ? total : "Nothing to do.")],
  );
}

export function fleetProgressView(outcome: FleetOutcome, style: Style): string[] {
  return outcome.objects.flatMap((entry) =>
    hanging(
      style,
      `${nameIn(outcome, entry)}  `,
      entry.message ?? (entry.state === "done" ? "Done." : "Waiting for the effect."),
    ),
  );
}

/** Names every object, but for those that were skipped from the start. */
export function fleetResultView(outcome: FleetOutcome, style: Style): string[] {
  const states = ["done", "failed", "running", "changed", "untouched", "refused"] as const;
  const lines = states.flatMap((state) => {
    const names = outcome.objects.filter((entry) => entry.state === state).map((entry) => nameIn(outcome, entry));
    return names.length > 0 ? hanging(style, "", `${HEADINGS[state]} (${names.length}): ${names.join(", ")}`) : [];
  });
  return ["", ...lines];
}
