import { counted, hanging, paint, paragraphs, type Style, span, type Tone, table } from "../../term/layout.ts";
import type { AddonSetRow } from "../tree.ts";
import { rowsOf, type StatusRow, type StatusTree } from "../tree.ts";

interface StatusContext {
  allNamespaces: boolean;
  explain(namespace: string, object: string): string;
}

const READY: Record<string, [string, Tone]> = { True: ["yes", "good"], False: ["no", "bad"], Unknown: ["-", "faint"] };
const HEALTH: Record<string, [string, Tone]> = {
  Healthy: ["healthy", "good"],
  InstancePending: ["pending", "warn"],
  InstanceUnhealthy: ["unhealthy", "bad"],
  InstanceDegraded: ["degraded", "bad"],
  InstanceStopped: ["stopped", "bad"],
  InstanceTerminated: ["gone", "bad"],
  ProviderIDMissing: ["missing", "warn"],
  HealthUnknown: ["unknown", "warn"],
};
const DRIFT: Record<string, [string, Tone]> = {
  NoDrift: ["none", "good"],
  DriftReported: ["found", "bad"],
  DriftPending: ["found", "warn"],
  DriftRemediating: ["found", "warn"],
};
/** Causes that need a person are spelled out up to this many. */
const MAX_SPELLED = 5;

function now(style: Style, row: StatusRow, at: number): string {
  const { running, waiting, deleting, held, external, pin, disabled } = row;
  const notes = [
    deleting && "deleting",
    held && waiting?.reason !== "Held" && "held",
    pin === "HandPinned" && "pinned",
    disabled && "disabled",
    external && "managed elsewhere",
  ];
  const step = running?.step && running.step !== running.operation ? `, step ${running.step}` : "";
  const job = running && `${running.operation}${step} (${span(at - Date.parse(running.since ?? ""))})`;
  const [first, ...others] = waiting?.on ?? [];
  const wait =
    waiting?.waitsFor === "person"
      ? paint(style, "bad", `needs you: ${waiting.reason}`)
      : first
        ? `waits for ${first}${others.length > 0 ? ` and ${others.length} more` : ""}`
        : waiting?.reason;
  return [wait, job, ...notes].filter(Boolean).join("; ") || "-";
}

function cells(style: Style, row: StatusRow, last: boolean, at: number): string[] {
  const word = (words: Record<string, [string, Tone]>, key = ""): string =>
    paint(style, words[key]?.[1], words[key]?.[0] ?? "-");
  return [
    `${last ? "└─" : "├─"} ${row.object}`,
    word(READY, row.ready),
    word(HEALTH, row.health),
    word(DRIFT, row.drift),
    ...(style.wide ? [span(at - Date.parse(row.createdAt ?? "")), row.image ?? "-"] : []),
    now(style, row, at),
  ];
}

function setCells(style: Style, set: AddonSetRow, allNamespaces: boolean): string[] {
  const { object, namespace, matchingClusters: all, retainedClusters: retained, waiting } = set;
  const wait = waiting?.waitsFor === "person" ? paint(style, "bad", `needs you: ${waiting.reason}`) : waiting?.reason;
  return [
    paint(style, "strong", allNamespaces ? `${namespace}/${object}` : object),
    `${set.upToDateClusters}/${all}`,
    `${set.readyClusters}/${all}`,
    [wait, retained.length > 0 && `retained on ${counted(retained.length, "cluster")}`].filter(Boolean).join("; ") ||
      "-",
  ];
}

export function statusView(tree: StatusTree, style: Style, { allNamespaces, explain }: StatusContext): string[] {
  const clusters = tree.clusters.map((cluster) => ({ ...cluster, objects: rowsOf(cluster) }));
  const at = Date.parse(tree.observedAt);
  const head = ["NAME", "READY", "HEALTH", "DRIFT", ...(style.wide ? ["AGE", "IMAGE"] : []), "NOW"];
  const rows = clusters.flatMap(({ namespace, name = "(no cluster)", objects }) => [
    [paint(style, "strong", allNamespaces ? `${namespace}/${name}` : name)],
    ...objects.map((row, index) => cells(style, row, index === objects.length - 1, at)),
  ]);
  const sets = tree.addonSets ?? [];
  const needy = [...sets.map((set) => ({ ...set, objects: [set] })), ...clusters].flatMap(({ namespace, objects }) =>
    objects.flatMap(({ object, waiting }) =>
      waiting?.waitsFor === "person" ? [{ namespace, object, message: waiting.message }] : [],
    ),
  );
  // A suspended cluster or a missing identity stops many objects with the same words.
  const causes = [...Map.groupBy(needy, ({ namespace, message }) => `${namespace} ${message}`).values()];
  const spelled = causes.slice(0, MAX_SPELLED).map((alike) =>
    alike.slice(0, 1).flatMap(({ namespace, object, message }) => {
      const others = alike.length > 1 ? ` and ${alike.length - 1} more` : "";
      return [
        ...hanging(style, "", `${paint(style, "strong", object)}${others}: ${message}`),
        `  ${explain(namespace, object)}`,
      ];
    }),
  );
  const rest = causes.slice(MAX_SPELLED).flat().length;
  return paragraphs(
    rows.length > 0 ? table(style, [head, ...rows]) : [],
    sets.length > 0
      ? table(style, [["SET", "UP-TO-DATE", "READY", "NOW"], ...sets.map((set) => setCells(style, set, allNamespaces))])
      : [],
    ...spelled,
    rest > 0 ? [`And ${rest} more that ${rest === 1 ? "needs" : "need"} you.`] : [],
  );
}
