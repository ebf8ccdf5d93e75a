import { cpSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { applyAll, parseManifests } from "../../../lib/kube/manifests.ts";
import { requestToken } from "../../../lib/kube/token-request.ts";
import { freePorts, startDetached } from "../../../lib/sandbox/processes.ts";
import { selfSigned } from "../../support/certificates.ts";
import { mustRun, scratch } from "../../support/programs.ts";
import { until } from "../../support/until.ts";
import { clusterctl } from "./clusterctl.ts";
import { CAPI_VERSION, goPrograms } from "./go.ts";

const TOPOLOGY = "--feature-gates=ClusterTopology=true";
const PROVIDERS = [
  { program: "core", source: "core", name: "cluster-api", type: "Core", prefix: "capi", flags: [TOPOLOGY] },
  {
    program: "bootstrap",
    source: "bootstrap/kubeadm",
    name: "kubeadm",
    type: "Bootstrap",
    prefix: "capi-kubeadm-bootstrap",
    // So that a pool's token changes only when a test asks for it.
    flags: ["--bootstrap-token-ttl=2h"],
  },
  {
    program: "controlplane",
    source: "controlplane/kubeadm",
    name: "kubeadm",
    type: "ControlPlane",
    prefix: "capi-kubeadm-control-plane",
    flags: [TOPOLOGY],
  },
];
const FOLDERS = { Core: "cluster-api", Bootstrap: "bootstrap-kubeadm", ControlPlane: "control-plane-kubeadm" };

/** Just enough for `clusterctl init` to find cert-manager installed. */
function certManagerCrds() {
  const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
  return ["Issuer", "Certificate"].map((kind) => ({
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: { name: `${kind.toLowerCase()}s.cert-manager.io` },
    spec: {
      group: "cert-manager.io",
      scope: "Namespaced",
      names: { kind, plural: `${kind.toLowerCase()}s` },
      versions: [{ name: "v1", served: true, storage: true, schema }],
    },
  }));
}

/** Writes a provider's release for a manager that runs as a process: no Deployment, and webhooks on loopback. */
async function writeRelease({ source, name, type, port }, certificate) {
  const upstream = join(await goPrograms(), "capi");
  const objects = parseManifests(await mustRun(["kubectl", "kustomize", join(upstream, source, "config/default")]));
  for (const holder of objects.flatMap(({ webhooks, spec }) => webhooks ?? spec?.conversion?.webhook ?? []))
    holder.clientConfig = {
      url: `https://127.0.0.1:${port}${holder.clientConfig.service.path}`,
      caBundle: btoa(certificate),
    };
  const folder = join(scratch("repository"), FOLDERS[type], CAPI_VERSION);
  mkdirSync(folder, { recursive: true });
  cpSync(join(upstream, "metadata.yaml"), join(folder, "metadata.yaml"));
  const url = join(folder, "components.yaml");
  writeFileSync(
    url,
    objects
      .filter(({ kind }) => kind !== "Deployment")
      .map((object) => JSON.stringify(object))
      .join("\n---\n"),
  );
  return { name, type: `${type}Provider`, url };
}

async function startManager({ home, kube }, { program, prefix, flags, port, health }, tls) {
  const cwd = scratch(program);
  const config = JSON.parse(readFileSync(home.kubeconfig(), "utf8"));
  const account = { namespace: `${prefix}-system`, name: `${prefix}-manager` };
  config.users[0].user.token = await requestToken(kube, account, { expirationSeconds: 86_400 });
  for (const [name, content] of Object.entries({
    "tls.crt": tls.cert,
    "tls.key": tls.key,
    config: JSON.stringify(config),
  }))
    writeFileSync(join(cwd, name), content, { mode: 0o600 });
  const command = [
    join(await goPrograms(), "bin", program),
    "--kubeconfig=config",
    `--webhook-cert-dir=${cwd}`,
    `--webhook-port=${port}`,
    `--health-addr=127.0.0.1:${health}`,
    "--diagnostics-address=0",
    ...flags,
  ];
  // It ends with the lab, at the latest.
  const started = startDetached(command, home.path("logs", `${prefix}.log`), { cwd, env: { GOGC: "400" } });
  await until(
    `the manager ${prefix}`,
    async () => (await fetch(`http://127.0.0.1:${health}/readyz`).catch(() => undefined))?.ok,
    async () => capiLog({ home }).slice(-3000),
  );
  return started;
}

export const capiLog = ({ home }) =>
  PROVIDERS.map(({ prefix }) =>
    readFileSync(home.path("logs", `${prefix}.log`), { encoding: "utf8", flag: "a+" }),
  ).join("");

/** Runs `clusterctl init` with those further flags, and starts Cluster API's managers under their own accounts. Returns those. */
export async function installClusterApi(cluster, ...flags) {
  const tls = await selfSigned("webhooks");
  const ports = freePorts(2 * PROVIDERS.length);
  const providers = PROVIDERS.map((provider) => ({ ...provider, port: ports.pop(), health: ports.pop() }));
  await applyAll(cluster.kube, certManagerCrds());
  const releases = await Promise.all(providers.map((provider) => writeRelease(provider, tls.cert)));
  const versions = ["--core=cluster-api", "--bootstrap=kubeadm", "--control-plane=kubeadm"].map(
    (flag) => `${flag}:${CAPI_VERSION}`,
  );
  await clusterctl(["init", `--kubeconfig=${cluster.home.kubeconfig()}`, ...versions, ...flags], {
    providers: releases,
  });
  return Promise.all(providers.map((provider) => startManager(cluster, provider, tls)));
}
