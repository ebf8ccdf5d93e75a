import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { namespaces, RBAC_API, serviceAccounts } from "../../../lib/kube/builtin.ts";
import { applyAll, parseManifests } from "../../../lib/kube/manifests.ts";
import { resource } from "../../../lib/kube/resource.ts";
import { requestToken } from "../../../lib/kube/token-request.ts";
import { writeKubeconfig } from "../../../lib/sandbox/control-plane.ts";
import { mustRun, scratch } from "../../support/programs.ts";
import { createBootstrap } from "../fleet.ts";
import { inParallel } from "../measure.ts";
import { startRunnerNode } from "./runner-node.ts";
import { CHECK_INTERVAL, FLEET_NAMESPACE, fleetKeys, startAuditedSite } from "./site.ts";

/** What the folder that `--peer` names must have. */
const FILES = {
  controller: "tofu-controller",
  runner: "tf-runner",
  crd: "config/crd/bases/infra.contrib.fluxcd.io_terraforms.yaml",
  runnerRole: "config/rbac/runner_role.yaml",
};
const SOURCE_GROUP = "source.toolkit.fluxcd.io";
const ACCOUNT = { namespace: "flux-system", name: "tf-controller" };
const terraforms = resource("infra.contrib.fluxcd.io/v1alpha2", "Terraform");
const [gitRepositories, ...otherSources] = ["GitRepository", "OCIRepository", "Bucket"].map((kind) =>
  resource(`${SOURCE_GROUP}/v1`, kind),
);

export function peerFiles(folder) {
  const missing = Object.values(FILES).find((file) => !existsSync(join(folder, file)));
  if (missing) throw new Error(`--peer ${folder} has no ${missing}`);
  return Object.fromEntries(Object.entries(FILES).map(([name, file]) => [name, join(folder, file)]));
}

/** tofu-controller watches every kind of source, and only reads them. */
function sourceCrd({ kind, plural }) {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  const versions = [{ name: "v1", served: true, storage: true, schema }];
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${plural}.${SOURCE_GROUP}` },
    spec: { group: SOURCE_GROUP, names: { kind, plural }, scope: "Namespaced", versions },
  };
}

/** As in its own installation, the controller is a cluster-admin. */
async function createAccounts({ kube, sandbox: { home } }, runnerRoleFile) {
  const [runnerRole] = parseManifests(readFileSync(runnerRoleFile));
  await applyAll(kube, [runnerRole]);
  const runner = { namespace: FLEET_NAMESPACE, name: "tf-runner" };
  for (const [role, account] of Object.entries({ "cluster-admin": ACCOUNT, [runnerRole.metadata.name]: runner })) {
    await kube.create(namespaces, { metadata: { name: account.namespace } });
    await kube.create(serviceAccounts, { metadata: account });
    await kube.create(resource(RBAC_API, "ClusterRoleBinding"), {
      metadata: { name: account.name },
      roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: role },
      subjects: [{ kind: "ServiceAccount", ...account }],
    });
  }
  const token = await requestToken(kube, ACCOUNT, { expirationSeconds: 24 * 3600 });
  writeKubeconfig({ sandbox: home, info: home.read() }, "manager", token);
}

/** Does what source-controller would: serves the module as an archive, and names it in a source's status. */
async function serveModule({ kube, sandbox }) {
  const file = join(scratch("artifact"), "module.tar.gz");
  await mustRun(["tar", "-czf", file, "-C", join(sandbox.modules, "example-machine"), "."]);
  const archive = readFileSync(file);
  const server = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(archive) });
  const digest = `sha256:${Bun.SHA256.hash(archive, "hex")}`;
  const artifact = { url: `${server.url}module.tar.gz`, path: "module.tar.gz", revision: `main@${digest}`, digest };
  const metadata = { namespace: FLEET_NAMESPACE, name: "module" };
  await kube.create(gitRepositories, { metadata, status: { artifact } });
  return server;
}

/** With the inputs that CAPTF gives a machine. */
function terraformOf({ namespace, name }, clusterHome) {
  const inputs = {
    captf_contract: "v1alpha1",
    captf_cluster: { namespace, name: "c" },
    captf_object: { kind: "TerraformMachine", namespace, name },
    captf_tags: {
      "captf.io/cluster": "c",
      "captf.io/namespace": namespace,
      "captf.io/kind": "TerraformMachine",
      "captf.io/name": name,
      "captf.io/managed-by": "captf",
      "captf.io/template": "none",
    },
    captf_cluster_outputs: { home: clusterHome, cidr: "10.0.0.0/16" },
    bootstrap_format: "cloud-config",
    kubernetes_version: "v1.34.0",
    machine_name: name,
    failure_domain: "zone-a",
    control_plane: false,
  };
  const spec = {
    sourceRef: { kind: gitRepositories.kind, name: "module" },
    interval: CHECK_INTERVAL,
    approvePlan: "auto",
    vars: Object.entries(inputs).map(([name, value]) => ({ name, value })),
    varsFrom: [{ kind: "Secret", name, varsKeys: ["value:bootstrap_data"] }],
  };
  return { metadata: { namespace, name }, spec };
}

/** Terraform objects, and a node to run their runner pods. */
export async function peerSite({ objects, concurrency, files }) {
  const crds = [...parseManifests(readFileSync(files.crd)), ...[gitRepositories, ...otherSources].map(sourceCrd)];
  const base = await startAuditedSite(crds, ["--no-node"]);
  const { sandbox, kube, clusterHome } = base;
  // CAPTF's admission policies would make the peer's writes of Secrets dearer.
  const bindings = resource("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicyBinding");
  for (const { metadata } of (await kube.list(bindings, {})).items) await kube.delete(bindings, metadata);
  await createAccounts(base, files.runnerRole);
  const [server, over] = [await serveModule(base), new AbortController()];
  await startRunnerNode(sandbox.home, files.runner, 2 * concurrency, over.signal);
  await inParallel(fleetKeys(objects), 8, async (key) => {
    await createBootstrap(kube, key);
    await kube.create(terraforms, terraformOf(key, clusterHome));
  });
  return {
    ...base,
    name: "tofu-controller",
    resource: terraforms,
    user: `system:serviceaccount:${ACCOUNT.namespace}:${ACCOUNT.name}`,
    env: { KUBECONFIG: sandbox.home.kubeconfig("manager"), RUNTIME_NAMESPACE: ACCOUNT.namespace },
    command: ({ health, metrics }) => [
      files.controller,
      `--health-addr=${health}`,
      `--metrics-addr=${metrics}`,
      `--concurrent=${concurrency}`,
    ],
    /** Known once it has started. */
    version: () => /"Starting manager".*"version":"([^"]+)"/.exec(sandbox.managerLog())?.[1] ?? "of no known version",
    async [Symbol.asyncDispose]() {
      over.abort();
      await server.stop(true);
      await sandbox[Symbol.asyncDispose]();
    },
  };
}
