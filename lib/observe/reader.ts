import { LABEL } from "../api/keys.ts";
import { parseExact } from "../encoding/json.ts";
import type { ObjectReader } from "../kinds/adapter.ts";
import { secrets } from "../kube/builtin.ts";
import { readBlob } from "../state/records.ts";
import { isGoResourceOf } from "../workspace/record/from-go.ts";
import type { WorkspaceRef } from "../workspace/resources/names.ts";
import { inputsName } from "../workspace/resources/names.ts";
import { indexKey, informerOf, workKey } from "./caches.ts";
import type { ObserveContext } from "./context.ts";
import { readOrConfirm } from "./context.ts";
import { readCacheOf } from "./observer.ts";
import { observeRecord } from "./stored.ts";

export async function exportedBy(
  context: Pick<ObserveContext, "manager" | "read">,
  ref: WorkspaceRef,
): Promise<unknown> {
  const cached = context.read.get(context.manager.caches.ownSecrets, {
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

/** What a kind adapter reads through. */
export function objectReader(context: ObserveContext): ObjectReader {
  const { manager, read } = context;
  const { namespace } = context.ref;
  return {
    get: (resource, name) => readOrConfirm(context, informerOf(manager.caches, resource), { namespace, name }),
    countMembers: (cluster, except) =>
      manager.caches.kinds
        .filter(({ adapter }) => adapter.member && adapter.kind !== except)
        .reduce((sum, { objects }) => sum + read.count(objects, "cluster", indexKey(namespace, cluster)), 0),
    bootstrapSecret(name) {
      read.get(manager.caches.bootstrapSecrets, { namespace, name });
      return manager.kube.get(secrets, { namespace, name });
    },
    exported: async (ref) => context.proposed?.exported ?? exportedBy(context, ref),
  };
}
