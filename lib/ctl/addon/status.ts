import { type Addon, type AddonSet, addons } from "../../api/addons.ts";
import type { AddonReason, AddonSetReason } from "../../catalog/addons.ts";
import { conditionOf, isObserved } from "../../workspace/status/conditions.ts";
import { type Cause, NOT_OBSERVED, type WaitsFor } from "../cause.ts";
import type { AddonSetRow, StatusRow } from "../tree.ts";

/** Undefined for a reason that means no wait. A reason that is not listed needs a person. */
const ADDON_WAITS_FOR: Partial<Record<AddonReason<"Ready">, WaitsFor | undefined>> = {
  Ready: undefined,
  Disabled: undefined,
  WaitingForCluster: "cluster",
  WaitingForImages: "controller",
  WaitingForDependency: "addon",
  WaitingForRollout: "addon",
  WaitingForDependents: "addon",
  PodsNotReady: "controller",
  ObjectDeleted: "time",
  ClusterDeleting: "controller",
  JobRunning: "time",
  WaitingForJobSlot: "time",
};

function addonCause(addon: Addon): Cause | undefined {
  if (!isObserved(addon)) return NOT_OBSERVED;
  const paused = conditionOf(addon.status, "Paused");
  const found = paused?.status === "True" ? paused : conditionOf(addon.status, "Ready");
  if (!found) return undefined;
  const { reason, type, message } = found;
  const waitsFor = Object.hasOwn(ADDON_WAITS_FOR, reason) ? ADDON_WAITS_FOR[reason as AddonReason<"Ready">] : "person";
  return waitsFor && { reason, condition: type, message, waitsFor };
}

export function addonRow(addon: Addon): StatusRow {
  const { metadata, status } = addon;
  return {
    object: `kapp/${metadata.name}`,
    kind: addons.kind,
    name: metadata.name,
    createdAt: metadata.creationTimestamp,
    ready: conditionOf(status, "Ready")?.status ?? "Unknown",
    deleting: metadata.deletionTimestamp !== undefined,
    held: false,
    external: false,
    disabled: status?.disableStatus?.disabled ?? false,
    waiting: addonCause(addon),
  };
}

const SET_WAITS_FOR: Partial<Record<AddonSetReason, WaitsFor>> = {
  RollingOut: "addon",
  ClustersNotReady: "addon",
  Removing: "addon",
  WaitingForImages: "controller",
};

function addonSetCause(set: AddonSet): Cause | undefined {
  if (!isObserved(set)) return NOT_OBSERVED;
  const found = conditionOf(set.status, "Ready");
  if (!found || found.status === "True") return undefined;
  const { reason, message } = found;
  return { reason, condition: "Ready", message, waitsFor: SET_WAITS_FOR[reason as AddonSetReason] ?? "person" };
}

export function addonSetRow(set: AddonSet): AddonSetRow {
  const { namespace, name } = set.metadata;
  const { matchingClusters = 0, upToDateClusters = 0, readyClusters = 0 } = set.status ?? {};
  return {
    object: `kappset/${name}`,
    namespace,
    name,
    ready: conditionOf(set.status, "Ready")?.status ?? "Unknown",
    matchingClusters,
    upToDateClusters,
    readyClusters,
    pendingClusters: set.status?.pendingClusters ?? [],
    retainedClusters: set.status?.retainedClusters ?? [],
    waiting: addonSetCause(set),
  };
}
