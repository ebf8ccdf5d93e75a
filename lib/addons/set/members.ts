import type { Addon, AddonSet } from "../../api/addons.ts";
import { ADDON } from "../../api/addons.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { fingerprint, jsonEqual } from "../../encoding/json.ts";
import { compareText } from "../../encoding/text.ts";
import type { Cluster } from "../../kinds/capi.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { matchesSelector } from "../../kube/selector.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { SharedInputProblem } from "../model/decide.ts";

/** What a set's decisions rest on. */
export interface SetSnapshot {
  set: AddonSet;
  /** All those of its namespace. */
  clusters: Cluster[];
  addons: Addon[];
  /** Of the sources and images as they are now, or why they cannot be read. */
  revision: string | SharedInputProblem;
  /** The names of the Clusters that have never had a control plane. */
  uninitialized: Set<string>;
  now: number;
}

/** `failed` needs a person. `idle` waits for a cluster that is new or going, and says nothing about the change. */
export type MemberState = "ready" | "pending" | "failed" | "idle";

/** A Cluster that matches, or an add-on of the set, or both. */
export interface SetMember {
  name: string;
  cluster?: Cluster;
  addon?: Addon;
  /** Of its add-on, or of the one that it would get. */
  addonName: string;
  matches: boolean;
  upToDate: boolean;
  /** Nothing is written to it. */
  paused: boolean;
  state: MemberState;
  reason: string;
  message?: string;
}

export function isMemberOf({ metadata }: AddonSet, addon: Addon): boolean {
  return addon.metadata.labels?.[ADDON.set] === labelValue(metadata.name);
}

export function memberSpec({ spec }: AddonSet, clusterName: string): Addon["spec"] {
  return { ...spec.template.spec, clusterName };
}

/** A name that another cluster's add-on has gets a suffix. */
function newAddonName(set: AddonSet, byName: Map<string, Addon>, cluster: string): string {
  const name = `${set.metadata.name}-${cluster}`;
  const taken = (byName.get(name)?.spec.clusterName ?? cluster) !== cluster;
  if (!taken && name.length <= 253) return name;
  return `${name.slice(0, 244).replace(/[.-]+$/, "")}-${fingerprint([set.metadata.name, cluster]).slice(0, 8)}`;
}

type Progress = Pick<SetMember, "state" | "reason" | "message">;

const STATES: Record<string, MemberState | undefined> = {
  Ready: "ready",
  Disabled: "ready",
  WaitingForCluster: "idle",
  ClusterDeleting: "idle",
  PodsNotReady: "pending",
  ObjectDeleted: "pending",
};

function progressOfAddon({ metadata, status }: Addon): Progress {
  if (metadata.deletionTimestamp) return { state: "pending", reason: "Deleting" };
  const ready = conditionOf(status, "Ready");
  if (!ready || status?.observedGeneration !== metadata.generation) return { state: "pending", reason: "NotObserved" };
  const { reason, message } = ready;
  // After an import, a running cluster lacks its kubeconfig or exports for a while. That must not hide a failure.
  if (reason === "WaitingForCluster" && status?.appliedInputHash) return { state: "pending", reason, message };
  const stalled = conditionOf(status, "Stalled");
  if (reason === "JobRunning" && stalled?.reason === "Failing")
    return { state: "failed", reason: "ApplyFailed", message: stalled.message };
  return { state: STATES[reason] ?? (ready.status === "False" ? "failed" : "pending"), reason, message };
}

function memberOf(snapshot: SetSnapshot, name: string, cluster?: Cluster, addon?: Addon): Omit<SetMember, "addonName"> {
  const { set, revision } = snapshot;
  const { deletionTimestamp, labels = {} } = cluster?.metadata ?? {};
  const selected = cluster && !deletionTimestamp && matchesSelector(set.spec.clusterSelector, labels);
  const given = addon?.metadata.annotations?.[ADDON.revision];
  const upToDate =
    (typeof revision !== "string" || given === revision) && jsonEqual(addon?.spec, memberSpec(set, name));
  // A new revision does not change the generation, and the status may still be about the last one.
  const behind = upToDate && typeof revision === "string" && addon?.status?.revision !== given;
  const progress: Progress = addon ? progressOfAddon(addon) : { state: "pending", reason: "WaitingForRollout" };
  return {
    name,
    cluster,
    addon,
    matches: Boolean(selected) && !set.metadata.deletionTimestamp,
    upToDate,
    paused: cluster?.spec?.paused === true || (addon !== undefined && hasAnnotation(addon, ANNOTATION.paused)),
    ...(behind && progress.state !== "idle" ? { state: "pending", reason: "NotObserved" } : progress),
  };
}

/** By the name of the Cluster. */
export function membersOf(snapshot: SetSnapshot): SetMember[] {
  const { set, addons } = snapshot;
  const clusters = new Map(snapshot.clusters.map((cluster) => [cluster.metadata.name, cluster]));
  const own = new Map(addons.filter((addon) => isMemberOf(set, addon)).map((addon) => [addon.spec.clusterName, addon]));
  const byName = new Map(addons.map((addon) => [addon.metadata.name, addon]));
  return [...new Set([...clusters.keys(), ...own.keys()])]
    .sort(compareText)
    .map((name) => memberOf(snapshot, name, clusters.get(name), own.get(name)))
    .filter(({ matches, addon }) => matches || addon)
    .map((member) => {
      const addonName = member.addon?.metadata.name ?? newAddonName(set, byName, member.name);
      if (member.addon || !byName.has(addonName)) return { ...member, addonName };
      const message = `The KubernetesApply ${addonName} exists, and is not this set's. To hand it over, label it ${ADDON.set}=${labelValue(set.metadata.name)}.`;
      return { ...member, addonName, state: "failed", reason: "AddonExists", message };
    });
}
