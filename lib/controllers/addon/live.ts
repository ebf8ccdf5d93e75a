import { jsonEqual } from "../../encoding/json.ts";
import type { Kube } from "../../kube/client.ts";
import type { Informer } from "../../kube/informer.ts";
import type { KubeObject, ObjectKey } from "../../kube/resource.ts";

/** What changes when an object with a generation is edited, and not when its status is written. */
export const intentOf = (object?: KubeObject): unknown => ({ ...object?.metadata, resourceVersion: undefined });

/**
 * Whether a live read agrees with what was `seen` in the cache, which takes up the result. A cache that lags behind
 * another manager's work would have that work undone, and so prune or remove what is wanted.
 */
export async function isCurrent<T extends KubeObject>(
  kube: Kube,
  informer: Informer<T>,
  key: ObjectKey,
  seen: T | undefined,
  { metadataOnly = false } = {},
): Promise<boolean> {
  const live = await kube.get(informer.resource, key, { metadataOnly });
  if (live) informer.put(live);
  // The cache trims what it holds.
  const now = live && informer.get(key);
  return metadataOnly ? jsonEqual(now, seen) : jsonEqual(intentOf(now), intentOf(seen));
}
