import { expect, test } from "bun:test";
import { clusters, machines } from "../../../lib/api/capi.ts";
import { API_VERSION, machineTemplates } from "../../../lib/api/kinds.ts";
import { deployments, nodes } from "../support/kinds.ts";
import { isTrue, Site } from "../support/site.ts";

test.concurrent("a MachineDeployment scales up, rolls and scales down, and its Cluster goes without a trace", async () => {
  const site = await Site.create("deployment");
  await site.apply(await site.generate());
  const [first] = await site.workers(1);
  const cluster = await site.get(clusters, "c");
  expect(cluster.spec.controlPlaneEndpoint).toEqual({ host: "c.example.test", port: 6443 });
  expect(cluster.status.failureDomains.map(({ name }) => name)).toEqual(["zone-a", "zone-b", "zone-c"]);
  expect(isTrue(cluster, "InfrastructureReady")).toBe(true);
  const { status } = await site.get(machines, first);
  expect(status.failureDomain).toBe("zone-a");
  expect(status.addresses).toContainEqual({ type: "Hostname", address: first });

  await site.patch(deployments, "c-md-0", { spec: { replicas: 2 } });
  const old = await site.workers(2);
  expect(old).toContain(first);

  const template = await site.get(machineTemplates, "c-md-0");
  await site.world.apply(API_VERSION, machineTemplates.kind, { name: "next" }, { spec: template.spec });
  await site.patch(deployments, "c-md-0", { spec: { template: { spec: { infrastructureRef: { name: "next" } } } } });
  await site.workers(2, old);
  expect(await site.kube.get(nodes, status.nodeRef)).toBeUndefined();

  await site.patch(deployments, "c-md-0", { spec: { replicas: 1 } });
  await site.workers(1);
  await site.destroy();
  expect(await site.warnings()).toEqual([]);
});

test.concurrent("a Cluster that is deleted in the foreground, as Argo CD does, goes without a trace", async () => {
  const site = await Site.create("foreground");
  await site.apply(await site.generate());
  await site.workers(1);
  await site.destroy({ propagationPolicy: "Foreground" });
});
