import { expect } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { coreEvents, jobs, secrets } from "../../../lib/api/builtin.ts";
import { clusters, machinePools, machines } from "../../../lib/api/capi.ts";
import { LABEL } from "../../../lib/api/keys.ts";
import { WORKLOADS } from "../../../lib/api/kinds.ts";
import { until } from "../../support/until.ts";
import { Thing, World } from "../../support/world.ts";
import { clusterctl } from "./clusterctl.ts";
import { deployments } from "./kinds.ts";
import { capiLog, management } from "./management.ts";

const OWNERS = { TerraformCluster: clusters, TerraformMachine: machines, TerraformMachinePool: machinePools };

export const isTrue = (object, type) =>
  object?.status?.conditions?.some(
    (found) =>
      found.type === type && found.status === "True" && found.observedGeneration === object.metadata.generation,
  );

/** A namespace for the Cluster "c", which comes from a released template and runs the example modules. */
export class Site {
  static async create(namespace) {
    return new Site(await World.create(await management(), { namespace }));
  }

  constructor(world) {
    const { kube, sandbox, namespace, cloud } = world;
    Object.assign(this, { world, kube, sandbox, namespace, cloud });
  }

  generate(flavor = undefined, workers = 1, overrides = {}) {
    const flags = [
      `--kubeconfig=${this.sandbox.home.kubeconfig()}`,
      `--target-namespace=${this.namespace}`,
      "--kubernetes-version=v1.34.3",
      `--worker-machine-count=${workers}`,
      ...(flavor ? [`--flavor=${flavor}`] : []),
    ];
    const variables = {
      TERRAFORM_IDENTITY_NAME: this.namespace,
      TERRAFORM_CLUSTER_IMAGE: "sandbox.local/example-cluster:v1",
      TERRAFORM_MACHINE_IMAGE: "sandbox.local/example-machine:v1",
      TERRAFORM_POOL_IMAGE: "sandbox.local/example-pool:v1",
      TERRAFORM_CLUSTER_VARIABLES: JSON.stringify({ directory: this.cloud }),
      TERRAFORM_CONTROL_PLANE_VARIABLES: "{}",
      TERRAFORM_WORKER_VARIABLES: "{}",
      ...overrides,
    };
    return clusterctl(["generate", "cluster", "c", ...flags], { variables });
  }

  async apply(manifests, ...flags) {
    const { code, stdout, stderr } = await this.sandbox.kubectl(["apply", "-f", "-", ...flags], manifests);
    expect(code, stderr).toBe(0);
    return stdout;
  }

  get(resource, name) {
    return this.kube.get(resource, this.world.key(name));
  }
  patch(resource, name, body) {
    return this.kube.patch(resource, this.world.key(name), body);
  }
  async list(resource, labelSelector = undefined) {
    return (await this.kube.list(resource, { namespace: this.namespace, labelSelector })).items;
  }
  async things(...kinds) {
    const found = [];
    for (const kind of kinds.length > 0 ? kinds : Object.keys(OWNERS)) {
      for (const { metadata } of await this.list(WORKLOADS[kind].resource))
        found.push(new Thing(this.world, kind, metadata.name, OWNERS[kind], metadata.ownerReferences?.[0].name));
    }
    return found;
  }
  /** The operation of each Job that exists. */
  async operations() {
    return (await this.list(jobs)).map(({ metadata }) => metadata.labels[LABEL.op]);
  }
  async warnings() {
    return (await this.list(coreEvents))
      .filter(({ type, involvedObject }) => type === "Warning" && involvedObject.kind in OWNERS)
      .map(({ reason, message }) => `${reason}: ${message}`);
  }

  /** What the modules have made, under a folder of the cluster's. */
  files(folder = "") {
    const path = join(this.cloud, this.namespace, "c", folder);
    const all = existsSync(path) ? readdirSync(path, { recursive: true }) : [];
    return all.filter((name) => name.endsWith(".json")).sort();
  }

  until(what, probe) {
    return until(`${this.namespace}: ${what}`, probe, async () => {
      const { stdout } = await this.sandbox.kubectl(["get", "cluster-api", "-n", this.namespace]);
      const errors = capiLog(this.sandbox)
        .split("\n")
        .filter((line) => line.startsWith("E") && line.includes(this.namespace));
      return [stdout, ...(await this.warnings()), ...errors.slice(-8)].join("\n");
    });
  }

  controlPlane() {
    return this.until("its control plane", async () => {
      const [machine] = await this.list(machines, LABEL.controlPlane);
      return machine?.status?.nodeRef && isTrue(await this.get(clusters, "c"), "ControlPlaneInitialized");
    });
  }

  /** Waits until the cluster's module has been told that the control plane is up, and returns the cluster. */
  async initialized() {
    await this.controlPlane();
    const [cluster] = await this.things("TerraformCluster");
    await cluster.until("its second apply", async () => (await cluster.jobs("apply")).length === 2);
    await cluster.ready();
    return cluster;
  }

  /** Waits until the MachineDeployment has just so many current Machines with Nodes, and returns their names. */
  async workers(count, unlike = []) {
    const names = await this.until(`${count} workers`, async () => {
      const [deployment] = await this.list(deployments);
      const found = await this.list(machines, `!${LABEL.controlPlane}`);
      const settled = (machine) =>
        isTrue(machine, "Ready") && isTrue(machine, "UpToDate") && !unlike.includes(machine.metadata.name);
      const done = deployment?.status?.readyReplicas === count && found.length === count && found.every(settled);
      return done && found.map(({ metadata }) => metadata.name);
    });
    const instances = this.files("machines").map((file) => basename(file, ".json"));
    expect(instances).toEqual((await this.list(machines)).map(({ metadata }) => metadata.name).sort());
    return names;
  }

  /** Waits until the MachinePool has just so many Nodes, and returns it. */
  pool(count) {
    return this.until(`a pool of ${count}`, async () => {
      const [pool] = await this.list(machinePools);
      const { phase, replicas, nodeRefs = [] } = pool?.status ?? {};
      const sized = [replicas, nodeRefs.length, pool?.spec.providerIDList?.length ?? 0].every((size) => size === count);
      return phase === "Running" && sized && pool;
    });
  }

  /** Deletes the Cluster, and expects no trace of it. */
  async destroy(options = {}) {
    await this.kube.delete(clusters, this.world.key("c"), options);
    await this.until("the Cluster's deletion", async () => !(await this.get(clusters, "c")));
    expect(this.files()).toEqual([]);
    const kinds = "cluster-api,secrets,jobs,pods,leases,serviceaccounts,roles,rolebindings";
    await this.until("the last of its objects to go", async () => {
      const flags = ["-n", this.namespace, "-l", LABEL.clusterName, "-o", "name"];
      const { code, stdout } = await this.sandbox.kubectl(["get", kinds, ...flags]);
      const left = stdout.split("\n").filter((name) => name && name !== "secret/bootstrap");
      return code === 0 && left.length === 0 && (await this.list(secrets, LABEL.managed)).length === 0;
    });
  }
}
