import { ADDON } from "../api/addons.ts";
import type { Manifest } from "../kube/builtin.ts";
import { ApiError, hasCode, ignoring } from "../kube/errors.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import type { Connection, Kind } from "./connection.ts";
import { faultsText } from "./core/faults.ts";
import { type Entry, mayRemove } from "./core/inventory.ts";
import { holders, isOurs, ownsWhole } from "./core/managers.ts";
import { describe, groupKind } from "./core/objects.ts";

const MAX_CONFLICTS = 5;

export interface Removal {
  deleted: Entry[];
  /** Objects that stay, since others have a part in them. */
  left: Entry[];
}

/** Takes the add-on's fields out of an object. If it would not be valid without them, they stay and lose their owner. */
async function giveUp({ kube }: Connection, resource: Kind, live: ObjectMeta): Promise<void> {
  const { name, namespace, uid, resourceVersion } = live;
  const { apiVersion, kind } = resource;
  // The server would drop a map that is no longer applied together with the keys that have no owner.
  const data = ["/ConfigMap", "/Secret"].includes(groupKind(resource)) ? {} : undefined;
  const marks = { labels: { [ADDON.label]: live.labels?.[ADDON.label] ?? "" }, annotations: { [ADDON.owns]: "part" } };
  const bare = { apiVersion, kind, metadata: { name, namespace, uid, resourceVersion, ...marks }, data };
  const emptied = (await kube.apply<Manifest>(resource, bare).catch(ignoring(400, 403, 422)))?.metadata ?? live;
  const others = emptied.managedFields?.filter((entry) => !isOurs(entry)) ?? [];
  const metadata = {
    resourceVersion: emptied.resourceVersion,
    labels: { [ADDON.label]: null },
    annotations: { [ADDON.owns]: null },
    // The server takes an empty list for no change.
    managedFields: others.length > 0 ? others : [{}],
  };
  await kube.patch(resource, live, { metadata });
}

/** Conditional on the version that was judged, so that an object which another add-on takes over meanwhile stays. */
async function removeIf(
  connection: Connection,
  known: Entry,
  may: (live: ObjectMeta) => boolean,
): Promise<keyof Removal | undefined> {
  for (let conflicts = 0; ; conflicts++) {
    const live = await connection.find(known);
    if (!live || live.metadata.deletionTimestamp || !may(live.metadata)) return undefined;
    const { resource, metadata } = live;
    const { uid, resourceVersion, labels } = metadata;
    const applied = labels?.[ADDON.label] !== undefined;
    try {
      // Which manager a command wrote as is not known, so with two of them its part cannot be told from the rest.
      if (applied ? ownsWhole(metadata) : new Set(holders(metadata).map(({ manager }) => manager)).size < 2) {
        const preconditions = { uid, resourceVersion };
        return (await connection.kube.delete(resource, metadata, { preconditions })) ? "deleted" : undefined;
      }
      if (applied) await giveUp(connection, resource, metadata);
      return "left";
    } catch (error) {
      if (!hasCode(error, 409) || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}

/** Removes what is still the add-on's of the entries, last first. `current` is what stays. */
export async function removeEntries(
  connection: Connection,
  name: string,
  entries: Entry[],
  current: Entry[] = [],
): Promise<Removal> {
  const removal: Removal = { deleted: [], left: [] };
  const faults: string[] = [];
  for (const known of entries.toReversed()) {
    try {
      const result = await removeIf(connection, known, (live) => mayRemove(name, known, live, current));
      if (result) removal[result].push(known);
    } catch (error) {
      if (!(error instanceof ApiError) || error.code === 401) throw error;
      faults.push(`${describe(known)} cannot be deleted: ${error.detail}`);
    }
  }
  if (faults.length > 0) throw new Error(faultsText(faults));
  return removal;
}
