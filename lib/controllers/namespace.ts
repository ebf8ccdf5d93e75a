import { ANNOTATION } from "../api/keys.ts";
import { namespaces } from "../kube/builtin.ts";
import { ignoring } from "../kube/errors.ts";
import { hasAnnotation } from "../kube/resource.ts";
import { hasAnyObject } from "../observe/shard.ts";
import type { Manager } from "./manager.ts";

/** Marks a namespace for as long as it holds a cluster, machine or pool. An admission policy then keeps it. */
export async function reconcileNamespace(manager: Manager, name: string): Promise<number | undefined> {
  const { kube, caches, scope } = manager;
  const namespace = caches.namespaces.get({ name });
  const used = caches.kinds.some(({ objects }) => objects.count("namespace", name) > 0);
  if (!namespace || used === hasAnnotation(namespace, ANNOTATION.inUse)) return undefined;
  // No watch tells when an object that is in no shard goes.
  if (!used && caches.shard && (await hasAnyObject(manager, name))) return scope.syncPeriod;
  const patch = { metadata: { annotations: { [ANNOTATION.inUse]: used ? "true" : null } } };
  const patched = await kube.patch(namespaces, { name }, patch).catch(ignoring(404));
  if (patched) caches.namespaces.put(patched);
  return undefined;
}
