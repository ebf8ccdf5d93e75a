import { same } from "../../encoding/json.ts";
import { ownerProblem } from "../../kinds/owners.ts";
import { jobs, secrets } from "../../kube/builtin.ts";
import { cachesOf, workKey } from "../../observe/caches.ts";
import { type Observation, outdated } from "../../observe/index.ts";
import { runOf } from "../../observe/run.ts";
import { removeSecret } from "../../state/parts.ts";
import type { Start, Wait } from "../../workspace/decide/decision.ts";
import { ownState, retainedByAnother } from "../../workspace/decide/state.ts";
import { readOutputs } from "../../workspace/outputs/read.ts";
import { draftRecord } from "../../workspace/record/update.ts";
import { planName } from "../../workspace/resources/names.ts";
import { objectPatch } from "../../workspace/resources/object-patch.ts";
import { jobsToPrune } from "../../workspace/resources/retention.ts";
import { keepBackups } from "./backups.ts";
import { release, reserve } from "./lease.ts";
import { protect } from "./protect.ts";
import { mayBeLetGo, patchObject, saveRecord, tell } from "./writes.ts";

/** Does one piece of bookkeeping, and tells whether that has outdated the snapshot. */
type Chore = (observation: Observation, decision: Wait | Start) => Promise<boolean>;

const keepLease: Chore = async (observation, decision) => {
  const { lease, snapshot } = observation;
  if (snapshot.run) return false;
  const reserving = decision.do === "wait" && decision.reason === "WaitingForMachineOperations" && decision.wanted;
  const reserved = lease !== undefined && !runOf(lease);
  if (reserving && !reserved) await reserve(observation, reserving, lease);
  else if (lease && !reserving && !(reserved && decision.do === "start")) await release(observation, lease);
  else return false;
  return true;
};

/** Retained Secrets outlast their object. Taken back for one that only the cache still has, they would fall to the next. */
const confirmRetainer: Chore = async (observation) =>
  observation.snapshot.retainedFrom !== undefined && outdated(observation);

const keepRecord: Chore = async (observation) => {
  const { snapshot, stored } = observation;
  const { run } = snapshot;
  const draft = draftRecord(snapshot);
  // Without a state, there is nothing worth a new Secret.
  if ((!stored.metadata && !ownState(snapshot)) || run?.is === "claimed" || same(draft.record, stored.record))
    return false;
  if (await mayBeLetGo(observation)) return true;
  await saveRecord(observation, draft);
  return true;
};

const keepObject: Chore = async (observation, decision) => {
  const patch = objectPatch(observation.snapshot, decision);
  if (!patch) return false;
  await patchObject(observation, patch);
  tell(observation, ...patch.notices);
  return true;
};

const keepOwner: Chore = async (observation) => {
  const { manager, snapshot } = observation;
  const { role, object, family } = snapshot;
  const { owner } = family;
  if (
    !owner ||
    owner.metadata.deletionTimestamp ||
    object.metadata.deletionTimestamp ||
    ownerProblem(role, object, family)
  )
    return false;
  const patch = role.ownerPatch?.(snapshot, owner, readOutputs(snapshot));
  if (!patch) return false;
  const { owners } = cachesOf(manager.caches, role.kind);
  const metadata = { resourceVersion: owner.metadata.resourceVersion, annotations: patch.annotations };
  owners.put(await manager.kube.patch(role.owner, owner.metadata, { metadata, spec: patch.spec }));
  tell(observation, ...patch.reports);
  return true;
};

const dropPlanText: Chore = async ({ manager, snapshot: { run, record, ref }, secrets: owned }) => {
  const text = owned.find(({ name }) => name === planName(ref));
  if (text && !run && !record.plan) await manager.kube.delete(secrets, text);
  return false;
};

/** The stock backend has deleted these parts, and would go on reading them while our finalizer keeps them. */
const releaseStrays: Chore = async ({ manager, snapshot, state }) => {
  if (!ownState(snapshot)) return false;
  for (const meta of state.strays) if (meta.deletionTimestamp) await removeSecret(manager.kube, meta);
  return false;
};

const keepProtection: Chore = async (observation) =>
  ownState(observation.snapshot) !== undefined && observation.snapshot.lock.is !== "foreign" && protect(observation);

const pruneJobs: Chore = async ({ manager, snapshot }) => {
  if (snapshot.run) return false;
  const history = [...manager.caches.jobs.by("key", workKey(snapshot.ref))];
  for (const { metadata } of jobsToPrune(history, snapshot.policy.jobs)) await manager.kube.delete(jobs, metadata);
  return false;
};

/** The bookkeeping that comes before any new run. Tells whether to observe again. */
export async function upkeep(observation: Observation, decision: Wait | Start): Promise<boolean> {
  // A move may be copying the Secrets of a paused object, and retained ones belong to another.
  const handsOff = decision.reason === "Paused" || retainedByAnother(observation.snapshot);
  const chores = handsOff
    ? [keepLease, keepObject]
    : [
        confirmRetainer,
        keepLease,
        keepRecord,
        keepObject,
        releaseStrays,
        keepProtection,
        keepBackups,
        keepOwner,
        dropPlanText,
        pruneJobs,
      ];
  for (const chore of chores) if (await chore(observation, decision)) return true;
  return false;
}
