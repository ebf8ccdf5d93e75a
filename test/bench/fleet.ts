import { LABEL } from "../../lib/api/keys.ts";
import { GROUP, identities } from "../../lib/api/kinds.ts";
import { machineKind } from "../../lib/api/schemas/machine.ts";
import { CAPI_API, clusters, machines } from "../../lib/kinds/capi.ts";
import { adapterOf } from "../../lib/kinds/index.ts";
import { namespaces, secrets } from "../../lib/kube/builtin.ts";
import { base64 } from "../support/namespace.ts";
import { noise } from "../support/states.ts";
import { inParallel, upTo } from "./measure.ts";

export const PER_CLUSTER = 100;
export const terraformMachines = machineKind.resource;
const labels = { [LABEL.clusterName]: "c" };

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
  const owner = await kube.create(owners, { metadata: { ...key, labels }, spec: { infrastructureRef, ...ownerSpec } });
  const ownerReferences = [{ apiVersion: CAPI_API, kind: owners.kind, name: key.name, uid: owner.metadata.uid }];
  await kube.create(adapterOf(kind).resource, { metadata: { ...key, labels, ownerReferences }, spec });
}

export async function createCluster(kube, namespace) {
  const key = { namespace, name: "c" };
  await kube.create(namespaces, { metadata: { name: namespace } });
  const spec = { source: { image: "sandbox.local/example-cluster:v1" }, identityRef: { name: "cloud" } };
  await createOwned(kube, clusters, "TerraformCluster", key, {}, spec);
  await kube.patch(clusters, key, { status: { initialization: { infrastructureProvisioned: true } } }, "status");
}

export function createMachine(kube, key) {
  const ownerSpec = { clusterName: "c", version: "v1.34.0", bootstrap: { dataSecretName: key.name } };
  const spec = { source: { image: "sandbox.local/example-machine:v1" } };
  return createOwned(kube, machines, "TerraformMachine", key, ownerSpec, spec);
}

/** About as large as what kubeadm's provider writes for a worker. */
export function createBootstrap(kube, key) {
  const data = { value: base64(`#cloud-config\nruncmd: [${noise(1000)}]\n`) };
  return kube.create(secrets, { metadata: { ...key, labels }, data });
}

/** Each cluster has a namespace, and each machine its own bootstrap data. */
export async function createFleet(kube, size) {
  await inParallel(upTo(Math.ceil(size / PER_CLUSTER)), 8, (index) => createCluster(kube, `fleet-${index}`));
  await inParallel(upTo(size), 16, async (index) => {
    const key = { namespace: `fleet-${Math.floor(index / PER_CLUSTER)}`, name: `worker-${index}` };
    await createBootstrap(kube, key);
    await createMachine(kube, key);
  });
}
