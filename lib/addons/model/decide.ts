import { ADDON, type Addon } from "../../api/addons.ts";
import { ANNOTATION } from "../../api/keys.ts";
import type { NotAppliedReason } from "../../catalog/addons.ts";
import type { Cluster } from "../../kinds/capi.ts";
import { backoff } from "../../kube/backoff.ts";
import { MAX_BACKOFF } from "../../workspace/settings.ts";
import type { DisableState } from "./disable.ts";
import type { ResolvedImage } from "./images.ts";
import { addonInputHash } from "./prepare.ts";
import type { AddonAttempt, AddonRecord } from "./record.ts";

export interface AddonSnapshot {
  addon: Addon;
  cluster?: Cluster;
  record: AddonRecord;
  disableState: DisableState;
  /** Those that have resolved. */
  images: ResolvedImage[];
  now: number;
  retryBaseDelay: number;
  syncPeriod: number;
}

export interface AddonWait {
  reason: NotAppliedReason;
  message: string;
}

type StartReason = "InputsChanged" | "Triggered" | "Retry" | "Repair" | "Unwanted";

export type AddonDecision =
  | ({ do: "wait"; until?: number } & AddonWait)
  | { do: "start"; action: AddonAttempt["action"]; why: StartReason }
  | { do: "follow"; open: AddonAttempt & { job: string } }
  | { do: "rest"; until: number }
  | { do: "finalize" };

function wait(reason: NotAppliedReason, message: string, until?: number): AddonDecision {
  return { do: "wait", reason, message, until };
}

export function currentInputHash({ addon, images }: Pick<AddonSnapshot, "addon" | "images">): string {
  return addonInputHash({ name: addon.metadata.name, spec: addon.spec, images });
}

/** The annotation's value, if it names one of the add-on's buttons. */
export function triggerOf({ metadata, spec }: Addon): string | undefined {
  const value = metadata.annotations?.[ADDON.trigger];
  const button = value?.replace(/@[^@]*$/, "");
  return spec.restartOn?.uiButtons?.some((name) => name === button) ? value : undefined;
}

export function isAddonPaused({ addon, cluster }: AddonSnapshot): boolean {
  return cluster?.spec?.paused === true || addon.metadata.annotations?.[ANNOTATION.paused] !== undefined;
}

/** An action that has failed on the same inputs waits before it is tried again. */
function attempt(snapshot: AddonSnapshot, action: AddonAttempt["action"]): AddonDecision {
  const { addon, record, now, retryBaseDelay, syncPeriod } = snapshot;
  const { last, open } = record;
  const trigger = triggerOf(addon);
  if (last?.action !== action || last.hash !== currentInputHash(snapshot))
    return { do: "start", action, why: action === "apply" ? "InputsChanged" : "Unwanted" };
  if (trigger && trigger !== last.trigger) return { do: "start", action, why: "Triggered" };
  if (open) return { do: "start", action, why: "Retry" };
  const { error, failures, endedAt } = last;
  const until = endedAt + (error === undefined ? syncPeriod : backoff(failures, retryBaseDelay, MAX_BACKOFF));
  if (now >= until) return { do: "start", action, why: error === undefined ? "Repair" : "Retry" };
  return error === undefined
    ? { do: "rest", until }
    : wait(action === "apply" ? "ApplyFailed" : "RemoveFailed", error, until);
}

export function decideAddon(snapshot: AddonSnapshot): AddonDecision {
  const { addon, cluster, record, images } = snapshot;
  const { deletionTimestamp: deleting, annotations } = addon.metadata;
  const { clusterName, imageMaps = [] } = addon.spec;
  const { open } = record;
  const abandoned =
    !cluster || cluster.metadata.deletionTimestamp || annotations?.[ANNOTATION.deleteForMove] !== undefined;
  if (deleting && abandoned) return { do: "finalize" };
  if (open?.job) return { do: "follow", open: { ...open, job: open.job } };
  if (!cluster) return wait("WaitingForCluster", `The Cluster ${clusterName} does not exist.`);
  if (cluster.metadata.deletionTimestamp)
    return wait("ClusterDeleting", `The Cluster ${clusterName} is being deleted.`);
  if (isAddonPaused(snapshot)) return wait("Paused", "The add-on or its Cluster is paused.");

  const present = record.inventory.length > 0 || record.commanded;
  if (deleting) return present ? attempt(snapshot, "remove") : { do: "finalize" };
  const { state, reason } = snapshot.disableState;
  if (state === "Error") return wait("DisableSourceInvalid", reason);
  if (state === "Disabled") return present ? attempt(snapshot, "remove") : wait("Disabled", reason);

  // After a move the Cluster has no status for a while, though its control plane is there.
  if (!cluster.status?.initialization?.controlPlaneInitialized && !record.last)
    return wait("WaitingForCluster", `Waiting for the control plane of the Cluster ${clusterName} to be initialized.`);
  const unresolved = imageMaps.find((name) => !images.some((image) => image.name === name));
  if (unresolved) return wait("WaitingForImages", `The ImageMap ${unresolved} does not exist or has no image yet.`);
  return attempt(snapshot, "apply");
}
