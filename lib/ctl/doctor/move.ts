import { secrets } from "../../api/builtin.ts";
import { ANNOTATION, LABEL } from "../../api/keys.ts";
import type { Workload } from "../../api/kinds.ts";
import { hasAnnotation } from "../../core/family.ts";
import { stateName } from "../../core/names.ts";
import { conditionOf } from "../../core/status/conditions.ts";
import { keyOf } from "../../kube/resource.ts";
import { isBusy } from "../action/goal.ts";
import { isObserved } from "../cause.ts";
import type { Target } from "../refs.ts";
import { asUnknown, type Finding, ok, orOk, problem, some } from "./finding.ts";
import { whyUnusable } from "./states.ts";
import type { Survey } from "./survey.ts";

function isDue(object: Workload): boolean {
  const { status } = object;
  if (conditionOf(status, "Paused")?.status === "True") return false;
  if (hasAnnotation(object, ANNOTATION.restoreState) || hasAnnotation(object, ANNOTATION.run)) return true;
  const applied = isObserved(object) && conditionOf(status, "InputsApplied")?.status === "True";
  const remediating = conditionOf(status, "DriftDetected")?.reason === "DriftPending";
  return !hasAnnotation(object, ANNOTATION.hold) && (!applied || remediating);
}

/** clusterctl lists the Secrets before it pauses, so nothing may be writing one. The first that holds is told. */
const HINDRANCES: [what: string, holds: (object: Workload) => boolean][] = [
  ["a Job is running for", isBusy],
  ["a deletion is under way for", ({ metadata }) => metadata.deletionTimestamp !== undefined],
  ["the state is unusable for", (object) => whyUnusable(object) !== undefined],
  ["the state is locked for", ({ status }) => conditionOf(status, "StateReadable")?.reason === "StateLocked"],
  ["provisioning has not ended for", ({ status }) => !status?.initialization?.provisioned],
  ["a Job may start at any time for", isDue],
];

export function hindranceOf(object: Workload): string | undefined {
  return HINDRANCES.find(([, holds]) => holds(object))?.[0];
}

async function leftBehind(survey: Survey, targets: Target[]): Promise<Finding[]> {
  const { ctl, namespace } = survey;
  const labelSelector = `tfstate=true,!${LABEL.move}`;
  const { items } = await ctl.kube.list(secrets, { namespace, labelSelector, metadataOnly: true });
  const heads = new Set(targets.map(({ ref }) => keyOf({ namespace: ref.namespace, name: stateName(ref) })));
  return items
    .filter(({ metadata }) => heads.has(keyOf(metadata).replace(/-part-\d+$/, "")))
    .map(({ metadata: { name, namespace: home = "" } }) =>
      problem("warn", `Not now: a move would leave the state's Secret ${name} behind.`, {
        does: "Label it",
        command: ctl.suggest(home).kubectl("label", `secret/${name}`, `${LABEL.move}=`),
      }),
    );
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
  const unlabelled = await leftBehind(survey, targets).catch(asUnknown(lead));
  return orOk([...hindered, ...unlabelled], "clusterctl move is safe now: no Job runs, and no apply is due.");
}
