import { expect } from "bun:test";
import { ADDON_API, addons } from "../../../../lib/api/addons.ts";
import { ANNOTATION } from "../../../../lib/api/keys.ts";
import { API_VERSION } from "../../../../lib/api/kinds.ts";
import { CAPI_API, clusters, machinePools } from "../../../../lib/kinds/capi.ts";
import { workloadTarget } from "../../../../lib/kinds/kubeconfig.ts";
import { configMaps, secrets } from "../../../../lib/kube/builtin.ts";
import { Kube } from "../../../../lib/kube/client.ts";
import { configMap, yamlOf } from "../../../support/addons.ts";
import { nodes } from "../../lab/kinds.ts";
import { inOrder } from "../../lab/suite.ts";
import { isTrue } from "../../lab/workload.ts";
import { management } from "../support/management.ts";
import { expectCleanMove } from "../support/move.ts";
import { Site } from "../support/site.ts";

const [OLD, NEW] = ["v1.33.2", "v1.34.1"];

/** Its tokens expire, so it keeps no client. */
class ManagedSite extends Site {
  inside() {
    return this.cloud.servers.get(this.namespace).kube;
  }

  async instances() {
    return (await this.nodes()).map(({ spec, status }) => [spec.providerID, status.nodeInfo.kubeletVersion]);
  }
}

let site: ManagedSite;

async function template(kind, spec = {}) {
  await site.ns.apply(API_VERSION, kind, { name: "managed" }, { spec: { template: { spec } } });
  return { templateRef: { apiVersion: API_VERSION, kind, name: "managed" } };
}

const source = (name) => ({ source: { image: `sandbox.local/lab-${name}:v1` } });
const controlPlane = async () => (await site.subjects("TerraformControlPlane"))[0];
const stored = async () => workloadTarget(await site.get(secrets, "c-kubeconfig"));
const clusterHas = (type) => site.until(type, async () => isTrue(await site.get(clusters), type));

function answerTo(target) {
  return new Kube(target, { userAgent: "test", direct: true }).list(nodes, {}).then(
    () => 200,
    ({ code }) => code,
  );
}

/** Waits for the next token, and returns the kubeconfig that it replaced. */
async function renewal() {
  const before = await stored();
  await site.until("a new token", async () => (await stored()).user.token !== before.user.token);
  expect(await answerTo(await stored())).toBe(200);
  return before;
}

/** Both the add-on and Cluster API must use a token that is good now. */
async function expectReached(replicas) {
  const wanted = configMap("greeting", { replicas: String(replicas) }, { namespace: "default" });
  const spec = { clusterName: "c", yaml: yamlOf(wanted) };
  await site.ns.apply(ADDON_API, addons.kind, { name: "greeting" }, { spec });
  const machinePools = [{ class: "group", name: "group", replicas }];
  await site.patch(clusters, "c", { spec: { topology: { workers: { machinePools } } } });
  await site.until("the add-on", async () => isTrue(await site.get(addons, "greeting"), "Ready"));
  expect((await site.inside().get(configMaps, wanted.metadata)).data).toEqual(wanted.data);
  await site.pool(replicas);
  for (const type of ["RemoteConnectionProbe", "ControlPlaneAvailable"]) await clusterHas(type);
}

inOrder("a managed control plane under a ClusterClass", {
  async "is reached by Cluster API and an add-on, and has a pool with no bootstrap data"() {
    site = await ManagedSite.create("managed");
    const network = { identityRef: { name: site.namespace }, variables: { cloud: site.cloud.directory } };
    const group = {
      class: "group",
      bootstrap: await template("TerraformNoBootstrapTemplate"),
      infrastructure: await template("TerraformMachinePoolTemplate", source("node-group")),
    };
    const spec = {
      infrastructure: await template("TerraformClusterTemplate", { ...source("network"), ...network }),
      controlPlane: await template("TerraformControlPlaneTemplate", source("control-plane")),
      workers: { machinePools: [group] },
    };
    await site.ns.apply(CAPI_API, "ClusterClass", { name: "managed" }, { spec });
    const topology = { classRef: { name: "managed" }, version: OLD };
    await site.ns.apply(CAPI_API, "Cluster", { name: "c" }, { spec: { topology } });
    await expectReached(1);
    await site.available();
    const { host, port } = (await site.get(clusters)).spec.controlPlaneEndpoint;
    expect(`https://${host}:${port}`).toBe((await stored()).cluster.server);
    expect((await site.list(machinePools))[0].status.initialization.bootstrapDataSecretCreated).toBe(true);
  },

  async "is still reached after three renewals, when the first token is refused"() {
    const first = await renewal();
    await renewal();
    await renewal();
    await site.until("the first token to be refused", async () => (await answerTo(first)) === 401);
    await expectReached(2);
    expect(await (await controlPlane()).jobs("apply")).toHaveLength(1);
  },

  async "gets a new version before its pool"() {
    const subject = await controlPlane();
    const versions = async () => [
      (await subject.get()).status.version,
      (await site.list(machinePools))[0].spec.template.spec.version,
      ...(await site.instances()).map(([, version]) => version),
    ];
    // The move that follows pauses the renewals, and must not outlast a token.
    await subject.setVariables({ lifetime: "90s" });
    await subject.ready();
    await site.patch(clusters, "c", { spec: { topology: { version: NEW } } });
    const { planHash } = await subject.offered();
    expect(await versions()).toEqual([OLD, OLD, OLD, OLD]);
    await subject.annotate({ [ANNOTATION.approveDestructivePlan]: planHash });
    await site.until("the upgrade", async () => (await versions()).every((version) => version === NEW));
    await clusterHas("TopologyReconciled");
  },

  async "moves with no apply, and goes on being renewed"() {
    // clusterctl does not wait for a Job that starts while it lists the objects, so no renewal may be due then.
    await management("second");
    await (await controlPlane()).check("refresh");
    site = await expectCleanMove(site);
    await renewal();
    await clusterHas("RemoteConnectionProbe");
  },

  async "is destroyed after its pool and before its infrastructure"() {
    const subjects = await site.subjects("TerraformMachinePool", "TerraformControlPlane", "TerraformCluster");
    await site.destroy();
    const times = await Promise.all(subjects.map(async (subject) => (await subject.event("Destroyed")).eventTime));
    expect(times.toSorted()).toEqual(times);
  },
});
