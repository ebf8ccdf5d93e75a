import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import type { ConditionType, ReasonOf } from "../../catalog/conditions.ts";
import { hasAnnotation, type KubeObject } from "../../kube/resource.ts";
import { conditionOf, isObserved } from "../../workspace/status/conditions.ts";
import { causeOf } from "../cause.ts";
import type { NamedObject, TargetObject } from "../refs.ts";

export interface GoalResult {
  ok: boolean;
  message: string;
}

export interface Goal<T extends KubeObject = TerraformObject> {
  target: NamedObject<T>;
  /** Gets the target as it is now. Undefined while the change has not taken effect yet. */
  check(object: T): GoalResult | undefined;
}

/** Causes of these types stop every Job, so waiting beyond one is of no use. */
const STOPS_ALL: string[] = ["Paused", "StateReadable", "IdentityAllowed", "CredentialsMirrored", "RunnerRBACReady"];

/** The annotation is set before the status shows a Job. */
export function isBusy(object: TerraformObject): boolean {
  return object.status?.activeJob !== undefined || hasAnnotation(object, ANNOTATION.blockMove);
}

/** Nothing more will be applied without someone's help. */
export function isSettled(target: TargetObject, object: TerraformObject): boolean {
  if (causeOf(target.adapter, object)?.waitsFor === "person") return true;
  return !object.metadata.deletionTimestamp && conditionOf(object.status, "InputsApplied")?.status === "True";
}

/**
 * Met when `reached` holds and no Job is running. Missed when a Job that the write caused fails, or when a condition
 * needs a person. The conditions in `clears` are ignored, since the write resolves them or does not depend on them.
 */
export function goalOf(
  target: TargetObject,
  reached: (object: TerraformObject) => boolean,
  ...clears: ConditionType[]
): Goal {
  const { lastRun, activeJob } = target.object.status ?? {};
  const before = causeOf(target.adapter, target.object);
  return {
    target,
    check(object) {
      if (!isObserved(object)) return undefined;
      const found = causeOf(target.adapter, object);
      const cause =
        found?.waitsFor === "person" && !clears.includes(found.condition as ConditionType) ? found : undefined;
      const running = object.status?.activeJob;
      const ownJobIsStuck = running && running.name !== activeJob?.name && cause?.message.includes(running.name);
      if (isBusy(object)) return cause && ownJobIsStuck ? { ok: false, message: cause.message } : undefined;
      const last = object.status?.lastRun;
      if (last?.error && ![lastRun?.job, activeJob?.name].includes(last.job)) {
        if (cause && object.status?.plan) return { ok: false, message: `It needs you: ${cause.message}` };
        return { ok: false, message: `The ${last.operation} did not succeed: ${last.error.summary}` };
      }
      if (reached(object)) return { ok: true, message: cause ? `Done, and it needs you: ${cause.message}` : "Done." };
      const stuck = cause && (cause.reason !== before?.reason || STOPS_ALL.includes(cause.condition ?? ""));
      return stuck ? { ok: false, message: cause.message } : undefined;
    },
  };
}

/** Met when the manager has handled a request annotation and removed it. */
export function annotationConsumed(target: TargetObject, key: string, ...clears: ConditionType[]): Goal {
  return goalOf(target, (object) => !hasAnnotation(object, key), ...clears);
}

/** The manager may see the request a moment before the backup that it names, or before the end of a pause. */
export function restoreGoal(target: TargetObject): Goal {
  const clears = ["Paused", "StateReadable", "RestoreJobSucceeded", "ApplyJobSucceeded"] as const;
  return annotationConsumed(target, ANNOTATION.restoreState, ...clears);
}

export function showsPin({ status }: TerraformObject, reason: ReasonOf<"SourcePinned">, digest = ""): boolean {
  const found = conditionOf(status, "SourcePinned");
  return found?.reason === reason && found.message.includes(digest);
}

/** Met when the status shows the pin, and whatever apply that brings has ended. */
export function pinGoal(target: TargetObject, reason: ReasonOf<"SourcePinned">, digest?: string): Goal {
  return goalOf(target, (object) => showsPin(object, reason, digest) && isSettled(target, object), "Paused");
}
