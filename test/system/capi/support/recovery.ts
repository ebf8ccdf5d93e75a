import { expect } from "bun:test";
import { statSync } from "node:fs";
import { join } from "node:path";
import { ANNOTATION } from "../../../../lib/api/keys.ts";
import { STATE_STORE_NAME, stateStores } from "../../../../lib/api/schemas/state-store.ts";
import { CAPI_API, clusters, machines } from "../../../../lib/kinds/capi.ts";
import { secrets } from "../../../../lib/kube/builtin.ts";
import { objectsFolder } from "../../../../lib/store/client.ts";
import { openStore } from "../../../../lib/store/open.ts";
import { mustCtl } from "../../../support/ctl.ts";
import { isTrue } from "../../lab/workload.ts";
import { loseManagement } from "./management.ts";

const KINDS =
  "machines,machinesets,machinedeployments,machinepools,kubeadmcontrolplanes,kubeadmconfigs,kubeadmconfigtemplates,terraformmachinetemplates";

/** What a recovery must leave as it was. A resource that was made again has a newer file. */
async function belongings(site) {
  const { directory } = site.cloud;
  const files = site.cloud.resourcesOf(site.namespace).filter((name) => /^(groups|balancers)\//.test(name));
  const states = await Promise.all((await site.subjects()).map((subject) => subject.state()));
  return {
    objects: (await site.sandbox.kubectl(["get", KINDS, "-n", site.namespace, "-o", "name"])).stdout.trim().split("\n"),
    states: states.map(({ lineage, resources, inputsHash }) => ({ lineage, resources, inputsHash })),
    files: files.map((name) => [name, statSync(join(directory, name)).mtimeMs]),
    authority: (await site.get(secrets, "c-ca")).data,
    instances: await site.instances(),
  };
}

/** Loses the management cluster, recovers the cluster in an empty one, and returns its new site. */
export async function expectRecovery(lost) {
  await lost.available();
  await lost.workers(1);
  // It would replace any machine whose infrastructure seems unready for a moment.
  const unhealthyMachineConditions = ["False", "Unknown"].map((status) => ({
    type: "InfrastructureReady",
    status,
    timeoutSeconds: 0,
  }));
  const selector = { matchLabels: { "topology.cluster.x-k8s.io/deployment-name": "md-0" } };
  const spec = { clusterName: "c", selector, checks: { unhealthyMachineConditions } };
  await lost.ns.apply(CAPI_API, "MachineHealthCheck", { name: "strict" }, { spec });
  await lost.patch(clusters, "c", { metadata: { labels: { copied: "true" } } });
  const archive = await openStore(lost.kube, await lost.kube.get(stateStores, { name: STATE_STORE_NAME }));
  const ref = { namespace: lost.namespace, cluster: "c" };
  await lost.until("the copies", async () => {
    const { items } = await archive.readCopy(objectsFolder(ref), (await archive.readObjectsIndex(ref)).value.copies[0]);
    const states = await Array.fromAsync(archive.states(ref));
    return items.some(({ metadata }) => metadata.labels?.copied) && !states.some(({ index }) => index.applying);
  });
  const before = await belongings(lost);
  expect([before.files.length > 2, before.objects.length > 10]).toEqual([true, true]);
  await loseManagement(lost.sandbox);

  const site = await lost.in("empty");
  await mustCtl(site.ns, ["recover", "c", "--yes", "--wait"]);
  await site.available();
  await site.workers(1);
  await site.pool(1);
  await site.until("the health check to pass", async () => {
    const found = await site.list(machines);
    const watched = found.every(({ metadata }) => !metadata.annotations?.[ANNOTATION.skipRemediation]);
    return (
      watched && found.every((one) => isTrue(one, "Ready")) && found.some((one) => isTrue(one, "HealthCheckSucceeded"))
    );
  });
  expect(await belongings(site)).toEqual(before);
  expect((await site.operations()).filter((op) => op !== "drift" && op !== "refresh")).toEqual([]);
  await site.sandbox.kubectl(["delete", "machinehealthcheck", "strict", "-n", site.namespace]);
  return site;
}
