import { fingerprint } from "../../encoding/json.ts";
import type { ObjectMeta } from "../../kube/resource.ts";

/** A generation leaves out the metadata, but an edit of that shows in who manages which field. */
function versionOf({ generation, resourceVersion, managedFields = [] }: ObjectMeta): unknown {
  const edits = managedFields.filter(({ subresource }) => !subresource);
  return [generation ?? resourceVersion, edits.map(({ manager, fieldsV1 }) => [manager, fieldsV1])];
}

/** Changes when one of the objects is edited, deleted or recreated. While it does not, applying them again would do nothing. */
export function objectsStamp(objects: ObjectMeta[]): string {
  return fingerprint(Object.fromEntries(objects.map((metadata) => [metadata.uid, versionOf(metadata)])));
}

/** When to list the objects again: often after an apply, which may have met a deletion, and later when a repair could be due. */
export function nextListing(appliedAt: number, now: number, syncPeriod: number): number {
  const age = now - appliedAt;
  return age < syncPeriod ? Math.min(now + age, appliedAt + syncPeriod) : now + syncPeriod;
}
