import { ANNOTATION, LABEL } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { ownerReference } from "../../kinds/owners.ts";
import { configMaps, secrets } from "../../kube/builtin.ts";
import type { KubeObject, ObjectMeta, Resource } from "../../kube/resource.ts";
import { hasAnnotation, keyOf } from "../../kube/resource.ts";
import { stateName } from "../../workspace/resources/names.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import { isObserved } from "../cause.ts";
import { isBusy } from "../mutation/goal.ts";
import type { Target } from "../refs.ts";
import { asUnknown, type Finding, ok, orOk, problem, some } from "./finding.ts";
import { whyUnusable } from "./states.ts";
import type { Survey } from "./survey.ts";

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
 * and then gives up with every Cluster paused. The first that holds is told.
 */
const HINDRANCES: [what: string, holds: (object: TerraformObject) => boolean][] = [
  ["a Job is running for", isBusy],
  ["a deletion is under way for", ({ metadata }) => metadata.deletionTimestamp !== undefined],
  ["the state is unusable for", (object) => whyUnusable(object) !== undefined],
  ["the state is locked for", ({ status }) => conditionOf(status, "StateReadable")?.reason === "StateLocked"],
  ["provisioning has not ended for", ({ status }) => !status?.initialization?.provisioned],
  ["a Job may start at any time for", isDue],
];

export function hindranceOf(object: TerraformObject): string | undefined {
  return HINDRANCES.find(([, holds]) => holds(object))?.[0];
}

function leftBehind({ ctl }: Survey, what: string, kind: string, { name, namespace = "" }: ObjectMeta): Finding {
  return problem("warn", `Not now: a move would leave ${what} ${kind} ${name} behind.`, {
    does: "Label it",
    command: ctl.suggest(namespace).kubectl("label", `${kind.toLowerCase()}/${name}`, `${LABEL.move}=`),
  });
}

async function unlabelled(
  { ctl, namespace }: Survey,
  resource: Resource<KubeObject>,
  label: string,
): Promise<ObjectMeta[]> {
  const labelSelector = `${label}=true,!${LABEL.move}`;
  const { items } = await ctl.kube.list(resource, { namespace, labelSelector, metadataOnly: true });
  return items.map(({ metadata }) => metadata);
}

async function statesLeft(survey: Survey, targets: Target[]): Promise<Finding[]> {
  const heads = new Set(targets.map(({ ref }) => keyOf({ namespace: ref.namespace, name: stateName(ref) })));
  return (await unlabelled(survey, secrets, "tfstate"))
    .filter((meta) => heads.has(keyOf(meta).replace(/-part-\d+$/, "")))
    .map((meta) => leftBehind(survey, "the state's", secrets.kind, meta));
}

const SOURCES = [
  ["secretRef", secrets],
  ["configMapRef", configMaps],
] as const;

/** Without an optional source the inputs differ, so the new manager would apply. What a Cluster owns moves with it. */
async function variablesLeft(survey: Survey, targets: Target[]): Promise<Finding[]> {
  const findings: Finding[] = [];
  for (const [field, resource] of SOURCES) {
    const used = targets.flatMap(({ object: { spec }, ref: { namespace } }) =>
      (spec.variablesFrom ?? []).flatMap(({ [field]: source }) => (source ? keyOf({ namespace, ...source }) : [])),
    );
    if (used.length === 0) continue;
    for (const meta of await unlabelled(survey, resource, LABEL.variables)) {
      if (used.includes(keyOf(meta)) && !ownerReference(meta, "Cluster"))
        findings.push(leftBehind(survey, "the variables in the", resource.kind, meta));
    }
  }
  return findings;
}

/** Never a failure: a cluster at work is no reason for alarm. */
export async function checkMove(survey: Survey): Promise<Finding[]> {
  const targets = await survey.targets();
  if (targets.length === 0) return [ok("There is nothing to move.")];
  const hindered = [...Map.groupBy(targets, ({ object }) => hindranceOf(object))].flatMap(([what, own]) => {
    const names = some(own.map((target) => survey.nameOf(target)));
    return what && own[0] ? [problem("warn", `Not now: ${what} ${names}.`, survey.explain(own[0]))] : [];
  });
  const lead = `${hindered.length > 0 ? "The" : "No Job runs or is due, but the"} labels of the states were not seen`;
  const left = [
    ...(await statesLeft(survey, targets).catch(asUnknown(lead))),
    ...(await variablesLeft(survey, targets).catch(asUnknown("The labels of the variables' sources were not seen"))),
  ];
  return orOk([...hindered, ...left], "clusterctl move is safe now: no Job runs, and no apply is due.");
}
