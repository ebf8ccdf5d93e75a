import { readFileSync } from "node:fs";
import { join } from "node:path";
import { addons } from "../../lib/api/addons.ts";
import { LABEL } from "../../lib/api/keys.ts";
import { GROUP, identities } from "../../lib/api/kinds.ts";
import { machineKind } from "../../lib/api/schemas/machine.ts";
import { CAPI_API, clusters, machinePools, machines } from "../../lib/kinds/capi.ts";
import { adapterOf } from "../../lib/kinds/index.ts";
import { namespaces, secrets } from "../../lib/kube/builtin.ts";
import { configMap, deployment, yamlOf } from "../support/addons.ts";
import { base64 } from "../support/namespace.ts";
import { ROOT } from "../support/programs.ts";
import { noise } from "../support/states.ts";
import { inParallel, upTo } from "./measure.ts";

export const PER_CLUSTER = 10;
export const POOL_SIZE = 3;
/** Between drift checks, and between reads of a pool's members. None comes due in a bring-up of either size. */
export const CHECK_SECONDS = 4 * 3600;
export const terraformMachines = machineKind.resource;
export const SHARDS = 4;
const labels = { [LABEL.clusterName]: "c" };

/** Only a manager with a filter looks at this label. */
const shardLabel = (namespace) => ({ [LABEL.watchFilter]: `shard-${(/\d*$/.exec(namespace)[0] || 0) % SHARDS}` });

export async function createIdentity(kube) {
  const secretRef = { namespace: "default", name: "credentials" };
  await kube.create(secrets, { metadata: secretRef, data: { TOKEN: base64("the-token") } });
  await kube.create(identities, {
    metadata: { name: "cloud" },
    spec: { secretRef, allowedNamespaces: { selector: {} } },
  });
}

/** An object and its owner, as Cluster API leaves them. */
async function createOwned(kube, owners, kind, key, ownerSpec, spec) {
  const infrastructureRef = { apiGroup: GROUP, kind, name: key.name };
  const metadata = { ...key, labels: { ...labels, ...shardLabel(key.namespace) } };
  const owner = await kube.create(owners, { metadata, spec: ownerSpec(infrastructureRef) });
  const ownerReferences = [{ apiVersion: CAPI_API, kind: owners.kind, name: key.name, uid: owner.metadata.uid }];
  await kube.create(adapterOf(kind).resource, { metadata: { ...metadata, ownerReferences }, spec });
}

export async function createCluster(kube, namespace) {
  const key = { namespace, name: "c" };
  await kube.create(namespaces, { metadata: { name: namespace } });
  const spec = { source: { image: "sandbox.local/example-cluster:v1" }, identityRef: { name: "cloud" } };
  await createOwned(kube, clusters, "TerraformCluster", key, (infrastructureRef) => ({ infrastructureRef }), spec);
  const initialization = { infrastructureProvisioned: true, controlPlaneInitialized: true };
  await kube.patch(clusters, key, { status: { initialization } }, "status");
}

const machineSpec =
  ({ name }) =>
  (infrastructureRef) => ({
    clusterName: "c",
    version: "v1.34.0",
    bootstrap: { dataSecretName: name },
    infrastructureRef,
  });

export function createMachine(kube, key) {
  const spec = { source: { image: "sandbox.local/example-machine:v1" } };
  return createOwned(kube, machines, "TerraformMachine", key, machineSpec(key), spec);
}

/** About as large as what kubeadm's provider writes for a worker. */
export function createBootstrap(kube, key) {
  const data = { value: base64(`#cloud-config\nruncmd: [${noise(1000)}]\n`) };
  return kube.create(secrets, { metadata: { ...key, labels }, data });
}

async function createPool(kube, namespace) {
  const key = { namespace, name: "pool" };
  const ownerSpec = (ref) => ({ clusterName: "c", replicas: POOL_SIZE, template: { spec: machineSpec(key)(ref) } });
  const spec = { source: { image: "sandbox.local/example-pool:v1" }, membershipRefreshIntervalSeconds: CHECK_SECONDS };
  await createBootstrap(kube, key);
  await createOwned(kube, machinePools, "TerraformMachinePool", key, ownerSpec, spec);
}

/** One of them has a value of the cluster's exports. They go to a namespace of the sandbox that stands for every workload cluster. */
async function createAddons(kube, namespace, workload) {
  const config = JSON.parse(readFileSync(workload.home.kubeconfig(), "utf8"));
  config.contexts[0].context.namespace = namespace;
  await workload.kube.create(namespaces, { metadata: { name: namespace } });
  await kube.create(secrets, {
    metadata: { namespace, name: "c-kubeconfig", labels },
    data: { value: base64(JSON.stringify(config)) },
  });
  for (const [name, value] of Object.entries({ network: `\${exports.cidr}`, storage: "plain" })) {
    const yaml = yamlOf(configMap(name, { value, settings: noise(2000) }), deployment(name));
    await kube.create(addons, {
      metadata: { namespace, name, labels: shardLabel(namespace) },
      spec: { clusterName: "c", substitute: true, yaml },
    });
  }
}

/** Each cluster has a namespace, and each machine its own bootstrap data. */
export async function createMachines(kube, size) {
  await inParallel(upTo(size), 8, (index) => createCluster(kube, `fleet-${index}`));
  await inParallel(upTo(size * PER_CLUSTER), 16, async (index) => {
    const key = { namespace: `fleet-${Math.floor(index / PER_CLUSTER)}`, name: `worker-${index}` };
    await createBootstrap(kube, key);
    await createMachine(kube, key);
  });
}

/** So many clusters, each with its machines, a pool and two add-ons, under one policy. */
export async function createFleet({ kube, sandbox }, size, workload) {
  const { code, stderr } = await sandbox.kubectl(["apply", "-f", join(ROOT, "examples/policies/no-open-ingress.yaml")]);
  if (code !== 0) throw new Error(stderr);
  await createMachines(kube, size);
  await inParallel(upTo(size), 8, async (index) => {
    await createPool(kube, `fleet-${index}`);
    await createAddons(kube, `fleet-${index}`, workload);
  });
}
