import type { Meta } from "../api/builtin.ts";
import { ApiError, hasCode } from "../kube/errors.ts";
import type { Connection } from "./connection.ts";
import { faultsText } from "./core/faults.ts";
import { type Entry, mayDelete } from "./core/inventory.ts";
import { describe } from "./core/objects.ts";

const MAX_CONFLICTS = 5;

/** Conditional on the version that was judged, so that an object which another add-on takes over meanwhile stays. */
async function deleteIf(connection: Connection, known: Entry, may: (live: Meta) => boolean): Promise<boolean> {
  for (let conflicts = 0; ; conflicts++) {
    const live = await connection.find(known);
    if (!live || live.metadata.deletionTimestamp || !may(live.metadata)) return false;
    const { uid, resourceVersion } = live.metadata;
    try {
      return await connection.kube.delete(live.resource, live.metadata, { preconditions: { uid, resourceVersion } });
    } catch (error) {
      if (!hasCode(error, 409) || conflicts === MAX_CONFLICTS) throw error;
    }
  }
}

/** Deletes those of the entries that are still the add-on's, last first, and returns them. `current` is what stays. */
export async function deleteEntries(
  connection: Connection,
  name: string,
  entries: Entry[],
  current: Entry[] = [],
): Promise<Entry[]> {
  const deleted: Entry[] = [];
  const faults: string[] = [];
  for (const known of entries.toReversed()) {
    try {
      if (await deleteIf(connection, known, (live) => mayDelete(name, known, live, current))) deleted.push(known);
    } catch (error) {
      if (!(error instanceof ApiError) || error.code === 401) throw error;
      faults.push(`${describe(known)} cannot be deleted: ${error.detail}`);
    }
  }
  if (faults.length > 0) throw new Error(faultsText(faults));
  return deleted;
}
