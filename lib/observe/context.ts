import type { Workload } from "../api/kinds.ts";
import type { Observer } from "../controllers/manager.ts";
import type { Role } from "../kinds/adapter.ts";
import type { Stored } from "../kube/builtin.ts";
import type { Informer } from "../kube/informer.ts";
import type { Key } from "../kube/resource.ts";
import { type Ref, refOf } from "../workspace/resources/names.ts";
import { workKey } from "./caches.ts";
import type { Reader } from "./dependencies.ts";

/** One look at one object. */
export interface View {
  manager: Observer;
  read: Reader;
  role: Role;
  object: Workload;
  ref: Ref;
  key: string;
}

export function viewOf(manager: Observer, role: Role, object: Workload): View {
  const ref = refOf(role.kind, object.metadata);
  const key = workKey(ref);
  return { manager, read: manager.interests.reader(key), role, object, ref, key };
}

/** Reads from the API server, and lets the cache know. */
export async function readLive<T extends Stored>(
  { manager, ref }: Pick<View, "manager" | "ref">,
  informer: Informer<T>,
  name: string,
): Promise<T | undefined> {
  const found = await manager.kube.get(informer.resource, { namespace: ref.namespace, name });
  return found && informer.put(found);
}

/**
 * A cache that lags must not pass for an object that is missing. A cache that selects by a label holds only the objects
 * that have it set to true, and only those count.
 */
export async function readOrConfirm<T extends Stored>(
  { manager, read }: View,
  informer: Informer<T>,
  { namespace, name }: Partial<Key>,
  label?: string,
): Promise<T | undefined> {
  if (!name) return undefined;
  const cached = read.get(informer, { namespace, name });
  if (cached) return cached;
  const found = await manager.kube.get(informer.resource, { namespace, name });
  return found && (!label || found.metadata.labels?.[label] === "true") ? informer.put(found) : undefined;
}
