import type { ApplySpec } from "../../api/addons.ts";
import { ADDON, type Addon } from "../../api/addons.ts";
import { ANNOTATION } from "../../api/keys.ts";
import type { NotAppliedReason } from "../../catalog/addons.ts";
import { truncate } from "../../encoding/text.ts";
import type { Cluster } from "../../kinds/capi.ts";
import { backoff } from "../../kube/backoff.ts";
import { MAX_BACKOFF } from "../../workspace/settings.ts";
import type { DisableState } from "./disable.ts";
import type { ResolvedImage } from "./images.ts";
import type { AddonInputs } from "./inputs.ts";
import { addonInputHash, revisionOf } from "./inputs.ts";
import type { AddonAttempt, AddonRecord } from "./record.ts";
import { isPresent } from "./record.ts";

export interface SharedInputProblem {
  reason: "SourceNotFound" | "WaitingForImages";
  message: string;
}

/** With a problem, they are only those that could be read. That is enough for a removal. */
export type ObservedInputs = AddonInputs & { problem?: AddonWait };

export interface AddonOrder {
  cycle?: string;
  /** The first dependency that is not ready. */
  awaited?: { name: string; exists: boolean };
  /** Those that depend on it, and have something applied. */
  dependents: string[];
}

export interface AddonSnapshot {
  addon: Addon;
  cluster?: Cluster;
  record: AddonRecord;
  disableState: DisableState;
  /** The state store has its cluster under another management cluster. */
  ownedElsewhere?: boolean;
  /** What the last apply made is not known to be as that left it. */
  drifted?: boolean;
  inputs: ObservedInputs;
  order: AddonOrder;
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

export function sharedInputProblem(
  { imageMaps = [] }: ApplySpec,
  images: ResolvedImage[],
  sourceProblem: string | undefined,
): SharedInputProblem | undefined {
  if (sourceProblem) return { reason: "SourceNotFound", message: `${sourceProblem} Nothing is applied or pruned.` };
  const unresolved = imageMaps.find((name) => !images.some((image) => image.name === name));
  if (!unresolved) return undefined;
  return { reason: "WaitingForImages", message: `The ImageMap ${unresolved} does not exist or has no image yet.` };
}

/** Whether its sources or images have changed, and its set has not let it follow yet. */
export function awaitsRollout({ addon, inputs }: Pick<AddonSnapshot, "addon" | "inputs">): boolean {
  const allowed = addon.metadata.annotations?.[ADDON.revision];
  return allowed !== undefined && !inputs.problem && allowed !== revisionOf(inputs);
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
  if (last?.action !== action || last.hash !== addonInputHash(snapshot.inputs))
    return { do: "start", action, why: action === "apply" ? "InputsChanged" : "Unwanted" };
  if (trigger && trigger !== last.trigger) return { do: "start", action, why: "Triggered" };
  if (open) return { do: "start", action, why: "Retry" };
  const { error, failures, endedAt } = last;
  const until = endedAt + (error === undefined ? syncPeriod : backoff(failures, retryBaseDelay, MAX_BACKOFF));
  if (error !== undefined)
    return now < until
      ? wait(action === "apply" ? "ApplyFailed" : "RemoveFailed", error, until)
      : { do: "start", action, why: "Retry" };
  if (now < until) return { do: "rest", until };
  // Without a stamp, as after a command, only doing it again shows whether that was needed.
  return last.made?.stamp && !snapshot.drifted
    ? { do: "rest", until: now + syncPeriod }
    : { do: "start", action, why: "Repair" };
}

function removal(snapshot: AddonSnapshot): AddonDecision {
  const { dependents } = snapshot.order;
  if (dependents.length === 0) return attempt(snapshot, "remove");
  const names = truncate(dependents.join(", "), 1000);
  return wait("WaitingForDependents", `Waiting for the add-ons that depend on it to be removed: ${names}.`);
}

/** The sources that it last applied are gone, so it cannot even repair until the rollout reaches it. */
function beforeRollout({ record: { last }, now, syncPeriod }: AddonSnapshot): AddonDecision {
  if (last?.made) return { do: "rest", until: now + syncPeriod };
  return last?.action === "apply" && last.error !== undefined
    ? wait("ApplyFailed", last.error)
    : wait("WaitingForRollout", "Its sources or images have changed, and its set's rollout has not reached it.");
}

/** What is applied already is repaired, whatever has become of its dependencies. */
function inOrder(snapshot: AddonSnapshot): AddonDecision {
  const { cycle, awaited } = snapshot.order;
  if (cycle) return wait("DependencyCycle", `${truncate(cycle, 2000)}.`);
  const decision = attempt(snapshot, "apply");
  const { last } = snapshot.record;
  if (!awaited || decision.do !== "start" || (last?.made && decision.why !== "InputsChanged")) return decision;
  const until = awaited.exists ? "to be ready" : "to exist for this cluster";
  return wait("WaitingForDependency", `Waiting for the add-on ${awaited.name} ${until}.`);
}

/** Another Cluster may have taken the name of the one that the add-on was applied to. */
function clusterIsGone({ addon, cluster }: AddonSnapshot): boolean {
  if (!cluster || cluster.metadata.deletionTimestamp) return true;
  const { name, uid } = cluster.metadata;
  const owner = addon.metadata.ownerReferences?.find((one) => one.kind === "Cluster" && one.name === name);
  return owner !== undefined && owner.uid !== uid;
}

export function decideAddon(snapshot: AddonSnapshot): AddonDecision {
  const { addon, cluster, record, inputs } = snapshot;
  const { deletionTimestamp: deleting, annotations } = addon.metadata;
  const { clusterName } = addon.spec;
  const { open } = record;
  if (deleting && (clusterIsGone(snapshot) || annotations?.[ANNOTATION.deleteForMove] !== undefined))
    return { do: "finalize" };
  if (open?.job) return { do: "follow", open: { ...open, job: open.job } };
  if (!cluster) return wait("WaitingForCluster", `The Cluster ${clusterName} does not exist.`);
  if (cluster.metadata.deletionTimestamp)
    return wait("ClusterDeleting", `The Cluster ${clusterName} is being deleted.`);
  if (isAddonPaused(snapshot)) return wait("Paused", "The add-on or its Cluster is paused.");

  if (snapshot.ownedElsewhere)
    return wait(
      "OwnedElsewhere",
      `Another management cluster runs ${clusterName}, so nothing is applied or removed here.`,
    );
  const present = isPresent(record);
  if (deleting) return present ? removal(snapshot) : { do: "finalize" };
  const { state, reason } = snapshot.disableState;
  if (state === "Error") return wait("DisableSourceInvalid", reason);
  if (state === "Disabled") return present ? removal(snapshot) : wait("Disabled", reason);

  // After a move the Cluster has no status for a while, though its control plane is there.
  if (!cluster.status?.initialization?.controlPlaneInitialized && !record.last)
    return wait("WaitingForCluster", `Waiting for the control plane of the Cluster ${clusterName} to be initialized.`);
  if (inputs.problem) return { do: "wait", ...inputs.problem };
  return awaitsRollout(snapshot) ? beforeRollout(snapshot) : inOrder(snapshot);
}
