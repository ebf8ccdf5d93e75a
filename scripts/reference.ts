import type { Command } from "../cmd/command.ts";
import { loadSubCommands } from "../cmd/command.ts";
import { CONSENT } from "../cmd/ctl/common.ts";
import { ctl } from "../cmd/ctl.ts";
import { flagsOf, positionalsOf } from "../cmd/flags.ts";
import { manager } from "../cmd/manager.ts";
import { runner } from "../cmd/runner.ts";
import { OPERATIONS } from "../lib/api/contract.ts";
import { ADDON_CONDITIONS, ADDON_METRICS, ADDON_SET_CONDITIONS } from "../lib/catalog/addons.ts";
import { CONDITIONS } from "../lib/catalog/conditions.ts";
import { CONTROLLER_METRICS } from "../lib/catalog/controller-metrics.ts";
import { DECISION_REASONS, DECISIONS } from "../lib/catalog/decisions.ts";
import { ADDON_EVENTS, AUDIT_EVENTS, kindsOfEvent, MANAGER_EVENTS, RUNNER_EVENTS } from "../lib/catalog/events.ts";
import { METRICS, type MetricEntry } from "../lib/catalog/metrics.ts";
import { LABEL_SETS } from "../lib/controllers/metrics.ts";
import { customResourceDefinitions } from "../lib/install/crds.ts";
import { limitsPage } from "./limits.ts";
import { page, table } from "./markdown.ts";

interface Schema {
  type?: string;
  description?: string;
  enum?: string[];
  required?: string[];
  properties?: Record<string, Schema>;
  items?: Schema;
}

const code = (text: string): string => `\`${text}\``;
const codes = (texts: readonly string[]): string => texts.map(code).join(", ");

function events(): string {
  const rows = (entries: Record<string, (typeof RUNNER_EVENTS)["RunStarted"]>): string[][] =>
    Object.entries(entries).map(([reason, { type, on, about }]) => [
      code(reason),
      type,
      kindsOfEvent({ on }, LABEL_SETS.kinds)
        .map((kind) => (kind === "Cluster" ? "Cluster API's Cluster" : kind.replace("Terraform", "")))
        .join(", "),
      about,
    ]);
  const head = ["Reason", "Type", "On", "Meaning"];
  return page(
    "Events",
    "## From the manager",
    "Each Event is sent once per transition or occurrence. A manager that is killed may lose its last few Events, but never repeats one.",
    table(head, rows(MANAGER_EVENTS)),
    "## Add-ons",
    table(head, rows(ADDON_EVENTS)),
    "## From the runner",
    "Each Event names its Job as the related object, and contains no values of inputs or outputs. `--runner-events=false` turns them off.",
    table(head, rows(RUNNER_EVENTS)),
    "## From ctl",
    "Each Event names the user and the command. It is a Warning if the write was only partly done.",
    table(head, rows(AUDIT_EVENTS)),
  );
}

function metrics(): string {
  const label = ([name, values]: [string, MetricEntry["labels"][string]]): string =>
    !values ||
    typeof values === "string" ||
    values === DECISION_REASONS ||
    ["kind", "op", "controller", "name"].includes(name)
      ? code(name)
      : `${code(name)} (${values.join(", ")})`;
  const rows = (entries: Record<string, MetricEntry>): string[][] =>
    Object.entries(entries).map(([name, { type, labels, help }]) => [
      code(name),
      type,
      Object.entries(labels).map(label).join(", "),
      help,
    ]);
  const head = ["Metric", "Type", "Labels", "Meaning"];
  return page(
    "Metrics",
    `${code("kind")} is one of ${codes(LABEL_SETS.kinds)}, and ${code("op")} one of ${codes(OPERATIONS)}. A series that names an object is removed when that object is deleted.`,
    table(head, rows(METRICS)),
    "## Add-ons",
    table(head, rows(ADDON_METRICS)),
    "## Controllers",
    `${code("controller")} is one of ${codes(LABEL_SETS.controllers)}.`,
    table(head, rows(CONTROLLER_METRICS)),
    "## Reasons for decisions",
    table(
      ["Reason", "Meaning"],
      Object.entries(DECISIONS).map(([reason, about]) => [code(reason), about]),
    ),
  );
}

