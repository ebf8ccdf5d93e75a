import { expect } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { addons } from "../../../lib/api/addons.ts";
import { LABEL } from "../../../lib/api/keys.ts";
import { clusters, machinePools, machines } from "../../../lib/kinds/capi.ts";
import { adapterOf } from "../../../lib/kinds/index.ts";
import { coreEvents, jobs, secrets } from "../../../lib/kube/builtin.ts";
import { Kube } from "../../../lib/kube/client.ts";
import { findApiTarget } from "../../../lib/kube/kubeconfig.ts";
import { TestObject } from "../../support/namespace.ts";
import { scratch } from "../../support/programs.ts";
import { until } from "../../support/until.ts";
import { capiLog } from "./cluster-api.ts";
import { deployments, kubeadmConfigs, nodes } from "./kinds.ts";

const OWNERS = {
  TerraformCluster: clusters,
  TerraformControlPlane: clusters,
  TerraformMachine: machines,
  TerraformMachinePool: machinePools,
};

export const isTrue = (object, type) =>
  object?.status?.conditions?.some(
    (found) =>
      found.type === type && found.status === "True" && found.observedGeneration === object.metadata.generation,
  );

export const isReady = (node) =>
  node.status.conditions.some(({ type, status }) => type === "Ready" && status === "True");

/** The one Cluster of a test's namespace, as its management cluster and its own API server show it. */
export class WorkloadCluster {
  constructor(ns, name, host) {
    const { kube, sandbox, namespace } = ns;
    Object.assign(this, { ns, kube, sandbox, namespace, name, host });
  }

  async apply(manifests, ...flags) {
    const { code, stdout, stderr } = await this.sandbox.kubectl(
      ["apply", "-n", this.namespace, "-f", "-", ...flags],
      manifests,
    );
    expect(code, stderr).toBe(0);
    return stdout;
  }
  applyLabAddon() {
    return this.apply(
      readFileSync(join(import.meta.dir, "machine/add-on.yaml"), "utf8").replaceAll("CLUSTER", this.name),
    );
  }

  get(resource, name = this.name) {
    return this.kube.get(resource, this.ns.key(name));
  }
  patch(resource, name, body) {
    return this.kube.patch(resource, this.ns.key(name), body);
  }
  async list(resource, labelSelector = undefined) {
    return (await this.kube.list(resource, { namespace: this.namespace, labelSelector })).items;
  }
  async subjects(...kinds) {
    const found = [];
    for (const kind of kinds.length > 0 ? kinds : Object.keys(OWNERS)) {
      for (const { metadata } of await this.list(adapterOf(kind).resource))
        found.push(new TestObject(this.ns, kind, metadata.name, OWNERS[kind], metadata.ownerReferences?.[0].name));
    }
    return found;
  }
  /** The operation of each Job that exists. */
  async operations() {
    return (await this.list(jobs)).map(({ metadata }) => metadata.labels[LABEL.op]);
  }
  /** CAPTF's Warning Events. An add-on's pods are rightly not ready for a while after a Node has joined. */
  async warnings() {
    return (await this.list(coreEvents))
      .filter(({ type, involvedObject: { kind } }) => type === "Warning" && (kind in OWNERS || kind === addons.kind))
      .filter(({ message }) => !message.includes("(PodsNotReady)"))
      .map(({ reason, message }) => `${reason}: ${message}`);
  }

  /** Writes the workload cluster's kubeconfig, and returns the file. */
  async kubeconfig() {
    const file = join(scratch("workload"), "kubeconfig");
    writeFileSync(file, (await this.get(secrets, `${this.name}-kubeconfig`)).data.value, "base64");
    return file;
  }
  /** A client of the workload cluster. */
  async inside() {
    this.client ??= new Kube(findApiTarget(await this.kubeconfig(), {}), { userAgent: "test", direct: true });
    return this.client;
  }
  async nodes() {
    return (await (await this.inside()).list(nodes, {})).items;
  }

