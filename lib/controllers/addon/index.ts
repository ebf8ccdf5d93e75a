import { ADDON_API, addons, imageMaps } from "../../api/addons.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { servedResources } from "../../kube/discovery.ts";
import { Informer } from "../../kube/informer.ts";
import type { WorkQueue } from "../../kube/queue.ts";
import { type KubeObject, keyOf } from "../../kube/resource.ts";
import { withoutLastApplied } from "../../observe/trim.ts";
import type { Manager, RegistryAccess } from "../manager.ts";
import { measuredQueue } from "../queues.ts";
import { type AddonCaches, AddonController } from "./controller.ts";
import { ImageMapController } from "./image-maps.ts";
import { WorkloadClusters } from "./workload-clusters.ts";

const CONCURRENCY = 32;
/** So that a cluster which answers slowly leaves workers for the others. */
const PER_CLUSTER = 4;
const BUSY_CLUSTER_DELAY = 250;

/** The controllers of add-ons and ImageMaps, on queues of their own. Their work has its own timeouts, so the liveness probe ignores these queues. */
export async function setUpAddons(
  manager: Manager,
  registry: RegistryAccess,
): Promise<{ informers: Informer<KubeObject>[]; queues: WorkQueue[] }> {
  const { kube, scope, log } = manager;
  const served = await servedResources(kube, ADDON_API);
  if (![addons, imageMaps].every(({ plural }) => served.includes(plural))) {
    log.warn(
      `The CRDs of ${ADDON_API} are missing, so no add-on is served. Install them with captf crds, and restart.`,
    );
    return { informers: [], queues: [] };
  }
  const { namespace } = scope;
  const caches: AddonCaches = {
    addons: new Informer(kube, addons, {
      namespace,
      trim: withoutLastApplied,
      indexes: {
        cluster: ({ metadata, spec }) => [keyOf({ ...metadata, name: spec.clusterName })],
        imageMap: ({ metadata, spec }) => (spec.imageMaps ?? []).map((name) => keyOf({ ...metadata, name })),
      },
    }),
    imageMaps: new Informer(kube, imageMaps, { namespace, trim: withoutLastApplied }),
  };
  const wake = (key: string): void => queue.add(key);
  const targets = new WorkloadClusters(kube, wake, registry.signal);
  const controller = new AddonController(manager, caches, targets, wake, registry.signal);
  const resolver = new ImageMapController(manager, caches.imageMaps, registry);
  const working = new Map<string, string>();
  const queue = measuredQueue(manager, ["kubernetesapply"], CONCURRENCY, async (key) => {
    const [namespace, name = ""] = key.split("/");
    const addon = caches.addons.get({ namespace, name });
    const cluster = `${namespace}/${addon?.spec.clusterName}`;
    const busy = [...working.values()].filter((other) => other === cluster).length;
    if (busy >= PER_CLUSTER) return BUSY_CLUSTER_DELAY;
    working.set(key, cluster);
    return controller.reconcile(key).finally(() => working.delete(key));
  });
  const resolving = measuredQueue(manager, ["imagemap"], CONCURRENCY, (key) => resolver.reconcile(key));

  const wakeBy = (index: string, { metadata }: KubeObject): void => {
    for (const addon of caches.addons.by(index, keyOf(metadata))) queue.add(keyOf(addon.metadata));
  };
  const intent = (object?: KubeObject): unknown => ({ ...object?.metadata, resourceVersion: undefined });
  caches.addons.onChange((before, after) => {
    if (!jsonEqual(intent(before), intent(after)) || !after?.status?.conditions)
      queue.add(keyOf(((after ?? before) as KubeObject).metadata));
  });
  caches.imageMaps.onChange((before, after) => {
    const map = (after ?? before) as KubeObject;
    if (!jsonEqual(intent(before), intent(after))) resolving.add(keyOf(map.metadata));
    wakeBy("imageMap", map);
  });
  manager.caches.clusters.onChange((before, after) => wakeBy("cluster", (after ?? before) as KubeObject));
  return { informers: Object.values(caches), queues: [queue, resolving, targets.probes] };
}
