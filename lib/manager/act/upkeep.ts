import { jobs } from "../../api/builtin.ts";
import type { Decision } from "../../core/decide/decision.ts";
import { same } from "../../core/json.ts";
import { jobsToPrune } from "../../core/retention.ts";
import { ownState, retainedByAnother } from "../../core/state-verdict.ts";
import { draftRecord, objectPatch } from "../../core/upkeep.ts";
import { removeSecret } from "../../state/parts.ts";
import { workKey } from "../caches.ts";
import type { Observation } from "../observe/index.ts";
import { runOf } from "../observe/run.ts";
import { keepBackups } from "./backups.ts";
import { release, reserve } from "./lease.ts";
import { protect } from "./protect.ts";
import { patchObject, saveRecord, tell } from "./writes.ts";

/** Does one piece of bookkeeping, and tells whether that has outdated the snapshot. */
type Chore = (observation: Observation, decision: Decision) => Promise<boolean>;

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

const keepRecord: Chore = async (observation) => {
  const { snapshot, stored } = observation;
  const draft = draftRecord(snapshot);
  // Before there is a state, there is nothing worth a Secret.
  if (!draft.record.lineage || snapshot.run?.is === "claimed" || same(draft.record, stored.record)) return false;
  await saveRecord(observation, draft);
  return true;
};

const keepObject: Chore = async (observation) => {
  const patch = objectPatch(observation.snapshot);
  if (!patch) return false;
  await patchObject(observation, patch);
  if (patch.notice) tell(observation, patch.notice);
  return true;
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
export async function upkeep(observation: Observation, decision: Decision): Promise<boolean> {
  // A move may be copying the Secrets of a paused object, and retained ones belong to another.
  const handsOff = decision.reason === "Paused" || retainedByAnother(observation.snapshot);
  const chores = handsOff
    ? [keepLease, keepObject]
    : [keepLease, keepRecord, keepObject, releaseStrays, keepProtection, keepBackups, pruneJobs];
  for (const chore of chores) if (await chore(observation, decision)) return true;
  return false;
}
