import type { Operation } from "../../api/contract.ts";
import { isApplyOrPlan, isCheck } from "../../api/contract.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { pinOf } from "../inputs/pin.ts";
import type { Run } from "../record/format.ts";
import type { Snapshot } from "../snapshot.ts";

export function isHeld({ object }: Snapshot, op: Operation): boolean {
  return (op === "apply" || op === "destroy") && hasAnnotation(object, ANNOTATION.hold);
}

export function requestedRun({ object }: Snapshot): string | undefined {
  return object.metadata.annotations?.[ANNOTATION.run];
}

/** Whether an apply may have made what no state lists, and nobody has asked to go on. */
export function isOutcomeUnknown(snapshot: Snapshot): boolean {
  return snapshot.record.outcomeUnknown !== undefined && requestedRun(snapshot) !== "retry";
}

/** Whether starting the operation answers the annotation captf.io/run. */
export function fulfillsRequest(snapshot: Snapshot, { op, driven }: Pick<Run, "op" | "driven">): boolean {
  const request = requestedRun(snapshot);
  if (!isCheck(op)) return request === "retry" || (request === "remediate" && !driven && isApplyOrPlan(op));
  // A retry is for what has failed, and not for a check that happens to be due.
  return request === op || (request === "retry" && snapshot.record.failures[op] !== undefined);
}

/** Whether the next apply may skip its backoff and `Manual`. */
export function isForced({ object }: Snapshot): boolean {
  return hasAnnotation(object, ANNOTATION.forceAdmit) && pinOf(object)?.is !== "outdated";
}
