import type { TerraformObject } from "../api/kinds.ts";
import type { Proposal } from "../api/schemas/preview.ts";
import type { KindAdapter } from "../kinds/adapter.ts";
import type { Informer } from "../kube/informer.ts";
import type { KubeObject, ObjectKey } from "../kube/resource.ts";
import { type WorkspaceRef, workspaceRef } from "../workspace/resources/names.ts";
import { workKey } from "./caches.ts";
import type { TrackedReader } from "./dependencies.ts";
import type { Observer } from "./observer.ts";

/** One observation of one object. */
export interface ObserveContext {
  manager: Observer;
  read: TrackedReader;
  adapter: KindAdapter;
  object: TerraformObject;
  ref: WorkspaceRef;
  key: string;
  /** Set once something was read whose changes no watch of this shard shows. */
  unwatched?: boolean;
  /** What a preview reads in place of what is in the cluster. */
  proposed?: Pick<Proposal, "configMaps"> & { exported?: unknown };
}

export function observeContext(manager: Observer, adapter: KindAdapter, object: TerraformObject): ObserveContext {
  const ref = workspaceRef(adapter, object.metadata);
  const key = workKey(ref);
  return { manager, read: manager.dependencies.reader(key), adapter, object, ref, key };
}

/** Reads from the API server, and lets the cache know. */
export async function readLive<T extends KubeObject>(
  { manager, ref }: Pick<ObserveContext, "manager" | "ref">,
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
export async function readOrConfirm<T extends KubeObject>(
  { manager, read }: ObserveContext,
  informer: Informer<T>,
  { namespace, name }: Partial<ObjectKey>,
  label?: string,
): Promise<T | undefined> {
  if (!name) return undefined;
  const cached = read.get(informer, { namespace, name });
  if (cached) return cached;
  const found = await manager.kube.get(informer.resource, { namespace, name });
  return found && (!label || found.metadata.labels?.[label] === "true") ? informer.put(found) : undefined;
}
