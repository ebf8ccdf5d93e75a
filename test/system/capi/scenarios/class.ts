import { expect } from "bun:test";
import { ANNOTATION } from "../../../../lib/api/keys.ts";
import { API_VERSION } from "../../../../lib/api/kinds.ts";
import { capiRole } from "../../../../lib/install/roles.ts";
import { clusters } from "../../../../lib/kinds/capi.ts";
import { applyAll } from "../../../../lib/kube/manifests.ts";
import { capiLog } from "../../lab/cluster-api.ts";
import { classes } from "../../lab/kinds.ts";
import { inOrder } from "../../lab/suite.ts";
import { isTrue } from "../../lab/workload.ts";
import { management } from "../support/management.ts";
import { expectCleanMove } from "../support/move.ts";
import { expectRecovery } from "../support/recovery.ts";
import { Site } from "../support/site.ts";

let site: Site;

/** Makes a template of ours, and returns a class's reference to it. */
async function template(kind, image, spec = {}) {
  const body = { template: { spec: { source: { image: `sandbox.local/lab-${image}` }, ...spec } } };
  await site.ns.apply(API_VERSION, kind, { name: "next" }, { spec: body });
  return { templateRef: { apiVersion: API_VERSION, kind, name: "next" } };
}

async function setVariable(name, value) {
  const { variables } = (await site.get(clusters)).spec.topology;
  const changed = variables.map((variable) => (variable.name === name ? { name, value } : variable));
  await site.patch(clusters, "c", { spec: { topology: { variables: changed } } });
}

const reconciled = () => site.until("its topology", async () => isTrue(await site.get(clusters), "TopologyReconciled"));

inOrder("a cluster from the ClusterClass", {
  async "comes up"() {
    site = await Site.create("class");
    await site.apply(await site.generate("clusterclass"));
    await site.applyLabAddon();
    await site.workers(1);
    await site.available();
    await reconciled();
    expect(await site.instances()).toHaveLength(2);
  },

  async "follows an edit of the class, which rolls the workers and adds a pool"() {
    const old = await site.workers(1);
    const [worker] = (await site.get(classes, "terraform")).spec.workers.machineDeployments;
    const workers = {
      machineDeployments: [{ ...worker, infrastructure: await template("TerraformMachineTemplate", "machine:v2") }],
      machinePools: [{ ...worker, infrastructure: await template("TerraformMachinePoolTemplate", "pool:v1") }],
    };
    await site.patch(classes, "terraform", { spec: { workers } });
    const [rolled] = await site.workers(1, old);
    const machine = (await site.subjects("TerraformMachine")).find(
      ({ ownerKey }) => ownerKey.name === rolled.metadata.name,
    );
    expect((await machine.get()).spec.source.image).toBe("sandbox.local/lab-machine:v2");

    const machinePools = [{ class: "worker", name: "mp-0", replicas: 1 }];
    await site.patch(clusters, "c", { spec: { topology: { workers: { machinePools } } } });
    await site.pool(1);
    await reconciled();
    expect(await site.instances()).toHaveLength(3);
    expect(await site.warnings()).toEqual([]);
    expect(capiLog(site.sandbox).match(/.* class\/.*ValidatingAdmissionPolicy.*/g)).toBeNull();
  },

  async "waits for approval under applyPolicy: Manual, and leaves that only with the verb approve"() {
    const [cluster] = await site.subjects("TerraformCluster");
    const { infrastructure: automatic } = (await site.get(classes, "terraform")).spec;
    const manual = await template("TerraformClusterTemplate", "cluster:v1", { applyPolicy: "Manual" });
    await site.patch(classes, "terraform", { spec: { infrastructure: manual } });
    const retagged = await cluster.offered();
    await setVariable("clusterVariables", { ...site.variables, note: "new" });
    const { planHash } = await cluster.offered(retagged);
    await cluster.annotate({ [ANNOTATION.approvePlan]: planHash });
    const { spec } = await cluster.ready();
    expect([spec.variables.note, spec.controlPlaneEndpoint]).toEqual(["new", site.variables.endpoint]);
    await reconciled();

    await site.patch(classes, "terraform", { spec: { infrastructure: automatic } });
    await site.until("the refusal", async () => {
      const { conditions } = (await site.get(clusters)).status;
      return conditions.find(({ type }) => type === "TopologyReconciled").message?.includes("RBAC verb approve");
    });
    expect((await cluster.get()).spec.applyPolicy).toBe("Manual");

    await applyAll(site.kube, [capiRole(true)]);
    await cluster.until("its policy to end", async () => !(await cluster.get()).spec.applyPolicy);
  },

  async "moves with no apply"() {
    site = await expectCleanMove(site);
  },

  async "moves on while an apply is running, and carries what that made"() {
    await management("doomed");
    const [cluster] = await site.subjects("TerraformCluster");
    await setVariable("clusterVariables", { ...site.variables, gate: cluster.cloud });
    await cluster.until("the gate", () => cluster.has("reached"));
    const moving = site.move("doomed");
    await cluster.reaches("Paused", "Paused");
    cluster.write("open");
    site = await moving;

    const [moved] = await site.subjects("TerraformCluster");
    await moved.ready();
    expect((await moved.check("drift")).lastRun.drift).toEqual({ add: 0, change: 0, destroy: 0 });
    expect([await moved.jobs("apply"), await moved.events("OrphansPossible")]).toEqual([[], []]);
  },

  async "comes back from the bucket alone when its management cluster is lost, with the same machines"() {
    site = await expectRecovery(site);
    await reconciled();
  },

  async "scales after that"() {
    const before = await site.instances();
    const machineDeployments = [{ class: "worker", name: "md-0", replicas: 2 }];
    await site.patch(clusters, "c", { spec: { topology: { workers: { machineDeployments } } } });
    await site.workers(2);
    const after = await site.instances();
    expect([after.length, after]).toEqual([before.length + 1, expect.arrayContaining(before)]);
  },

  async "goes without a trace when it is deleted in the foreground, as Argo CD does"() {
    await site.destroy({ propagationPolicy: "Foreground" });
  },
});
