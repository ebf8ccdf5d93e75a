import type { Addon, AddonSet } from "../../api/addons.ts";
import { ADDON } from "../../api/addons.ts";
import { ANNOTATION, LABEL } from "../../api/keys.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import type { SetMember, SetSnapshot } from "./members.ts";
import { memberSpec, membersOf } from "./members.ts";

/** What a set does next. */
export interface SetStep {
  members: SetMember[];
  /** The members to give the template, with the number of their batch. A new cluster is in none, and has that of the latest. */
  writes: { member: SetMember; batch: number; isNew: boolean }[];
  removals: Addon[];
  /** The add-ons that get only the set's watch-filter label. That applies nothing, so it needs no batch. */
  relabels: Addon[];
  /** The members that have the change and are not ready, while others wait for it. */
  awaited: SetMember[];
}

export function batchSize({ spec: { maxUpdate = "25%" } }: AddonSet, clusters: number): number {
  const size = typeof maxUpdate === "number" ? maxUpdate : (Number.parseInt(maxUpdate, 10) * clusters) / 100;
  return Math.max(1, Math.floor(size));
}

const NEW_SUFFIX = "-new";
const batchMarkOf = ({ addon }: SetMember): string => addon?.metadata.annotations?.[ADDON.batch] ?? "";
const batchOf = (member: SetMember): number => Number.parseInt(batchMarkOf(member), 10) || 0;

const OUT_OF_REACH = ["WaitingForCluster", "TargetUnreachable", "KubeconfigInvalid"];

/** A fix goes first to where the last change failed, so that one bad change after another reaches no further. */
function turnOf({ addon, state, reason }: SetMember): number {
  if (state === "idle" || OUT_OF_REACH.includes(reason)) return 2;
  return addon && state !== "ready" ? 0 : 1;
}

/**
 * Those that got the change in this rollout, and are not ready. After a rollback, the members that never had the bad
 * change have older batches than those that did, so a fault of their own holds nothing up.
 */
function awaitedMembers(members: SetMember[], due: SetMember[], latest: number): SetMember[] {
  const since = Math.min(...due.map((member) => (member.addon ? batchOf(member) : Math.max(0, latest - 1))));
  return members.filter((member) => {
    const { addon, cluster, matches, upToDate, state } = member;
    // During a move or an import, a Cluster is paused or comes later. Only the add-on's own pause skips it.
    const counts = addon && (matches || !cluster) && !hasAnnotation(addon, ANNOTATION.paused);
    const inRollout = upToDate && batchOf(member) > since && !batchMarkOf(member).endsWith(NEW_SUFFIX);
    return counts && inRollout && (state === "pending" || state === "failed");
  });
}

function removalsOf({ set }: SetSnapshot, members: SetMember[]): Addon[] {
  if (set.spec.deletionPolicy !== "Remove") return [];
  const room = batchSize(set, members.length) - members.filter(({ addon }) => addon?.metadata.deletionTimestamp).length;
  return members
    .filter(({ matches, paused, cluster }) => !matches && !paused && (cluster || set.metadata.deletionTimestamp))
    .flatMap(({ addon }) => (addon && !addon.metadata.deletionTimestamp ? addon : []))
    .slice(0, Math.max(0, room));
}

function relabelsOf({ set }: SetSnapshot, members: SetMember[]): Addon[] {
  const wanted = set.metadata.labels?.[LABEL.watchFilter];
  return members.flatMap(({ addon, paused }) =>
    addon && !paused && addon.metadata.labels?.[LABEL.watchFilter] !== wanted ? addon : [],
  );
}

export function isSetPaused(set: AddonSet): boolean {
  return hasAnnotation(set, ANNOTATION.paused) || hasAnnotation(set, ANNOTATION.deleteForMove);
}

/** Only a set that removes what it applied has something to do when it is deleted. */
export function needsFinalizer(set: AddonSet, members: SetMember[]): boolean {
  const { deletionTimestamp } = set.metadata;
  if (set.spec.deletionPolicy !== "Remove" || hasAnnotation(set, ANNOTATION.deleteForMove)) return false;
  return !deletionTimestamp || members.length > 0;
}

export function nextSetStep(snapshot: SetSnapshot): SetStep {
  const { set, revision, uninitialized } = snapshot;
  const members = membersOf(snapshot);
  const none = { members, writes: [], removals: [], relabels: [], awaited: [] };
  if (isSetPaused(set)) return none;
  const relabels = relabelsOf(snapshot, members);
  // Alone, since they outdate what the other writes are conditional on.
  if (relabels.length > 0) return { ...none, relabels };
  const removals = removalsOf(snapshot, members);
  if (typeof revision !== "string") return { ...none, removals };
  const matching = members.filter(({ matches }) => matches);
  const outdated = matching.filter(
    ({ upToDate, paused, reason }) => !upToDate && !paused && reason !== "Deleting" && reason !== "AddonExists",
  );
  // A new cluster has nothing to break, and cannot come up without its network plugin.
  const { fresh = [], due = [] } = Object.groupBy(outdated, ({ addon, name }) =>
    !addon && uninitialized.has(name) ? "fresh" : "due",
  );
  const latest = Math.max(0, ...members.map(batchOf));
  const awaited = awaitedMembers(members, due, latest);
  const size = awaited.length > 0 ? 0 : batchSize(set, matching.length);
  const batch = due
    .toSorted((a, b) => turnOf(a) - turnOf(b) || (turnOf(a) === 0 ? batchOf(b) - batchOf(a) : 0))
    .slice(0, size);
  const writes = [
    ...fresh.map((member) => ({ member, batch: latest, isNew: true })),
    ...batch.map((member) => ({ member, batch: latest + 1, isNew: false })),
  ];
  return { members, writes, removals, relabels: [], awaited };
}

/** The member's add-on as the set wants it. It has no owner reference to the set, which would delete it with the set. */
export function memberAddon(
  snapshot: SetSnapshot,
  { member, batch, isNew }: SetStep["writes"][number],
  live?: Addon,
): Addon {
  const { metadata } = snapshot.set;
  const labels = {
    ...live?.metadata.labels,
    [ADDON.set]: labelValue(metadata.name),
    [LABEL.clusterName]: labelValue(member.name),
    ...(metadata.labels?.[LABEL.watchFilter] && { [LABEL.watchFilter]: metadata.labels[LABEL.watchFilter] }),
  };
  const marks = { [ADDON.revision]: String(snapshot.revision), [ADDON.batch]: `${batch}${isNew ? NEW_SUFFIX : ""}` };
  return {
    metadata: {
      ...(live?.metadata ?? { namespace: metadata.namespace, name: member.addonName }),
      labels,
      annotations: { ...live?.metadata.annotations, ...marks },
    },
    spec: memberSpec(snapshot.set, member.name),
  };
}
