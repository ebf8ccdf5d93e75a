import type { ObjectsIndex, Retention, StateIndex } from "../workspace/store/format.ts";
import { copiesToKeep, isExpired } from "../workspace/store/format.ts";
import type { ListedFile } from "./bucket.ts";
import type { ClusterRef, Versioned } from "./client.ts";
import { INDEX_FILE, objectsFolder, ownerKey, type StoreClient, stateRefOf } from "./client.ts";

/** A copy that no index lists is still being written, or its writer has died. */
const UNLISTED_FOR: Retention = { count: 0, days: 1 };

/** Returns whether anything is left. */
async function sweepFolder(
  client: StoreClient,
  ref: ClusterRef,
  folder: string,
  files: ListedFile[],
  owned: boolean,
  now: number,
): Promise<boolean> {
  const { bucket, retention } = client;
  const state = stateRefOf(folder + INDEX_FILE);
  if (!state && folder !== objectsFolder(ref)) return true;
  const found: Versioned<ObjectsIndex & Pick<StateIndex, "ended">> = await (state
    ? client.readStateIndex(state)
    : client.readObjectsIndex(ref));
  const index = found.value;
  // Without its index, a copy may be all that is left of a state.
  if (!index) return true;
  const copies = files.filter(({ key }) => key !== folder + INDEX_FILE);
  const retains = index.copies.some((copy) => "retained" in copy);
  if (!retains && index.ended?.how === "destroyed" && isExpired(index.ended.at, retention, now)) {
    // Each write fails if a new object has taken the name since. A delete cannot be conditional, so one comes right before.
    const emptied = await client.writeIndex(folder, { ...index, copies: [] }, found, now);
    for (const { key } of copies) await bucket.delete(key);
    await client.writeIndex(folder, { ...index, copies: [] }, emptied, now);
    await bucket.delete(folder + INDEX_FILE);
    return false;
  }
  if (!owned) return true;
  if (copiesToKeep(index.copies, retention, now).length < index.copies.length)
    await client.writeIndex(folder, index, found, now);
  for (const { key, modified } of copies)
    if (!index.copies.some(({ file }) => key === folder + file) && isExpired(modified, UNLISTED_FOR, now))
      await bucket.delete(key);
  return true;
}

/**
 * Applies the retention to states that get no new copies: idle ones, and those of destroyed objects. A cluster's other
 * files are deleted after its last state. The live states of another owner are not touched.
 */
export async function sweepCluster(
  client: StoreClient,
  ref: ClusterRef,
  clusterUid: string | undefined,
  now: number,
): Promise<void> {
  const { value: owner } = await client.readOwner(ref);
  const owned = owner !== null && owner.uid === clusterUid;
  const folders = Map.groupBy(await client.listFiles(ref), ({ key }) => key.slice(0, key.lastIndexOf("/") + 1));
  let states = 0;
  for (const [folder, files] of folders)
    if ((await sweepFolder(client, ref, folder, files, owned, now)) && folder !== objectsFolder(ref)) states++;
  const objects = folders.get(objectsFolder(ref)) ?? [];
  const times = [owner?.since ?? now, ...objects.map(({ modified }) => modified)];
  if (states > 0 || owned || !times.every((time) => isExpired(time, client.retention, now))) return;
  for (const { key } of [...objects, { key: ownerKey(ref) }]) await client.bucket.delete(key);
}
