import { expect } from "bun:test";
import { clusters } from "../../../../lib/kinds/capi.ts";
import { applyAll } from "../../../../lib/kube/manifests.ts";
import { TestNamespace } from "../../../support/namespace.ts";
import { clusterctl } from "../../lab/clusterctl.ts";
import { GATEWAY } from "../../lab/machine/host.ts";
import { KUBERNETES_VERSION } from "../../lab/machine/images.ts";
import { WorkloadCluster } from "../../lab/workload.ts";
import { theCloud } from "./cloud.ts";
import { management } from "./management.ts";

let port = 7000;

/** A namespace for the Cluster "c", which comes from a released template and runs the suite's modules. */
export class Site extends WorkloadCluster {
  static async create(namespace) {
    const [sandbox, cloud] = await Promise.all([management(), theCloud()]);
    const variables = { cloud: cloud.directory, endpoint: { host: GATEWAY, port: ++port } };
    return new this(await TestNamespace.create(sandbox, { namespace }), cloud, variables);
  }

  constructor(ns, cloud, variables) {
    super(ns, "c", cloud.host);
    Object.assign(this, { cloud, variables });
  }

  generate(flavor = undefined) {
    const flags = [
      `--kubeconfig=${this.sandbox.home.kubeconfig()}`,
      `--target-namespace=${this.namespace}`,
      `--kubernetes-version=${KUBERNETES_VERSION}`,
      "--worker-machine-count=1",
      ...(flavor ? [`--flavor=${flavor}`] : []),
    ];
    const variables = {
      TERRAFORM_IDENTITY_NAME: this.namespace,
      TERRAFORM_CLUSTER_IMAGE: "sandbox.local/lab-cluster:v1",
      TERRAFORM_MACHINE_IMAGE: "sandbox.local/lab-machine:v1",
      TERRAFORM_POOL_IMAGE: "sandbox.local/lab-pool:v1",
      TERRAFORM_CLUSTER_VARIABLES: JSON.stringify(this.variables),
      TERRAFORM_CONTROL_PLANE_VARIABLES: "{}",
      TERRAFORM_WORKER_VARIABLES: "{}",
    };
    return clusterctl(["generate", "cluster", "c", ...flags], { variables });
  }

  /** The two templates describe the same control plane, so together they give it both kinds of workers. */
  async bringUp() {
    for (const flavor of [undefined, "machinepool"]) await this.apply(await this.generate(flavor));
    await this.applyLabAddon();
    await this.workers(1);
    await this.pool(1);
    await this.available();
  }

  /** Waits until the cloud's machines are exactly the cluster's Nodes, and returns their provider IDs. */
  instances() {
    return this.until("a Node for each machine", async () => {
      const ids = (await this.nodes()).map(({ spec }) => spec.providerID).sort();
      return Bun.deepEquals(ids, this.cloud.machinesOf(this.namespace)) && ids;
    });
  }

  /** Moves it to another management cluster, after bringing along what clusterctl does not: the identity's Secret. */
  async move(to = "second") {
    const target = await this.in(to);
    const { ns, sandbox, namespace } = target;
    await applyAll(ns.kube, [{ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } }]);
    await ns.secret("credentials", { TOKEN: "the-identity-token" });
    const ends = ["--kubeconfig", this.sandbox.home.kubeconfig(), "--to-kubeconfig", sandbox.home.kubeconfig()];
    await clusterctl(["move", "--namespace", namespace, ...ends]);
    return target;
  }

  /** The same cluster, as another management cluster has it or will have it. */
  async in(name) {
    const { namespace, cloud } = this.ns;
    const sandbox = await management(name);
    const ns = Object.assign(new TestNamespace(), { sandbox, kube: sandbox.kube, namespace, cloud });
    return new this.constructor(ns, this.cloud, this.variables);
  }

  /** Deletes the Cluster, and expects no trace of it. */
  async destroy(options = {}) {
    await this.kube.delete(clusters, this.ns.key("c"), options);
    await this.gone();
    await this.until("an empty cloud", () => this.cloud.resourcesOf(this.namespace).length === 0);
    expect(this.cloud.machinesOf(this.namespace)).toEqual([]);
  }
}