function conditions(): string {
  const statuses = ["True", "False", "Unknown"];
  const rows = (entries: Record<string, { about: string; reasons: object }>): string[][] =>
    Object.entries(entries).map(([type, { about, reasons }]) => [
      code(type),
      about,
      ...statuses.map((status) =>
        codes(Object.entries(reasons).flatMap(([reason, of]) => (of === status ? reason : []))),
      ),
    ]);
  const head = ["Type", "About", ...statuses];
  return page(
    "Conditions",
    table(head, rows(CONDITIONS)),
    "## Add-ons",
    table(head, rows(ADDON_CONDITIONS)),
    "## Add-on sets",
    table(head, rows(ADDON_SET_CONDITIONS)),
  );
}

async function flagSections(name: string, command: Command): Promise<string[]> {
  const { description, hidden } = command.meta;
  const flags = flagsOf(command);
  const names = positionalsOf(command).map(({ name, options, required }) =>
    required === false ? `[${name}]` : (options?.join("|") ?? name),
  );
  if (hidden) return [];
  const writes = flags["dry-run"] === CONSENT["dry-run"];
  const rows = Object.entries(flags)
    .filter(([, flag]) => !writes || !Object.values<unknown>(CONSENT).includes(flag))
    .map(([flag, { valueHint: value, alias: short, default: fallback, description: about }]) => [
      code(`${short ? `-${short}, ` : ""}--${flag}${value ? ` ${value}` : ""}`),
      fallback === undefined ? "" : code(String(fallback)),
      about,
    ]);
  const below = await Promise.all(
    (await loadSubCommands(command)).map(([word, sub]) => flagSections(`${name} ${word}`, sub)),
  );
  return [
    `## ${code([name, ...(command.subCommands ? ["COMMAND"] : names)].join(" "))}`,
    description +
      (writes
        ? `${description.endsWith(".") ? "" : "."} It takes the [flags of a write](../guides/ctl.md#writing).`
        : ""),
    ...(rows.length > 0 ? [table(["Flag", "Default", "Meaning"], rows)] : []),
    ...below.flat(),
  ];
}

/** A shape that has been spelled out once is afterwards referred to. */
function fieldRows(schema: Schema, path: string, known: Map<string, string>, kind: string): string[][] {
  return Object.entries(schema.properties ?? {}).flatMap(([name, field]) => {
    const own = `${path}${name}${field.items ? "[]" : ""}`;
    const inner = field.items ?? field;
    const shape = inner.properties && JSON.stringify(inner.properties);
    const earlier = shape && shape.length > 600 && known.get(shape);
    if (shape && !earlier) known.set(shape, `${kind} ${code(own)}`);
    const type = inner.enum ? codes(inner.enum) : (inner.type ?? "integer or string");
    const about = `${schema.required?.includes(name) ? "Required. " : ""}${field.description}${earlier ? ` Fields as in ${earlier}.` : ""}`;
    return field.description
      ? [[code(own), type, about], ...(earlier ? [] : fieldRows(inner, `${own}.`, known, kind))]
      : [];
  });
}

function api(): string {
  const known = new Map<string, string>();
  const sections = customResourceDefinitions().flatMap(({ spec }) => {
    const { names, versions } = spec as {
      names: { kind: string };
      versions: [{ schema: { openAPIV3Schema: Schema } }];
    };
    const root = versions[0].schema.openAPIV3Schema;
    const rows = fieldRows(root, "", known, names.kind).filter(([field]) => /^`(spec|status)/.test(field ?? ""));
    return [`## ${names.kind}`, root.description ?? "", table(["Field", "Type", "Meaning"], rows)];
  });
  return page(
    "API",
    "The version is `v1alpha1`. KubernetesApply, KubernetesApplySet and ImageMap are in the group `addons.captf.io`, and the rest in `infrastructure.cluster.x-k8s.io`.",
    ...sections,
  );
}

export async function referencePages(): Promise<Record<string, string>> {
  const commands = await Promise.all(
    Object.entries({ manager, ctl, runner }).map(([name, command]) => flagSections(`captf ${name}`, command)),
  );
  return {
    events: events(),
    metrics: metrics(),
    conditions: conditions(),
    flags: page("Commands and flags", ...commands.flat()),
    api: api(),
    limits: limitsPage(),
  };
}
