import { ANNOTATION } from "../../api/keys.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import { NotApplicable } from "../errors.ts";
import { pauseWarning } from "../mutation/blockers.ts";
import { patchMutation } from "../mutation/edit.ts";
import { annotationConsumed } from "../mutation/goal.ts";
import type { Mutation } from "../mutation/mutation.ts";
import { getTarget } from "../refs.ts";

const SUMMARIES: Record<string, (name: string) => string> = {
  drift: (name) => `Check ${name} for drift now.`,
  refresh: (name) => `Refresh the state and health of ${name} now.`,
  remediate: (name) => `Undo the reported drift of ${name}, this once.`,
  retry: (name) => `Retry now whatever has failed or is held for ${name}.`,
};

export async function planRun(ctl: Ctl, text: string, request: string): Promise<Mutation> {
  const target = await getTarget(ctl, text);
  const { name, object } = target;
  const retry = request === "retry";
  if (hasAnnotation(object, ANNOTATION.managedBy))
    throw new NotApplicable(`something else manages ${name}, so CAPTF runs no Job for it`);
  if (!retry && !object.status?.observedStateSerial)
    throw new NotApplicable(`${name} has no state to check yet; see: ${ctl.suggest().ctl("explain", name)}`);
  if (request === "remediate" && !target.adapter.mutable)
    throw new NotApplicable(`${name} is applied only once; replace its ${target.adapter.owner.kind}`);
  if (request === "remediate" && conditionOf(object.status, "DriftDetected")?.status !== "True")
    throw new NotApplicable(`no drift of ${name} is reported`);
  const unknown = conditionOf(object.status, "ApplyJobSucceeded")?.reason === "ApplyOutcomeUnknown";
  const due = object.metadata.deletionTimestamp ? "the destroy" : "any apply that is due";
  const warnings = [
    retry && hasAnnotation(object, ANNOTATION.hold) && `This ends the hold, so ${due} starts.`,
    retry &&
      unknown &&
      "Resources that the last apply created but did not record are created a second time, or left behind by a deletion.",
    retry && object.status?.plan && "The waiting plan is made again.",
  ];
  return patchMutation(
    target,
    { annotations: { [ANNOTATION.run]: request, ...(retry && { [ANNOTATION.hold]: null }) } },
    {
      reason: "RunRequested",
      summary: SUMMARIES[request]?.(name) ?? "",
      already: `a ${request} of ${name} has been asked for`,
      warnings: [...warnings, ...pauseWarning(ctl, target)],
      // A drift check or refresh runs even while an apply is blocked.
      goals: [
        retry || request === "remediate"
          ? annotationConsumed(target, ANNOTATION.run)
          : annotationConsumed(target, ANNOTATION.run, "ApplyJobSucceeded"),
      ],
    },
  );
}
