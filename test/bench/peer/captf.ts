import { MANAGER_ACCOUNT } from "../../../lib/api/keys.ts";
import { ENGINE_ENV } from "../../../lib/install/manager.ts";
import { adapterOf } from "../../../lib/kinds/index.ts";
import { minimalCapiCrds } from "../../../lib/sandbox/capi/crds.ts";
import { CAPTF } from "../../support/programs.ts";
import { createBootstrap, createCluster, createIdentity, createMachine, terraformMachines } from "../fleet.ts";
import { inParallel } from "../measure.ts";
import { ControllerProcess } from "./controller.ts";
import { allReady, settled } from "./phases.ts";
import { CHECK_INTERVAL, FLEET_NAMESPACE, fleetKeys, startAuditedSite } from "./site.ts";

/** The machines need a cluster, which is no part of the comparison. Another manager process provisions it. */
async function provisionCluster(site) {
  const { kube, cloud } = site;
  const { resource } = adapterOf("TerraformCluster");
  await createIdentity(kube);
  await createCluster(kube, FLEET_NAMESPACE);
  await kube.patch(resource, { namespace: FLEET_NAMESPACE, name: "c" }, { spec: { variables: { directory: cloud } } });
  await using manager = new ControllerProcess(site);
  await allReady(kube, manager, resource, 1);
  await settled(site, manager, 1);
}

/** TerraformMachines, and the sandbox's own node to run their Jobs. */
export async function captfSite({ objects, concurrency }) {
  const base = await startAuditedSite(minimalCapiCrds());
  const { sandbox, kube } = base;
  const site = {
    ...base,
    name: "CAPTF",
    resource: terraformMachines,
    user: `system:serviceaccount:${MANAGER_ACCOUNT.namespace}:${MANAGER_ACCOUNT.name}`,
    env: ENGINE_ENV,
    command: ({ health, metrics }) => [
      CAPTF,
      "manager",
      `--kubeconfig=${sandbox.home.kubeconfig("manager")}`,
      "--runner-image=sandbox.local/captf",
      `--health-addr=${health}`,
      `--diagnostics-address=${metrics}`,
      "--insecure-diagnostics",
      `--drift-default-interval=${CHECK_INTERVAL}`,
      `--concurrency=${concurrency}`,
      `--max-active-jobs=${concurrency}`,
    ],
    [Symbol.asyncDispose]: () => sandbox[Symbol.asyncDispose](),
  };
  await provisionCluster(site);
  await inParallel(fleetKeys(objects), 8, async (key) => {
    await createBootstrap(kube, key);
    await createMachine(kube, key);
  });
  return site;
}
