import { expect, test } from "bun:test";
import { clusters } from "../../../lib/api/capi.ts";
import { capiRole } from "../../../lib/api/install/roles.ts";
import { ANNOTATION } from "../../../lib/api/keys.ts";
import { API_VERSION } from "../../../lib/api/kinds.ts";
import { applyAll } from "../../../lib/kube/manifests.ts";
import { classes } from "../support/kinds.ts";
import { capiLog } from "../support/management.ts";
import { isTrue, Site } from "../support/site.ts";

/** Makes a template of ours, and returns a class's reference to it. */
async function template(site, kind, image, spec = {}) {
  const body = { template: { spec: { source: { image: `sandbox.local/example-${image}` }, ...spec } } };
  await site.world.apply(API_VERSION, kind, { name: "next" }, { spec: body });
  return { templateRef: { apiVersion: API_VERSION, kind, name: "next" } };
}

async function setVariable(site, name, value) {
  const { variables } = (await site.get(clusters, "c")).spec.topology;
  const changed = variables.map((variable) => (variable.name === name ? { name, value } : variable));
  await site.patch(clusters, "c", { spec: { topology: { variables: changed } } });
}

const reconciled = (site) =>
  site.until("its topology", async () => isTrue(await site.get(clusters, "c"), "TopologyReconciled"));

test.concurrent("a ClusterClass makes a cluster, and an edit of it rolls the workers and adds a pool", async () => {
  const site = await Site.create("class");
  await site.apply(await site.generate("clusterclass"));
  const old = await site.workers(1);
  await reconciled(site);

  const [worker] = (await site.get(classes, "terraform")).spec.workers.machineDeployments;
  const workers = {
    machineDeployments: [{ ...worker, infrastructure: await template(site, "TerraformMachineTemplate", "machine:v2") }],
    machinePools: [{ ...worker, infrastructure: await template(site, "TerraformMachinePoolTemplate", "pool:v1") }],
  };
  await site.patch(classes, "terraform", { spec: { workers } });
  const [rolled] = await site.workers(1, old);
  const machine = (await site.things("TerraformMachine")).find(({ ownerKey }) => ownerKey.name === rolled);
  expect((await machine.get()).spec.source.image).toBe("sandbox.local/example-machine:v2");

  const machinePools = [{ class: "worker", name: "mp-0", replicas: 1 }];
  await site.patch(clusters, "c", { spec: { topology: { workers: { machinePools } } } });
  await site.pool(1);
  await reconciled(site);
  await site.destroy();
  expect(await site.warnings()).toEqual([]);
  expect(capiLog(site.sandbox).match(/.* class\/.*ValidatingAdmissionPolicy.*/g)).toBeNull();
});

test.concurrent("a topology's changes wait for approval, and it ends applyPolicy: Manual only with the verb approve", async () => {
  const site = await Site.create("manual");
  await site.apply(await site.generate("clusterclass", 0));
  const cluster = await site.initialized();

  const { infrastructure: automatic } = (await site.get(classes, "terraform")).spec;
  const manual = await template(site, "TerraformClusterTemplate", "cluster:v1", { applyPolicy: "Manual" });
  await site.patch(classes, "terraform", { spec: { infrastructure: manual } });
  const retagged = await cluster.offered();
  await setVariable(site, "clusterVariables", { directory: site.cloud, cidr: "10.1.0.0/16" });
  const { planHash } = await cluster.offered(retagged);
  await cluster.annotate({ [ANNOTATION.approvePlan]: planHash });
  const { spec } = await cluster.ready();
  expect([spec.variables.cidr, spec.controlPlaneEndpoint.host]).toEqual(["10.1.0.0/16", "c.example.test"]);
  await reconciled(site);

  await site.patch(classes, "terraform", { spec: { infrastructure: automatic } });
  await site.until("the refusal", async () => {
    const { conditions } = (await site.get(clusters, "c")).status;
    return conditions.find(({ type }) => type === "TopologyReconciled").message.includes("RBAC verb approve");
  });
  expect((await cluster.get()).spec.applyPolicy).toBe("Manual");

  await applyAll(site.kube, [capiRole(true)]);
  await cluster.until("its policy to end", async () => !(await cluster.get()).spec.applyPolicy);
  await site.destroy();
});
