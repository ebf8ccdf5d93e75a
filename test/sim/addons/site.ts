import { addonSets, addons } from "../../../lib/api/addons.ts";
import { LABEL } from "../../../lib/api/keys.ts";
import { setUpAddons } from "../../../lib/controllers/addon/index.ts";
import { kubeconfigName, kubeconfigText } from "../../../lib/kinds/kubeconfig.ts";
import { Process } from "../clock.ts";
import { ManagementCluster } from "../management-cluster.ts";
import { modelManager } from "../manager.ts";
import { key } from "../names.ts";
import { syncNode } from "../node.ts";
import { SECRET } from "../runtime.ts";
import { AddonKube } from "./client.ts";
import { Command } from "./command.ts";
import { WorkloadCluster } from "./workload.ts";

export const [ADDONS, SETS] = [addons.plural, addonSets.plural];

/** A management cluster whose Clusters have add-ons, and no module. */
export class AddonSite extends ManagementCluster {
  /** Those of the Clusters that exist, by name. */
  workloads = new Map();

  constructor(world) {
    super(world, new Set(["jobs", "pods", "clusters", ADDONS]));
    this.managers.push(this.startManager());
  }

  /** The real controllers of add-ons and sets, and the caches that they read. */
  startManager() {
    const { clock, world } = this;
    const process = new Process(`manager-${++world.managers}`);
    process.kube = new AddonKube(this, process);
    const manager = modelManager(process.kube);
    const { signal } = new AbortController();
    const boot = async () => {
      const { informers, queues } = await setUpAddons(manager, { signal });
      const { clusters, jobs, pods, ownSecrets, bootstrapSecrets } = manager.caches;
      const all = [...informers, clusters, jobs, pods, ownSecrets, bootstrapSecrets];
      for (const informer of all) void informer.run(signal, (error) => world.violate("model", error.stack));
      await Promise.all(all.map(({ synced }) => synced));
      for (const queue of queues) void queue.run(signal);
    };
    clock.after(0, boot, process);
    return process.kube;
  }

  createRunner(pod, config) {
    return new Command(this, pod, config);
  }

  get(plural, name) {
    return this.api.get(plural, key(name));
  }
  patch(plural, name, patch) {
    if (this.get(plural, name)) this.api.patch(plural, key(name), patch);
  }
  remove(plural, name) {
    if (this.get(plural, name)) this.api.delete(plural, key(name));
  }
  /** Creates it, or else patches it. */
  write(plural, name, { metadata, ...rest }) {
    if (this.get(plural, name)) this.patch(plural, name, { metadata, ...rest });
    else this.api.create(plural, { ...rest, metadata: { ...metadata, ...key(name) } });
  }
  addonsOf(cluster) {
    return this.api.list(ADDONS).filter(({ spec }) => spec.clusterName === cluster);
  }

  addCluster(name, labels) {
    if (this.get("clusters", name)) return;
    const workload = new WorkloadCluster(this.world, name);
    this.world.workloads.set(workload.server, workload);
    this.workloads.set(name, workload);
    this.write("clusters", name, { metadata: { labels, finalizers: ["capi"] }, spec: {} });
  }

  /** Its control plane comes up. */
  initialize(name) {
    if (this.workloads.get(name)?.condemned !== false) return;
    const target = { cluster: { server: this.workloads.get(name).server }, user: { token: SECRET } };
    const metadata = { labels: { [LABEL.clusterName]: name } };
    this.write("secrets", kubeconfigName(name), { metadata, data: { value: btoa(kubeconfigText(target)) } });
    this.patch("clusters", name, { status: { initialization: { controlPlaneInitialized: true } } });
  }

  deleteCluster(name) {
    const workload = this.workloads.get(name);
    if (workload?.condemned !== false) return;
    workload.condemned = true;
    this.remove("clusters", name);
    const finish = () => {
      workload.downUntil = Infinity;
      this.workloads.delete(name);
      this.remove("secrets", kubeconfigName(name));
      this.patch("clusters", name, { metadata: { finalizers: null } });
    };
    this.clock.after(this.clock.upTo(2000), finish, this.clock.world);
  }

  sync() {
    syncNode(this);
    // The garbage collector's part.
    for (const { metadata } of this.api.list(ADDONS))
      if (metadata.ownerReferences?.every(({ name, uid }) => this.get("clusters", name)?.metadata.uid !== uid))
        this.remove(ADDONS, metadata.name);
  }
}
