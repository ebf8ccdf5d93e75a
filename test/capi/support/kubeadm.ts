import { readFileSync } from "node:fs";
import { secrets } from "../../../lib/api/builtin.ts";
import { clusters, machines } from "../../../lib/api/capi.ts";
import { LABEL } from "../../../lib/api/keys.ts";
import { GROUP, machineTemplates, WORKLOADS } from "../../../lib/api/kinds.ts";
import { sha256 } from "../../../lib/core/json.ts";
import { hasCode } from "../../../lib/kube/errors.ts";
import { base64 } from "../../support/world.ts";
import { controlPlanes, kubeadmConfigs, nodes } from "./kinds.ts";

const FINALIZER = "kubeadm.controlplane.cluster.x-k8s.io";

const nodeName = (providerID) => `node-${sha256(providerID).slice(0, 12)}`;

const owned = ({ apiVersion, kind }, { metadata }, name, labels = {}) => ({
  name,
  namespace: metadata.namespace,
  labels: { [LABEL.clusterName]: metadata.labels?.[LABEL.clusterName], ...labels },
  ownerReferences: [{ apiVersion, kind, name: metadata.name, uid: metadata.uid, controller: true }],
});

async function ensure(kube, resource, object) {
  return (await kube.get(resource, object.metadata)) ?? kube.create(resource, object);
}

function ensureSecret(kube, metadata, value) {
  return ensure(kube, secrets, { metadata, type: "cluster.x-k8s.io/secret", data: { value: base64(value) } });
}

async function bootstrap(kube, config) {
  if (config.status?.dataSecretName) return;
  const { name } = config.metadata;
  await ensureSecret(kube, owned(kubeadmConfigs, config, name), `#cloud-config\n# ${crypto.randomUUID()}\n`);
  const status = { dataSecretName: name, initialization: { dataSecretCreated: true } };
  await kube.patch(kubeadmConfigs, config.metadata, { status }, "status");
}

/** The Cluster must outlast the Machine, which cannot finish its deletion without it. */
async function dismantle(kube, { metadata }) {
  const machine = await kube.get(machines, { ...metadata, name: `${metadata.name}-0` });
  if (machine) return kube.delete(machines, machine.metadata);
  const finalizers = metadata.finalizers.filter((finalizer) => finalizer !== FINALIZER);
  await kube.patch(controlPlanes, metadata, { metadata: { finalizers } });
}

/** Makes one machine, and never replaces it. */
async function controlPlane(kube, plane, cluster, workload) {
  const { metadata, spec } = plane;
  if (metadata.deletionTimestamp) return dismantle(kube, plane);
  if (!metadata.finalizers) await kube.patch(controlPlanes, metadata, { metadata: { finalizers: [FINALIZER] } });
  if (plane.status?.version || !cluster.status?.initialization?.infrastructureProvisioned) return;
  const kubeconfig = readFileSync(workload.home.kubeconfig(), "utf8");
  await ensureSecret(kube, owned(controlPlanes, plane, `${cluster.metadata.name}-kubeconfig`), kubeconfig);
  const name = `${metadata.name}-0`;
  const labelled = owned(controlPlanes, plane, name, { [LABEL.controlPlane]: "" });
  const { ownerReferences: _, ...unowned } = labelled;
  const template = await kube.get(machineTemplates, { ...metadata, ...spec.machineTemplate.spec.infrastructureRef });
  // That is what makes the template move and go with its Cluster.
  const { ownerReferences } = owned(clusters, cluster, name);
  if (!template.metadata.ownerReferences)
    await kube.patch(machineTemplates, template.metadata, { metadata: { ownerReferences } });
  await ensure(kube, WORKLOADS.TerraformMachine.resource, { metadata: unowned, spec: template.spec.template.spec });
  await ensure(kube, kubeadmConfigs, { metadata: unowned, spec: spec.kubeadmConfigSpec });
  const machine = await ensure(kube, machines, {
    metadata: labelled,
    spec: {
      clusterName: cluster.metadata.name,
      version: spec.version,
      bootstrap: { configRef: { apiGroup: "bootstrap.cluster.x-k8s.io", kind: kubeadmConfigs.kind, name } },
      infrastructureRef: { apiGroup: GROUP, kind: "TerraformMachine", name },
    },
  });
  if (!machine.spec.providerID) return;
  const status = {
    version: spec.version,
    initialization: { controlPlaneInitialized: true },
    ...Object.fromEntries(
      ["replicas", "readyReplicas", "availableReplicas", "upToDateReplicas"].map((key) => [key, 1]),
    ),
  };
  await kube.patch(controlPlanes, metadata, { status }, "status");
}

const HEALTHY = [
  { type: "Ready", status: "True" },
  ...["Memory", "Disk", "PID"].map((what) => ({ type: `${what}Pressure`, status: "False" })),
];

/** Each instance registers once, so a Node that Cluster API has deleted stays away. */
const registered = new Set();

async function register(workload, { spec }) {
  for (const providerID of spec.providerIDList ?? (spec.providerID ? [spec.providerID] : [])) {
    if (registered.has(providerID)) continue;
    await ensure(workload.kube, nodes, {
      metadata: { name: nodeName(providerID) },
      spec: { providerID },
      status: {
        conditions: HEALTHY,
      },
    });
    registered.add(providerID);
  }
}

async function pass(kube, workload) {
  const { items } = await kube.list(clusters, {});
  const steps = [
    [kubeadmConfigs, (config) => bootstrap(kube, config)],
    [controlPlanes, (plane, cluster) => controlPlane(kube, plane, cluster, workload)],
    [machines, (machine) => register(workload, machine)],
    [WORKLOADS.TerraformMachinePool.resource, (pool) => register(workload, pool)],
  ];
  for (const [resource, step] of steps) {
    for (const object of (await kube.list(resource, {})).items) {
      const { namespace, labels, ownerReferences } = object.metadata;
      const cluster = items.find(
        ({ metadata }) => metadata.namespace === namespace && metadata.name === labels?.[LABEL.clusterName],
      );
      if (cluster && ownerReferences && !cluster.spec.paused) await step(object, cluster);
    }
  }
}

/** Stands in for the kubeadm providers and for the kubelets of the instances. Returns what stops it. */
export function standInForKubeadm(kube, workload) {
  let running = true;
  const loop = (async () => {
    for (; running; await Bun.sleep(1000))
      await pass(kube, workload).catch((error) => hasCode(error, 404, 409) || console.error(error.message));
  })();
  return () => {
    running = false;
    return loop;
  };
}
