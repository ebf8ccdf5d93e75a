import { ANNOTATION, LABEL } from "../../api/keys.ts";
import { workKey } from "../../observe/caches.ts";
import { isOutdated } from "../../observe/index.ts";
import { invalidateStored } from "../../observe/observer.ts";
import { backupInfoOf } from "../../state/backup.ts";
import { removeSecret } from "../../state/parts.ts";
import { readState } from "../../state/read.ts";
import type { ManagerObservation } from "../manager.ts";

/**
 * A create is conditional on nothing, so it can land after its object is gone. Such a record or backup was never
 * confirmed, and belongs to no state that this object has or had. Returns whether there was any.
 */
export async function discardLeftovers(observation: ManagerObservation): Promise<boolean> {
  const { manager, snapshot, stored, secrets } = observation;
  const { uid, annotations } = snapshot.object.metadata;
  const suspects = [
    ...(stored.metadata ? [{ meta: stored.metadata, lineage: stored.record?.lineage }] : []),
    ...secrets.map((meta) => ({ meta, lineage: backupInfoOf(meta)?.lineage })),
  ].filter(
    ({ meta, lineage }) =>
      (meta.annotations?.[ANNOTATION.createdFor] ?? uid) !== uid &&
      !meta.labels?.[LABEL.retainedFrom] &&
      lineage !== undefined &&
      lineage !== annotations?.[ANNOTATION.lineage],
  );
  if (suspects.length === 0) return false;
  const { content } = await readState(manager.kube, snapshot.ref);
  const leftovers = suspects.filter(
    ({ lineage }) => content.is === "missing" || (content.is === "read" && content.lineage !== lineage),
  );
  if (leftovers.length === 0) return false;
  // To an object that only the cache still has, those of its successor would look the same.
  if (await isOutdated(observation)) return true;
  for (const { meta } of leftovers) await removeSecret(manager.kube, meta);
  invalidateStored(manager, workKey(snapshot.ref));
  return true;
}
