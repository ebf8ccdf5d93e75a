import { ADDON } from "../api/addons.ts";
import type { Manifest } from "../kube/builtin.ts";
import { ApiError, hasCode, ignoring } from "../kube/errors.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import { isAddonManager, owningManagers, ownsWhole } from "./model/field-managers.ts";
import { type InventoryEntry, mayRemove } from "./model/inventory.ts";
import { describeObject, groupKind } from "./model/objects.ts";
import { joinProblems } from "./model/problems.ts";
import type { ServedResource, TargetClient } from "./target-client.ts";

const MAX_CONFLICTS = 5;

export interface Removal {
  deleted: InventoryEntry[];
  /** Objects that stay, because other field managers own some of their fields. */
  left: InventoryEntry[];
}

/** Takes the add-on's fields out of an object. If it would not be valid without them, they stay and lose their owner. */
async function releaseFields({ kube }: TargetClient, resource: ServedResource, live: ObjectMeta): Promise<void> {
  const { name, namespace, uid, resourceVersion } = live;
  const { apiVersion, kind } = resource;
  // The server would drop a map that is no longer applied together with the keys that have no owner.
  const data = ["/ConfigMap", "/Secret"].includes(groupKind(resource)) ? {} : undefined;
  const marks = { labels: { [ADDON.label]: live.labels?.[ADDON.label] ?? "" }, annotations: { [ADDON.owns]: "part" } };
  const bare = { apiVersion, kind, metadata: { name, namespace, uid, resourceVersion, ...marks }, data };
  const emptied = (await kube.apply<Manifest>(resource, bare).catch(ignoring(400, 403, 422)))?.metadata ?? live;
  const others = emptied.managedFields?.filter((entry) => !isAddonManager(entry)) ?? [];
  const metadata = {
    resourceVersion: emptied.resourceVersion,
    labels: { [ADDON.label]: null },
    annotations: { [ADDON.owns]: null },
    // The server takes an empty list for no change.
    managedFields: others.length > 0 ? others : [{}],
  };
  await kube.patch(resource, live, { metadata });
}

/** Conditional on the version that was checked, so that an object which another add-on takes over meanwhile stays. */
async function removeIf(
  connection: TargetClient,
  known: InventoryEntry,
  may: (live: ObjectMeta) => boolean,
): Promise<keyof Removal | undefined> {
  for (let conflicts = 0; ; conflicts++) {
    const live = await connection.find(known);
    if (!live || live.metadata.deletionTimestamp || !may(live.metadata)) return undefined;
    const { resource, metadata } = live;
    const { uid, resourceVersion, labels } = metadata;
    const applied = labels?.[ADDON.label] !== undefined;
    try {
      // A command's field manager is unknown, so with two managers its fields cannot be told from the other's.
      if (applied ? ownsWhole(metadata) : new Set(owningManagers(metadata).map(({ manager }) => manager)).size < 2) {
        const preconditions = { uid, resourceVersion };
        return (await connection.kube.delete(resource, metadata, { preconditions })) ? "deleted" : undefined;
      }
      if (applied) await releaseFields(connection, resource, metadata);
      return "left";
    } catch (error) {
      if (!hasCode(error, 409) || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}

/** Removes what is still the add-on's of the entries, last first. `current` is what stays. */
export async function removeEntries(
  connection: TargetClient,
  name: string,
  entries: InventoryEntry[],
  current: InventoryEntry[] = [],
): Promise<Removal> {
  const removal: Removal = { deleted: [], left: [] };
  const faults: string[] = [];
  for (const known of entries.toReversed()) {
    try {
      const result = await removeIf(connection, known, (live) => mayRemove(name, known, live, current));
      if (result) removal[result].push(known);
    } catch (error) {
      if (!(error instanceof ApiError) || error.code === 401) throw error;
      faults.push(`${describeObject(known)} cannot be deleted: ${error.detail}`);
    }
  }
  if (faults.length > 0) throw new Error(joinProblems(faults));
  return removal;
}
