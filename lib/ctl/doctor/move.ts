import { sourceRefs } from "../../addons/model/sources.ts";
import { ADDON, type Addon, addons } from "../../api/addons.ts";
import { ANNOTATION, LABEL } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { ownerReference } from "../../kinds/owners.ts";
import { configMaps, secrets } from "../../kube/builtin.ts";
import { ignoring } from "../../kube/errors.ts";
import { hasAnnotation, type KubeObject, keyOf, type ObjectMeta, type Resource } from "../../kube/resource.ts";
import { stateName } from "../../workspace/resources/names.ts";
import { conditionOf, isObserved } from "../../workspace/status/conditions.ts";
import { isBusy } from "../mutation/goal.ts";
import type { TargetObject } from "../refs.ts";
import type { DoctorContext } from "./context.ts";
import { asUnknown, type CheckResult, orOk, warnResult } from "./result.ts";
import { whyUnusable } from "./states.ts";

function isDue(object: TerraformObject): boolean {
  const { status } = object;
  if (conditionOf(status, "Paused")?.status === "True") return false;
  if (hasAnnotation(object, ANNOTATION.restoreState) || hasAnnotation(object, ANNOTATION.run)) return true;
  const applied = isObserved(object) && conditionOf(status, "InputsApplied")?.status === "True";
  const remediating = conditionOf(status, "DriftDetected")?.reason === "DriftPending";
  return !hasAnnotation(object, ANNOTATION.hold) && (!applied || remediating);
}

/**
 * clusterctl lists the Secrets before it pauses, so nothing may be writing one. It waits about six minutes for a Job,
 * and then gives up with every Cluster paused. The first that applies is reported.
 */
const MOVE_BLOCKERS: [what: string, holds: (object: TerraformObject) => boolean][] = [
  ["a Job is running for", isBusy],
  ["a deletion is under way for", ({ metadata }) => metadata.deletionTimestamp !== undefined],
  ["the state is unusable for", (object) => whyUnusable(object) !== undefined],
  ["the state is locked for", ({ status }) => conditionOf(status, "StateReadable")?.reason === "StateLocked"],
  ["provisioning has not ended for", ({ status }) => !status?.initialization?.provisioned],
  ["a Job may start at any time for", isDue],
];

export function moveBlockerOf(object: TerraformObject): string | undefined {
  return MOVE_BLOCKERS.find(([, holds]) => holds(object))?.[0];
}

function leftBehind(
  { ctl }: DoctorContext,
  what: string,
  kind: string,
  { name, namespace = "" }: ObjectMeta,
): CheckResult {
  return warnResult(`Not now: a move would leave ${what} ${kind} ${name} behind.`, {
    does: "Label it",
    command: ctl.suggest(namespace).kubectl("label", `${kind.toLowerCase()}/${name}`, `${LABEL.move}=`),
  });
}

async function unlabelled(
  { ctl, namespace }: DoctorContext,
  resource: Resource<KubeObject>,
  label: string,
): Promise<ObjectMeta[]> {
  const labelSelector = `${label}=true,!${LABEL.move}`;
  const { items } = await ctl.kube.list(resource, { namespace, labelSelector, metadataOnly: true });
  return items.map(({ metadata }) => metadata);
}

async function statesLeft(context: DoctorContext, targets: TargetObject[]): Promise<CheckResult[]> {
  const heads = new Set(targets.map(({ ref }) => keyOf({ namespace: ref.namespace, name: stateName(ref) })));
  return (await unlabelled(context, secrets, "tfstate"))
    .filter((meta) => heads.has(keyOf(meta).replace(/-part-\d+$/, "")))
    .map((meta) => leftBehind(context, "the state's", secrets.kind, meta));
}

const SOURCES = [
  ["secretRef", secrets],
  ["configMapRef", configMaps],
] as const;

/** The sources among `used`, given as namespace/name, that a move would not take. What a Cluster owns moves with it. */
async function sourcesLeft(
  context: DoctorContext,
  resource: Resource<KubeObject>,
  label: string,
  used: string[],
  content: string,
): Promise<CheckResult[]> {
  if (used.length === 0) return [];
  return (await unlabelled(context, resource, label))
    .filter((meta) => used.includes(keyOf(meta)) && !ownerReference(meta, "Cluster"))
    .map((meta) => leftBehind(context, `the ${content} in the`, resource.kind, meta));
}

/** Without an optional source the inputs differ, so the new manager would apply. */
async function variablesLeft(context: DoctorContext, targets: TargetObject[]): Promise<CheckResult[]> {
  const findings: CheckResult[] = [];
  for (const [field, resource] of SOURCES) {
    const used = targets.flatMap(({ object: { spec }, ref: { namespace } }) =>
      (spec.variablesFrom ?? []).flatMap(({ [field]: source }) => (source ? keyOf({ namespace, ...source }) : [])),
    );
    findings.push(...(await sourcesLeft(context, resource, LABEL.variables, used, "variables")));
  }
  return findings;
}

/** Without their sources, the add-ons that have moved apply nothing. */
async function addonSourcesLeft(context: DoctorContext, all: Addon[]): Promise<CheckResult[]> {
  const findings: CheckResult[] = [];
  for (const [, resource] of SOURCES) {
    const used = all.flatMap(({ metadata: { namespace }, spec }) =>
      sourceRefs(spec).flatMap(({ kind, name }) => (kind === resource.kind ? keyOf({ namespace, name }) : [])),
    );
    findings.push(...(await sourcesLeft(context, resource, ADDON.source, used, "manifests")));
  }
  return findings;
}

/** clusterctl does not wait for the Job of an add-on, so the new manager would run the command again. */
function busyAddons({ ctl, namespace }: DoctorContext, all: Addon[]): CheckResult[] {
  return all.flatMap(({ metadata: { name, namespace: home = "" }, status }) => {
    const reason = conditionOf(status, "Ready")?.reason;
    if (reason !== "JobRunning" && reason !== "WaitingForJobSlot") return [];
    const what = reason === "JobRunning" ? "a Job is running" : "a Job is waiting for a slot";
    const next = { does: "See what it waits for", command: ctl.suggest(home).ctl("explain", `kapp/${name}`) };
    return [warnResult(`Not now: ${what} for ${namespace ? "" : `${home}/`}kapp/${name}.`, next)];
  });
}

/** Never a failure: a busy cluster is normal. */
export async function checkMove(context: DoctorContext): Promise<CheckResult[]> {
  const targets = await context.targets();
  const all = (await context.list(addons).catch(ignoring(403))) ?? [];
  const busy = busyAddons(context, all);
  const sources = await addonSourcesLeft(context, all).catch(
    asUnknown("The labels of the add-ons' sources were not seen"),
  );
  if (targets.length === 0) return orOk([...busy, ...sources], "There is nothing to move.");
  const blocked = [...Map.groupBy(targets, ({ object }) => moveBlockerOf(object))].flatMap(([what, own]) => {
    const names = context.namesOf(own);
    return what && own[0] ? [warnResult(`Not now: ${what} ${names}.`, context.explain(own[0]))] : [];
  });
  const lead = `${blocked.length + busy.length > 0 ? "The" : "No Job runs or is due, but the"} labels of the states were not seen`;
  const left = [
    ...(await statesLeft(context, targets).catch(asUnknown(lead))),
    ...(await variablesLeft(context, targets).catch(asUnknown("The labels of the variables' sources were not seen"))),
  ];
  return orOk(
    [...blocked, ...busy, ...left, ...sources],
    "clusterctl move is safe now: no Job runs, and no apply is due.",
  );
}
