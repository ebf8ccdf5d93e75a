import { ANNOTATION } from "../../api/keys.ts";
import { adapterOf, ownerOf } from "../../kinds/index.ts";
import { leases, rbacRoles, roleBindings, secrets, serviceAccounts } from "../../kube/builtin.ts";
import type { KubeObject, Resource } from "../../kube/resource.ts";
import { workKey } from "../../observe/caches.ts";
import { listedCaches } from "../../observe/shard.ts";
import { holderOf, holderPod, readLock } from "../../state/lock.ts";
import { POLL_INTERVAL } from "../../workspace/decide/decision.ts";
import { isRunnerPodName, runLeaseName, runnerName, type WorkspaceRef } from "../../workspace/resources/names.ts";
import type { Manager } from "../manager.ts";

/** Deletes the one that was found, and not a later one of its name. */
export type PendingDelete = () => Promise<unknown>;

/** Finds what only Jobs need: the Leases, the Jobs' own Secrets and the RBAC. A workstation's lock stays. */
export async function findRunResources({ kube, caches }: Manager, ref: WorkspaceRef): Promise<PendingDelete[]> {
  const find = async (resource: Resource<KubeObject>, name: string): Promise<PendingDelete[]> => {
    const found = await kube.get(resource, { namespace: ref.namespace, name }, { metadataOnly: true });
    return found ? [() => kube.delete(resource, found.metadata, { preconditions: { uid: found.metadata.uid } })] : [];
  };
  const [lock, ...named] = await Promise.all([
    readLock(kube, ref),
    find(leases, runLeaseName(ref)),
    ...[serviceAccounts, roleBindings, rbacRoles].map((resource) => find(resource, runnerName(ref))),
  ]);
  const removals: PendingDelete[] = [];
  const holder = holderOf(lock);
  if (lock && (!holder || isRunnerPodName(ref, holderPod(holder)))) {
    const preconditions = { resourceVersion: lock.metadata.resourceVersion };
    removals.push(() => kube.delete(leases, lock.metadata, { preconditions }));
  }
  for (const { metadata } of caches.ownSecrets.by("key", workKey(ref)))
    if (metadata.annotations?.[ANNOTATION.runInfo]) removals.push(() => kube.delete(secrets, metadata));
  return [...removals, ...named.flat()];
}

/** Cleans up after an object that vanished without its finalizer having run. Its state, backups and inputs stay. */
export async function cleanUpDeleted(manager: Manager, key: string): Promise<number | undefined> {
  const { kube, caches } = manager;
  const { runLeases, locks, runnerRoles, shard } = caches;
  const left = [...runnerRoles.by("key", key), ...runLeases.by("key", key), ...locks.by("key", key)];
  const ref = left.map(({ metadata }) => ownerOf(metadata)).find((owner) => owner && workKey(owner) === key);
  const exists = (of: WorkspaceRef): Promise<unknown> => kube.get(adapterOf(of.kind).resource, of);
  // An object that a shard's cache lacks is nearly always another shard's.
  if (!ref || (shard && (await exists(ref)))) return undefined;
  const owned = shard ? await listedCaches(manager, ref) : caches;
  // A runner that is still stopping needs its rights to save the state. Its end brings us back here, if it is watched.
  if (owned.pods.count("active", key) > 0) return shard && POLL_INTERVAL;
  const found = await findRunResources({ ...manager, caches: owned }, ref);
  if (!(await exists(ref))) for (const remove of found) await remove();
  return undefined;
}
