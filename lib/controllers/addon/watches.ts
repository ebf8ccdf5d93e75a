import { dependenciesOf } from "../../addons/model/dependencies.ts";
import type { Addon } from "../../api/addons.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { jsonEqual } from "../../encoding/json.ts";
import type { WorkQueue } from "../../kube/queue.ts";
import type { KubeObject } from "../../kube/resource.ts";
import { keyOf } from "../../kube/resource.ts";
import { clusterOf } from "../../observe/caches.ts";
import { reportsOtherOwner } from "../../workspace/store/verdict.ts";
import type { Manager } from "../manager.ts";
import type { AddonCaches } from "./caches.ts";
import { inputKey } from "./caches.ts";
import { intentOf } from "./live.ts";

/** Turns changes in the caches into work. */
export function watchAddons(
  manager: Manager,
  caches: AddonCaches,
  queues: Record<"addons" | "sets" | "imageMaps", WorkQueue>,
): void {
  const wakeBy = (kind: "addons" | "sets", index: string, value = ""): void => {
    for (const { metadata } of caches[kind].by(index, value)) queues[kind].add(keyOf(metadata));
  };
  caches.addons.onChange((before, after) => {
    const addon = (after ?? before) as Addon;
    const { namespace } = addon.metadata;
    if (!jsonEqual(intentOf(before), intentOf(after)) || !after?.status?.conditions)
      queues.addons.add(keyOf(addon.metadata));
    // Its dependents may wait for it to be ready, and its dependencies for it to be removed.
    const siblings = [...caches.addons.by("cluster", keyOf({ namespace, name: addon.spec.clusterName }))];
    const waiting = siblings.filter(({ spec, metadata }) => spec.dependsOn?.length || metadata.deletionTimestamp);
    for (const { metadata } of [...waiting, ...dependenciesOf(addon, siblings)])
      if (metadata.name !== addon.metadata.name) queues.addons.add(keyOf(metadata));
    wakeBy("sets", "namespace", namespace);
  });
  for (const kind of ["sets", "imageMaps"] as const)
    caches[kind].onChange((before?: KubeObject, after?: KubeObject) => {
      if (!jsonEqual(intentOf(before), intentOf(after)))
        queues[kind].add(keyOf(((after ?? before) as KubeObject).metadata));
    });
  for (const informer of [caches.imageMaps, caches.ConfigMap, caches.Secret])
    informer.onChange((before?: KubeObject, after?: KubeObject) => {
      const key = inputKey(informer.resource.kind, ((after ?? before) as KubeObject).metadata);
      wakeBy("sets", "input", key);
      wakeBy("addons", "input", key);
    });
  for (const { adapter, objects } of manager.caches.kinds) {
    // Each run of a TerraformCluster may change its exports.
    const readByAddons = (object?: TerraformObject): unknown => [
      object !== undefined && reportsOtherOwner(object),
      !adapter.member && [object?.metadata.uid, object?.status?.lastRun?.job, object?.status?.observedStateSerial],
    ];
    objects.onChange((before, after) => {
      if (!jsonEqual(readByAddons(before), readByAddons(after)))
        wakeBy("addons", "cluster", clusterOf((after ?? before) as TerraformObject));
    });
  }
  manager.caches.clusters.onChange((before, after) => {
    const { metadata } = (after ?? before) as KubeObject;
    wakeBy("addons", "cluster", keyOf(metadata));
    wakeBy("sets", "namespace", metadata.namespace);
  });
}
