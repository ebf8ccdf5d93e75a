import { ANNOTATION, LABEL, STATE_PROTECTION } from "../../api/keys.ts";
import { secrets } from "../../kube/builtin.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import { workKey } from "../../observe/caches.ts";
import { isOutdated } from "../../observe/index.ts";
import { invalidateStored } from "../../observe/observer.ts";
import { isClaimed, statePartMeta, withoutProtection } from "../../state/parts.ts";
import { withoutGoOwner } from "../../workspace/record/from-go.ts";
import { backupName, inputsName, overflowName, stagingName } from "../../workspace/resources/names.ts";
import type { ManagerObservation } from "../manager.ts";

interface DurableSecret {
  meta: ObjectMeta;
  labels?: Record<string, string>;
  guarded: boolean;
}

/** The Secrets that outlive the object under Retain. The record is last, so that a change cut short is seen as such. */
function durableSecrets({ snapshot: { ref }, state, secrets: owned, stored }: ManagerObservation): DurableSecret[] {
  const named = (prefix: string, guarded: boolean): DurableSecret[] =>
    owned.filter(({ name }) => name.startsWith(prefix) && name !== inputsName(ref)).map((meta) => ({ meta, guarded }));
  return [
    // A workstation creates parts with the backend's labels alone.
    ...state.parts.map((meta, index) => ({ meta, labels: statePartMeta(ref, index).labels, guarded: true })),
    ...named(backupName(ref, ""), false),
    ...named(stagingName(ref), false),
    ...named(overflowName(ref, ""), true),
    ...(stored.metadata ? [{ meta: stored.metadata, guarded: true }] : []),
  ];
}

async function mark(
  { manager, snapshot }: ManagerObservation,
  { name, namespace, resourceVersion }: ObjectMeta,
  changes: object,
): Promise<void> {
  const written = await manager.kube.patch(secrets, { namespace, name }, { metadata: { ...changes, resourceVersion } });
  const { stateSecrets, ownSecrets } = manager.caches;
  (written.metadata.labels?.tfstate ? stateSecrets : ownSecrets).put(written);
  invalidateStored(manager, workKey(snapshot.ref));
}

/** Marks state, backups and inputs as this object's, confirms and guards them. Returns whether anything had to change. */
export async function protectSecrets(observation: ManagerObservation): Promise<boolean> {
  let changed = false;
  for (const { meta, labels, guarded } of durableSecrets(observation)) {
    const unguarded = guarded && !meta.deletionTimestamp && !meta.finalizers?.includes(STATE_PROTECTION);
    const unconfirmed = meta.annotations?.[ANNOTATION.createdFor] !== undefined;
    if (!unguarded && !unconfirmed && isClaimed(meta, labels)) continue;
    // It was created while the object was there, if the object still is.
    if (unconfirmed && (await isOutdated(observation))) return true;
    const finalizers = unguarded ? [...(meta.finalizers ?? []), STATE_PROTECTION] : undefined;
    await mark(observation, meta, {
      labels: { ...labels, [LABEL.retainedFrom]: null },
      annotations: { [ANNOTATION.createdFor]: null },
      finalizers,
      ownerReferences: withoutGoOwner(observation.snapshot.ref, meta),
    });
    changed = true;
  }
  return changed;
}

/** Leaves them for a later object to adopt. A terminating Secret keeps its finalizer, which is all that keeps it. */
export async function retainSecrets(observation: ManagerObservation): Promise<void> {
  const labels = { [LABEL.retainedFrom]: observation.snapshot.object.metadata.uid };
  for (const { meta } of durableSecrets(observation)) {
    await mark(observation, meta, { labels, finalizers: meta.deletionTimestamp ? undefined : withoutProtection(meta) });
  }
}
