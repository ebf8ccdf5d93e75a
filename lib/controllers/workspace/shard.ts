import { LABEL } from "../../api/keys.ts";
import type { AdaptedObject } from "../../kinds/adapter.ts";
import { secrets } from "../../kube/builtin.ts";
import type { Informer } from "../../kube/informer.ts";
import type { KubeObject, Resource } from "../../kube/resource.ts";
import type { Shard } from "../../observe/caches.ts";
import { workKey } from "../../observe/caches.ts";
import { readLive } from "../../observe/context.ts";
import { isOutdated, observe } from "../../observe/index.ts";
import { readCacheOf } from "../../observe/observer.ts";
import { hasUnlabelled, isFullyCached, listedCaches } from "../../observe/shard.ts";
import { POLL_INTERVAL } from "../../workspace/decide/decision.ts";
import type { WorkspaceRef } from "../../workspace/resources/names.ts";
import { inputsName, runLeaseName, workspaceRef } from "../../workspace/resources/names.ts";
import type { Snapshot } from "../../workspace/snapshot.ts";
import type { Manager, ManagerObservation } from "../manager.ts";

// A shard's caches hold what was made for an object only once that has the shard's label. The record gets the label last,
// so a record in the cache vouches for the rest. Until then, the object is observed through live lists.

const OWNED = ["ownSecrets", "stateSecrets", "locks", "runnerRoles", "jobs"] as const;

/** For a machine at rest whose owners no watch of this shard shows. A fleet has too many to poll them more often. */
const RESTING_POLL = 60_000;

/** Whether the caches may lack something that was made for the object. */
function needsRelabelling(manager: Manager, shard: Shard, ref: WorkspaceRef, uid?: string): boolean {
  return manager.caches.ownSecrets.get({ namespace: ref.namespace, name: inputsName(ref) })
    ? !isFullyCached(manager.caches, ref)
    : hasUnlabelled(shard, ref) || readCacheOf(manager, workKey(ref)).relabelledFor !== uid;
}

/** Undefined if there is a record that the cache lacks afterwards. Another shard takes that first, and then the backups. */
async function observeCached(manager: Manager, found: AdaptedObject): Promise<ManagerObservation | undefined> {
  const observed = await observe(manager, found);
  const record = observed.stored.metadata;
  return !record || manager.caches.ownSecrets.get(record) ? observed : undefined;
}

/** A new label could fail the conditional write of a runner or a workstation, and a move may be copying the Secrets. */
function mustNotRelabel({ run, paused, lock }: Snapshot): boolean {
  return run !== undefined || paused || lock.is === "foreign" || lock.is === "running";
}

/** Pods keep their label, since those of ended runs are never read. Returns whether the caches now have all the rest. */
async function relabel({ kube, caches }: Manager, shard: Shard, observed: ManagerObservation): Promise<boolean> {
  const { ref } = observed.snapshot;
  const key = workKey(ref);
  const setLabel = async (
    resource: Resource<KubeObject>,
    { metadata }: KubeObject,
    value: string | null,
  ): Promise<KubeObject> => {
    const { resourceVersion } = metadata;
    const written = await kube.patch(resource, metadata, {
      metadata: { resourceVersion, labels: { [LABEL.shard]: value } },
    });
    for (const informer of shard.unlabelled) if (informer.resource === resource) informer.put(written);
    return written;
  };
  const found = OWNED.flatMap((name) => {
    const cache = caches[name] as Informer<KubeObject>;
    return [...observed.manager.caches[name].by("key", key)].map((object: KubeObject) => ({ cache, object }));
  });
  const labelOf = ({ metadata }: KubeObject): string | undefined => metadata.labels?.[LABEL.shard];
  const record = found.find(({ object }) => object.metadata.name === inputsName(ref));
  // The object may have left again, and its labels are then the next shard's to set.
  if (found.some(({ object }) => labelOf(object) !== shard.name) && (await isOutdated(observed))) return false;
  // If this is cut short and the object goes back, its former shard must not trust the record either.
  if (record && (labelOf(record.object) ?? shard.name) !== shard.name)
    record.object = await setLabel(secrets, record.object, null);
  for (const { cache, object } of [...found.filter((one) => one !== record), ...(record ? [record] : [])])
    if (labelOf(object) !== shard.name) cache.put(await setLabel(cache.resource, object, shard.name));
  return found.every(({ cache, object }) => cache.get(object.metadata));
}

/** The record, the state and the lock come from the API server, and in a shard also all else that was made for the object. */
export async function observeLive(manager: Manager, found: AdaptedObject): Promise<ManagerObservation> {
  if (!manager.caches.shard) return observe(manager, found, true);
  const ref = workspaceRef(found.adapter, found.object.metadata);
  // The former shard takes the Lease before a write that the new label fails. So if there is none now, it starts no run.
  await readLive({ manager, ref }, manager.caches.runLeases, runLeaseName(ref));
  return observe({ ...manager, caches: await listedCaches(manager, ref) }, found, true);
}

/**
 * Observes an object without missing anything that lacks this shard's label, and adds that label when it may.
 * Undefined if the caches have yet to catch up.
 */
export async function observeInShard(manager: Manager, found: AdaptedObject): Promise<ManagerObservation | undefined> {
  const { shard } = manager.caches;
  if (!shard) return observe(manager, found);
  const { metadata } = found.object;
  const ref = workspaceRef(found.adapter, metadata);
  const cached = !needsRelabelling(manager, shard, ref, metadata.uid) && (await observeCached(manager, found));
  if (cached) return cached;
  const observed = await observeLive(manager, found);
  if (mustNotRelabel(observed.snapshot)) {
    // No watch tells the store of a change either.
    manager.store?.copyState(workKey(ref));
    return { ...observed, unwatched: true };
  }
  if (!(await relabel(manager, shard, observed))) return undefined;
  readCacheOf(manager, workKey(ref)).relabelledFor = metadata.uid;
  return observeCached(manager, found);
}

/** When to reconcile again for the sake of what no watch of this shard shows. */
export function nextPoll({ manager, snapshot, unwatched }: ManagerObservation): number {
  const { ref, run, mutable, record, object, paused, now } = snapshot;
  const { shard, jobs } = manager.caches;
  const unwatchedJob = shard && run && !jobs.get({ namespace: ref.namespace, name: run.run.job });
  if ((!unwatched && !unwatchedJob) || (paused && !run)) return Infinity;
  const resting = !run && !mutable && record.provisioned && !object.metadata.deletionTimestamp;
  return now + (resting ? RESTING_POLL : POLL_INTERVAL);
}
