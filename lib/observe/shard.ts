import { LABEL } from "../api/keys.ts";
import type { TerraformObject } from "../api/kinds.ts";
import { adapterOf, ownerOf } from "../kinds/index.ts";
import { secrets } from "../kube/builtin.ts";
import { ignoring } from "../kube/errors.ts";
import type { KubeObject, ObjectKey, Resource } from "../kube/resource.ts";
import type { WorkspaceRef } from "../workspace/resources/names.ts";
import { inputsName, labelValue, stateName } from "../workspace/resources/names.ts";
import type { Caches, Shard } from "./caches.ts";
import { createCaches, indexKey, informerOf, namedIdentities, workKey } from "./caches.ts";
import type { Observer } from "./observer.ts";
import { metadataOnly } from "./trim.ts";

/** Fills caches that do not run with what was made for one object. */
export function fillOwned(caches: Caches, suffix: string): Promise<unknown> {
  const own = `${LABEL.suffix}=${suffix}`;
  return Promise.all([
    caches.ownSecrets.fill(own),
    caches.stateSecrets.fill(`tfstateSecretSuffix=${suffix}`),
    caches.jobs.fill(own),
    caches.locks.fill(`tfstateSecretSuffix=${suffix}`),
    caches.pods.fill(own),
    // No decision depends on the Role, and few may list those.
    caches.runnerRoles.fill(own).catch(ignoring(403)),
  ]);
}

/** The caches, but with what was made for the object listed live, whichever shard's label it has. */
export async function listedCaches({ kube, caches }: Observer, { namespace, suffix }: WorkspaceRef): Promise<Caches> {
  const listed = createCaches(kube, [], namespace);
  await fillOwned(listed, suffix);
  const { ownSecrets, stateSecrets, jobs, locks, pods, runnerRoles } = listed;
  return { ...caches, ownSecrets, stateSecrets, jobs, locks, pods, runnerRoles };
}

/** Whether the record's label vouches that the caches have all that was made for the object, and nothing has come since. */
export function isFullyCached({ shard, ownSecrets, stateSecrets }: Caches, ref: WorkspaceRef): boolean {
  if (!shard) return true;
  const { namespace } = ref;
  const cached =
    ownSecrets.get({ namespace, name: inputsName(ref) }) && stateSecrets.get({ namespace, name: stateName(ref) });
  return cached !== undefined && !hasUnlabelled(shard, ref);
}

export function hasUnlabelled({ unlabelled }: Shard, ref: WorkspaceRef): boolean {
  return unlabelled.some((informer) => informer.count("key", workKey(ref)) > 0);
}

/** An object that may be in another shard, or in none. */
export async function getFromAnyShard<T extends KubeObject>(
  { kube, caches }: Observer,
  resource: Resource<T>,
  key: ObjectKey,
): Promise<T | undefined> {
  const cached = informerOf(caches, resource).get(key);
  return cached ?? (caches.shard && key.name ? await kube.get(resource, key) : undefined);
}

/** The objects with the cluster's label, in whichever shard. */
export async function clusterObjectsInAllShards(
  { kube, caches }: Observer,
  namespace: string,
  cluster: string,
): Promise<TerraformObject[]> {
  if (!caches.shard)
    return caches.kinds.flatMap(({ objects }) => [...objects.by("cluster", indexKey(namespace, cluster) ?? "")]);
  const labelSelector = `${LABEL.clusterName}=${labelValue(cluster)}`;
  const lists = caches.kinds.map(({ adapter }) => kube.list(adapter.resource, { namespace, labelSelector }));
  return (await Promise.all(lists)).flatMap(({ items }) => items);
}

/** Whether some shard, or none, has an object in the namespace. */
export async function hasAnyObject({ kube, caches }: Observer, namespace: string): Promise<boolean> {
  for (const { adapter } of caches.kinds)
    if ((await kube.list(adapter.resource, { namespace, metadataOnly: true })).items.length > 0) return true;
  return false;
}

/** Whether an object of any shard has the identity on record, or names it. `identity` is its name as it stands in a label. */
export async function isIdentityUsed(
  { kube, caches }: Observer,
  identity: string,
  namespace: string | undefined,
): Promise<boolean> {
  const labelSelector = `${LABEL.managed}=true,${LABEL.suffix},${LABEL.identity}=${identity}`;
  const records = await kube.list(secrets, { namespace, labelSelector, metadataOnly: true }, metadataOnly);
  for (const ref of records.items.flatMap(({ metadata }) => ownerOf(metadata) ?? []))
    if (await kube.get(adapterOf(ref.kind).resource, ref, { metadataOnly: true })) return true;
  for (const { adapter } of caches.kinds) {
    const { items } = await kube.list(adapter.resource, { namespace });
    if (items.some((object) => namedIdentities(object).includes(identity))) return true;
  }
  return false;
}