  until(what, probe) {
    const explain = async () => {
      const { stdout } = await this.sandbox.kubectl(["get", "cluster-api,kapp,kappset,pods", "-n", this.namespace]);
      const errors = capiLog(this.sandbox)
        .split("\n")
        .filter((line) => line.startsWith("E") && line.includes(this.namespace));
      return [stdout, ...(await this.warnings()), ...errors.slice(-8), this.host.logs()].join("\n");
    };
    return until(`${this.namespace}: ${what}`, probe, explain, 420_000);
  }

  /** Waits until the Cluster is available and none of CAPTF's objects has anything left to apply. */
  async available() {
    await this.until("the Cluster to be available", async () => isTrue(await this.get(clusters), "Available"));
    for (const subject of await this.subjects()) await subject.ready();
  }

  /** Waits until the MachineDeployment has just so many current Machines with ready Nodes, and returns them. */
  workers(count, unlike = []) {
    return this.until(`${count} workers`, async () => {
      const [deployment] = await this.list(deployments);
      const found = await this.list(machines, `!${LABEL.controlPlane}`);
      const settled = (machine) =>
        isTrue(machine, "Ready") &&
        isTrue(machine, "UpToDate") &&
        !unlike.some(({ metadata }) => metadata.name === machine.metadata.name);
      return deployment?.status?.readyReplicas === count && found.length === count && found.every(settled) && found;
    });
  }

  /** Waits until the MachinePool has just so many ready Nodes, and returns it. */
  pool(count) {
    return this.until(`a pool of ${count}`, async () => {
      const [pool] = await this.list(machinePools);
      const { phase, replicas, nodeRefs = [] } = pool?.status ?? {};
      const sizes = [replicas, nodeRefs.length, pool?.spec.providerIDList?.length ?? 0];
      if (phase !== "Running" || sizes.some((size) => size !== count)) return false;
      const ready = (await this.nodes()).filter(isReady).map(({ metadata }) => metadata.name);
      return nodeRefs.every(({ name }) => ready.includes(name)) && pool;
    });
  }

  /** Has the bootstrap provider replace the pool's token, by removing that, and waits until the pool is applied. */
  async rotateToken() {
    const [[pool], [owner]] = [await this.subjects("TerraformMachinePool"), await this.list(machinePools)];
    const { name } = owner.spec.template.spec.bootstrap.configRef;
    const token = async () =>
      (await this.get(kubeadmConfigs, name)).spec.joinConfiguration.discovery.bootstrapToken.token;
    const [old, applied] = [await token(), await pool.state()];
    await (await this.inside()).delete(secrets, {
      namespace: "kube-system",
      name: `bootstrap-token-${old.split(".")[0]}`,
    });
    await this.patch(kubeadmConfigs, name, { metadata: { annotations: { "example.test/token": old.split(".")[0] } } });
    await this.until("a new token", async () => (await token()) !== old);
    await this.until("the apply of the new token", async () => (await pool.state()).inputsHash !== applied.inputsHash);
    await pool.ready();
    return token();
  }

  /** Waits until nothing of the Cluster is left in its management cluster. */
  async gone() {
    await this.until("the Cluster's deletion", async () => !(await this.get(clusters)));
    const kinds = "cluster-api,secrets,jobs,pods,leases,serviceaccounts,roles,rolebindings";
    await this.until("the last of its objects to go", async () => {
      const { code, stdout } = await this.sandbox.kubectl([
        "get",
        kinds,
        "-n",
        this.namespace,
        "-l",
        LABEL.clusterName,
        "-o",
        "name",
      ]);
      const left = [
        ...stdout.split("\n").filter((name) => name && name !== "secret/bootstrap"),
        ...(await this.list(secrets, LABEL.managed)),
        ...(await this.list(addons)),
      ];
      return code === 0 && left.length === 0;
    });
  }
}
