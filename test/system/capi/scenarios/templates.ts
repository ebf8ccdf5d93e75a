import { expect } from "bun:test";
import { addonSets, addons } from "../../../../lib/api/addons.ts";
import { ANNOTATION } from "../../../../lib/api/keys.ts";
import { API_VERSION } from "../../../../lib/api/kinds.ts";
import { machineTemplates } from "../../../../lib/api/schemas/machine.ts";
import { CAPI_API, clusters, machinePools, machines } from "../../../../lib/kinds/capi.ts";
import { pods } from "../../../../lib/kube/builtin.ts";
import { mustRun } from "../../../support/programs.ts";
import { deployments } from "../../lab/kinds.ts";
import { inOrder } from "../../lab/suite.ts";
import { isReady, isTrue } from "../../lab/workload.ts";
import { expectAddonSets } from "../support/addon-sets.ts";
import { expectCleanMove } from "../support/move.ts";
import { Site } from "../support/site.ts";

let site: Site;

const scalePool = (replicas) => site.patch(machinePools, "c-mp-0", { spec: { replicas } });
const scaleWorkers = (replicas) => site.patch(deployments, "c-md-0", { spec: { replicas } });

inOrder("a cluster from the released templates", {
  async "comes up with a MachineDeployment and a MachinePool"() {
    site = await Site.create("templates");
    await site.bringUp();
    const cluster = await site.get(clusters);
    expect(cluster.spec.controlPlaneEndpoint).toEqual(site.variables.endpoint);
    expect(cluster.status.failureDomains.map(({ name }) => name)).toEqual(["zone-a", "zone-b"]);
    expect(await site.instances()).toHaveLength(3);
    const nodes = await site.nodes();
    expect(nodes.filter(isReady)).toHaveLength(3);
    for (const { spec, status } of await site.list(machines)) {
      const node = nodes.find(({ metadata }) => metadata.name === status.nodeRef.name);
      expect([node.spec.providerID, node.status.addresses]).toEqual([spec.providerID, status.addresses]);
    }
  },

  async "has its network from the add-on, so that pods on two Nodes reach each other"() {
    await site.until("the add-on", async () => isTrue(await site.get(addons, "c-lab"), "Ready"));
    const inside = await site.inside();
    const [server, client] = await Promise.all(
      (await site.nodes()).slice(1).map(async ({ metadata: { name } }) => {
        const command = ["sh", "-c", "echo $HOSTNAME > /index.html; httpd -f -h /"];
        const containers = [{ name: "main", image: "registry.test/kubectl:v1", command }];
        const metadata = { namespace: "default", name };
        await inside.create(pods, { metadata, spec: { nodeName: name, containers, terminationGracePeriodSeconds: 0 } });
        return site.until("a pod", async () => {
          const pod = await inside.get(pods, metadata);
          return pod.status.phase === "Running" && pod;
        });
      }),
    );
    const exec = ["kubectl", `--kubeconfig=${await site.kubeconfig()}`, "exec", client.metadata.name, "--"];
    expect(await mustRun([...exec, "wget", "-qO-", server.status.podIP])).toBe(`${server.metadata.name}\n`);
  },

  async "gets a new bootstrap token with no Node replaced"() {
    const before = await site.instances();
    const token = await site.rotateToken();
    expect(await site.instances()).toEqual(before);
    const [pool] = await site.subjects("TerraformMachinePool");
    expect(await pool.logs()).not.toContain(token.split(".")[1]);
  },

  // The old token is gone, so the pool's new Node can only have joined with the new one.
  async "scales up"() {
    const before = await site.instances();
    await Promise.all([scaleWorkers(2), scalePool(2)]);
    await Promise.all([site.workers(2), site.pool(2)]);
    const after = await site.instances();
    expect(after).toHaveLength(5);
    expect(after).toEqual(expect.arrayContaining(before));
  },

  async "has a Machine replaced by a MachineHealthCheck when its node dies"() {
    const [dead, other] = await site.workers(2);
    const spec = {
      clusterName: "c",
      selector: { matchLabels: { "cluster.x-k8s.io/deployment-name": "c-md-0" } },
      checks: { unhealthyNodeConditions: [{ type: "Ready", status: "Unknown", timeoutSeconds: 1 }] },
    };
    await site.ns.apply(CAPI_API, "MachineHealthCheck", { name: "workers" }, { spec });
    await site.host.powerOff(dead.spec.providerID);
    expect((await site.workers(2, [dead])).map(({ metadata }) => metadata.name)).toContain(other.metadata.name);
    expect(await site.instances()).not.toContain(dead.spec.providerID);
  },

  async "scales down, its pool to zero"() {
    await Promise.all([scaleWorkers(1), scalePool(0)]);
    await Promise.all([site.workers(1), site.pool(0)]);
    expect(await site.instances()).toHaveLength(2);
  },

  async "rolls its workers to a new template, and gives its pool to an autoscaler"() {
    const old = await site.workers(1);
    const spec = { template: { spec: { source: { image: "sandbox.local/lab-machine:v2" } } } };
    await site.ns.apply(API_VERSION, machineTemplates.kind, { name: "next" }, { spec });
    await site.patch(deployments, "c-md-0", { spec: { template: { spec: { infrastructureRef: { name: "next" } } } } });
    const annotations = { [ANNOTATION.autoscalerMin]: "1", [ANNOTATION.autoscalerMax]: "4" };
    await site.patch(machinePools, "c-mp-0", { metadata: { annotations } });

    const [rolled] = await site.workers(1, old);
    const machine = (await site.subjects("TerraformMachine")).find(
      ({ ownerKey }) => ownerKey.name === rolled.metadata.name,
    );
    expect((await machine.get()).spec.source).toEqual(spec.template.spec.source);
    expect((await site.pool(1)).spec.replicas).toBe(1);
    expect(await site.instances()).not.toContain(old[0].spec.providerID);
    expect(await site.warnings()).toEqual([]);
  },

  async "gets a value of its exports from a set, and a second add-on waits for the first"() {
    await expectAddonSets(site);
  },

  async "moves with its add-ons and their sets, with no apply"() {
    site = await expectCleanMove(site);
    await site.until(
      "the sets",
      async () => (await site.list(addonSets)).filter((set) => isTrue(set, "Ready")).length === 2,
    );
  },

  async "goes without a trace"() {
    await site.destroy();
    expect(await site.warnings()).toEqual([]);
  },
});
