import type { AddonStatus } from "../../api/addons.ts";
import { ADDON } from "../../api/addons.ts";
import { type AddonCondition, addonCondition } from "../../catalog/addons.ts";
import type { Condition } from "../../catalog/conditions.ts";
import { newCondition } from "../../catalog/conditions.ts";
import { printable, truncate } from "../../encoding/text.ts";
import { microTime } from "../../kube/resource.ts";
import { withTransitionTimes } from "../../workspace/status/conditions.ts";
import { kstatusConditions } from "../../workspace/status/progress.ts";
import { type AddonSnapshot, type AddonWait, awaitsRollout, isAddonPaused } from "./decide.ts";
import { disableStatusOf } from "./disable.ts";
import { addonInputHash } from "./inputs.ts";
import { joinProblems } from "./problems.ts";

/** The result of checking the pods, or why they could not be checked. */
export type AddonReadiness = { pods: number; faults: string[] } | { deleted: string[] } | { error: string };

/** These reasons prevent an apply that is due, so `status.error` reports them as its failure. */
const AS_ERROR = ["KubeconfigInvalid", "TargetUnreachable", "JobCannotStart"];

const BEFORE_ROLLOUT = `Its sources or images have changed since. It applies them when its set's rollout reaches it, or when the annotation ${ADDON.revision} is removed.`;

function readiness(found: AddonReadiness): AddonCondition {
  if ("error" in found)
    return addonCondition("Ready", "PodsUnknown", `It is applied, but its pods cannot be seen: ${found.error}`);
  if ("deleted" in found) {
    const message = `${joinProblems(found.deleted)}. The next apply recreates it once it is gone.`;
    return addonCondition("Ready", "ObjectDeleted", truncate(printable(message), 2000));
  }
  const { pods, faults } = found;
  const fine = pods > 0 ? "It is applied, and its pods are ready." : "It is applied, and has no pods.";
  if (faults.length === 0) return addonCondition("Ready", "Ready", fine);
  const message = `It is applied, but ${joinProblems(faults)}.`;
  return addonCondition("Ready", "PodsNotReady", truncate(printable(message), 2000));
}

function readyAndApplied(snapshot: AddonSnapshot, found: AddonWait | AddonReadiness): AddonCondition[] {
  const { addon, record } = snapshot;
  const applied = addonCondition(
    "Applied",
    "Applied",
    awaitsRollout(snapshot) ? BEFORE_ROLLOUT : "The current inputs have been applied.",
  );
  if (!("reason" in found)) return [readiness(found), applied];
  const { reason, message } = found;
  const unwanted = addon.metadata.deletionTimestamp || snapshot.disableState.state === "Disabled";
  const removing = record.open?.action === "remove" || (unwanted && reason === "WaitingForJobSlot");
  // An add-on stays applied while it is paused, or while the same inputs are applied again.
  const current = record.last?.made && record.last.hash === addonInputHash(snapshot.inputs) && !removing;
  if (current && (reason === "Paused" || reason === "JobRunning" || reason === "WaitingForJobSlot")) {
    const before = addon.status?.conditions?.find(({ type }) => type === "Ready") as AddonCondition | undefined;
    return [before ?? addonCondition("Ready", reason, message), applied];
  }
  return [addonCondition("Ready", reason, message), addonCondition("Applied", reason, message)];
}

/** The reasons of Ready that last until someone acts. */
const FAILURES = [
  "ApplyFailed",
  "RemoveFailed",
  "JobCannotStart",
  "KubeconfigInvalid",
  "DisableSourceInvalid",
  "SourceNotFound",
  "DependencyCycle",
  "OwnedElsewhere",
];

function addonProgress({ record: { last, open } }: AddonSnapshot, [ready, applied]: AddonCondition[]): Condition[] {
  const { reason, message } = (applied?.status === "True" ? ready : applied) as AddonCondition;
  // A retry of what has failed is no progress yet.
  if (reason === "JobRunning" && last?.error !== undefined && last.hash === open?.hash && last.action === open.action)
    return kstatusConditions(newCondition("Stalled", "Failing", last.error), message);
  const stall = reason === "Paused" ? "Suspended" : FAILURES.includes(reason) ? "Failing" : undefined;
  const settled = reason === "Ready" || reason === "Disabled";
  return kstatusConditions(stall && newCondition("Stalled", stall, message), settled ? undefined : message);
}

export function addonStatusOf(snapshot: AddonSnapshot, found: AddonWait | AddonReadiness): AddonStatus {
  const { addon, record, now } = snapshot;
  const { last } = record;
  const error = "reason" in found && AS_ERROR.includes(found.reason) ? found.message : last?.error;
  const paused = isAddonPaused(snapshot)
    ? addonCondition("Paused", "Paused", "The add-on or its Cluster is paused.")
    : addonCondition("Paused", "NotPaused", "Not paused.");
  const main = readyAndApplied(snapshot, found);
  return {
    observedGeneration: addon.metadata.generation,
    conditions: withTransitionTimes([...main, paused, ...addonProgress(snapshot, main)], addon, now),
    ...(last?.action === "apply" && {
      appliedInputHash: last.hash,
      lastApplyStartTime: microTime(last.startedAt),
      lastApplyTime: microTime(last.endedAt),
    }),
    revision: awaitsRollout(snapshot) ? undefined : addon.metadata.annotations?.[ADDON.revision],
    error,
    resultYAML: error === undefined ? last?.made?.yaml : undefined,
    disableStatus: disableStatusOf(snapshot.disableState, addon.status?.disableStatus, now),
  };
}
