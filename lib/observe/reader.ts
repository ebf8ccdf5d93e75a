import { LABEL } from "../api/keys.ts";
import type { TerraformObject } from "../api/kinds.ts";
import { parseExact } from "../encoding/json.ts";
import type { ObjectReader } from "../kinds/adapter.ts";
import { secrets } from "../kube/builtin.ts";
import type { Informer } from "../kube/informer.ts";
import { readBlob } from "../state/records.ts";
import { isGoResourceOf } from "../workspace/record/from-go.ts";
import type { WorkspaceRef } from "../workspace/resources/names.ts";
import { inputsName, labelValue } from "../workspace/resources/names.ts";
import { indexKey, informerOf, workKey } from "./caches.ts";
import type { ObserveContext } from "./context.ts";
import { readOrConfirm } from "./context.ts";
import { readCacheOf } from "./observer.ts";
import { observeRecord } from "./stored.ts";

export async function exportedBy(
  context: Pick<ObserveContext, "manager" | "read">,
  ref: WorkspaceRef,
): Promise<unknown> {
  const cached = context.read.get(context.manager.caches.sharedSecrets, {
    namespace: ref.namespace,
    name: inputsName(ref),
  });
  // It has yet to be adopted.
  if (cached && isGoResourceOf(ref, cached.metadata)) return undefined;
  const { record, metadata } = await observeRecord(context, ref);
  const id = record?.exports;
  // The exports of a retained object are not those of the new one that has its name.
  if (!id || metadata?.labels?.[LABEL.retainedFrom]) return undefined;
  const cache = readCacheOf(context.manager, workKey(ref));
  if (cache.exports?.id !== id)
    cache.exports = { id, value: parseExact(await readBlob(context.manager.kube, ref, id)) };
  return cache.exports.value;
}

async function countInCluster(
  context: ObserveContext,
  objects: Informer<TerraformObject>,
  cluster: string | undefined,
): Promise<number> {
  const { kube, caches } = context.manager;
  const { namespace } = context.ref;
  const cached = context.read.count(objects, "cluster", indexKey(namespace, cluster));
  if (!caches.shard || !cluster) return cached;
  // A member may be in another shard, or in none.
  context.unwatched = true;
  const labelSelector = `${LABEL.clusterName}=${labelValue(cluster)}`;
  return (await kube.list(objects.resource, { namespace, labelSelector, metadataOnly: true })).items.length;
}

/** What a kind adapter reads through. */
export function objectReader(context: ObserveContext): ObjectReader {
  const { manager, read } = context;
  const { namespace } = context.ref;
  return {
    async get(resource, name) {
      const informer = informerOf(manager.caches, resource);
      const found = await readOrConfirm(context, informer, { namespace, name });
      if (manager.caches.shard && name && !informer.get({ namespace, name })) context.unwatched = true;
      return found;
    },
    async countMembers(cluster, except) {
      let count = 0;
      for (const { adapter, objects } of manager.caches.kinds)
        if (adapter.member && adapter.kind !== except) count += await countInCluster(context, objects, cluster);
      return count;
    },
    bootstrapSecret(name) {
      read.get(manager.caches.bootstrapSecrets, { namespace, name });
      return manager.kube.get(secrets, { namespace, name });
    },
    exported: async (ref) => context.proposed?.exported ?? exportedBy(context, ref),
  };
}
