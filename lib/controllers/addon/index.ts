import { ADDON_API, addonSets, addons, imageMaps } from "../../api/addons.ts";
import { servedResources } from "../../kube/discovery.ts";
import type { Informer } from "../../kube/informer.ts";
import type { WorkQueue } from "../../kube/queue.ts";
import type { KubeObject } from "../../kube/resource.ts";
import type { Manager, RegistryAccess } from "../manager.ts";
import { measuredQueue } from "../queues.ts";
import { createAddonCaches } from "./caches.ts";
import { AddonController } from "./controller.ts";
import { ImageMapController } from "./image-maps.ts";
import { AddonInputReader } from "./inputs.ts";
import { AddonSetController } from "./sets.ts";
import { watchAddons } from "./watches.ts";
import { WorkloadClusters } from "./workload-clusters.ts";

const CONCURRENCY = 32;
/** So that a cluster which answers slowly leaves workers for the others. */
const PER_CLUSTER = 4;
const BUSY_CLUSTER_DELAY = 250;

/** The controllers of add-ons, sets and ImageMaps, on queues of their own. Their work has its own timeouts, so the liveness probe ignores these queues. */
export async function setUpAddons(
  manager: Manager,
  registry: RegistryAccess,
): Promise<{ informers: Informer<KubeObject>[]; queues: WorkQueue[] }> {
  const { kube, scope, log } = manager;
  const served = await servedResources(kube, ADDON_API);
  if (![addons, addonSets, imageMaps].every(({ plural }) => served.includes(plural))) {
    log.warn(
      `The CRDs of ${ADDON_API} are missing, so no add-on is served. Install them with captf crds, and restart.`,
    );
    return { informers: [], queues: [] };
  }
  const caches = createAddonCaches(kube, scope.namespace);
  const reader = new AddonInputReader(manager, caches);
  const wake = (key: string): void => queue.add(key);
  const targets = new WorkloadClusters(manager, wake, registry.signal);
  const controller = new AddonController(manager, caches, reader, targets, wake, registry.signal);
  const resolver = new ImageMapController(manager, caches.imageMaps, registry);
  const sets = new AddonSetController(manager, caches, reader);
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

  const rolling = measuredQueue(manager, ["kubernetesapplyset"], CONCURRENCY, (key) => sets.reconcile(key));
  watchAddons(manager, caches, { addons: queue, sets: rolling, imageMaps: resolving });
  return { informers: Object.values(caches), queues: [queue, rolling, resolving, targets.probes] };
}
