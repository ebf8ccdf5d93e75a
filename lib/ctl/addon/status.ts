import { type Addon, addons } from "../../api/addons.ts";
import type { AddonReason } from "../../catalog/addons.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import { type Cause, isObserved, NOT_OBSERVED, type WaitsFor } from "../cause.ts";
import type { StatusRow } from "../tree.ts";

/** Undefined for a reason that means no wait. A reason that is not listed needs a person. */
const ADDON_WAITS_FOR: Partial<Record<AddonReason<"Ready">, WaitsFor | undefined>> = {
  Ready: undefined,
  Disabled: undefined,
  WaitingForCluster: "cluster",
  WaitingForImages: "controller",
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
