import { leases, rbacRoles, roleBindings, secrets, serviceAccounts } from "../api/builtin.ts";
import { ANNOTATION } from "../api/keys.ts";
import { WORKLOADS } from "../api/kinds.ts";
import { isRunnerPodName, ownerOf, type Ref, runLeaseName, runnerName } from "../core/names.ts";
import { podEnded } from "../core/outcome.ts";
import { holderOf, holderPod, readLock } from "../state/lock.ts";
import { workKey } from "./caches.ts";
import type { Manager } from "./context.ts";

/** Removes what only Jobs need: the Leases, the Jobs' own Secrets and the RBAC. A workstation's lock stays. */
export async function removeRunGear({ kube, caches }: Manager, ref: Ref): Promise<void> {
  const { namespace } = ref;
  const lock = await readLock(kube, ref);
  const holder = holderOf(lock);
  if (lock && (!holder || isRunnerPodName(ref, holderPod(holder)))) {
    await kube.delete(leases, lock.metadata, { preconditions: { resourceVersion: lock.metadata.resourceVersion } });
  }
  await kube.delete(leases, { namespace, name: runLeaseName(ref) });
  for (const { metadata } of [...caches.ownSecrets.by("key", workKey(ref))]) {
    if (metadata.annotations?.[ANNOTATION.runInfo]) await kube.delete(secrets, metadata);
  }
  for (const resource of [serviceAccounts, roleBindings, rbacRoles])
    await kube.delete(resource, { namespace, name: runnerName(ref) });
}

/** Cleans up after an object that vanished without its finalizer having run. Its state, backups and inputs stay. */
export async function sweep(manager: Manager, key: string): Promise<undefined> {
  const { runLeases, locks, runnerRoles, pods } = manager.caches;
  const left = [...runnerRoles.by("key", key), ...runLeases.by("key", key), ...locks.by("key", key)];
  const ref = left.map(({ metadata }) => ownerOf(metadata)).find((owner) => owner && workKey(owner) === key);
  // A runner that is still stopping needs its rights to save the state. Its end brings us back here.
  if (!ref || !pods.by("key", key).every(podEnded)) return;
  if (!(await manager.kube.get(WORKLOADS[ref.kind].resource, ref))) await removeRunGear(manager, ref);
}
