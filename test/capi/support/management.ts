import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { toYaml } from "../../../lib/api/manifests.ts";
import { admissionPolicies } from "../../../lib/api/policies.ts";
import { applyAll, resourceOf } from "../../../lib/kube/manifests.ts";
import { requestToken } from "../../../lib/sandbox/control-plane.ts";
import { freePorts, startDetached, stop } from "../../../lib/sandbox/processes.ts";
import { selfSigned } from "../../support/certificates.ts";
import { scratch } from "../../support/programs.ts";
import { MANAGER_FLAGS, Sandbox } from "../../support/sandbox.ts";
import { until } from "../../support/until.ts";
import { clusterctl } from "./clusterctl.ts";
import { standInForKubeadm } from "./kubeadm.ts";
import { CAPI_MANAGER } from "./requirements.ts";
import { CAPI_ACCOUNT, certManagerCrds, upstreamCrds, upstreamWebhooks } from "./upstream.ts";

const started = new Map<string, Promise<Sandbox>>();
const stoppers = [];

export const capiLog = (sandbox) => readFileSync(sandbox.home.path("logs", "cluster-api.log"), "utf8");

async function startCapi(sandbox) {
  const { home, kube } = sandbox;
  const cwd = scratch("cluster-api");
  const { cert, key } = await selfSigned("webhooks");
  const config = JSON.parse(readFileSync(home.kubeconfig(), "utf8"));
  config.users[0].user.token = await requestToken(kube, CAPI_ACCOUNT, { expirationSeconds: 86_400 });
  for (const [name, content] of Object.entries({ "tls.crt": cert, "tls.key": key, config: JSON.stringify(config) }))
    writeFileSync(join(cwd, name), content, { mode: 0o600 });
  const [webhooks, health] = freePorts(2);
  const flags = [
    "--kubeconfig=config",
    "--feature-gates=ClusterTopology=true",
    `--webhook-cert-dir=${cwd}`,
    `--webhook-port=${webhooks}`,
    `--health-addr=127.0.0.1:${health}`,
    "--diagnostics-address=0",
  ];
  const manager = startDetached([CAPI_MANAGER, ...flags], home.path("logs", "cluster-api.log"), { cwd, env: {} });
  stoppers.push(() => stop(manager, 5000));
  await applyAll(kube, upstreamWebhooks(webhooks, cert));
  await until(
    "Cluster API's manager",
    async () => (await fetch(`http://127.0.0.1:${health}/readyz`).catch(() => undefined))?.ok,
    async () => capiLog(sandbox).slice(-3000),
  );
}

async function start() {
  const crds = scratch("crds");
  writeFileSync(join(crds, "all.yaml"), toYaml([...upstreamCrds(), ...certManagerCrds()]));
  const sandbox = await Sandbox.start(["--no-capi", "--capi-crds", crds], MANAGER_FLAGS);
  // The policies in force are to be those that came through clusterctl.
  for (const policy of admissionPolicies()) await sandbox.kube.delete(resourceOf(policy), policy.metadata);
  const providers = ["--core=cluster-api:v1.14.0", "--bootstrap=-", "--control-plane=-", "--infrastructure=terraform"];
  await clusterctl(["init", "--kubeconfig", sandbox.home.kubeconfig(), ...providers]);
  await startCapi(sandbox);
  return sandbox;
}

/** A sandbox that `clusterctl init` has set up, with Cluster API's manager. The first is every workload cluster too. */
export function management(name: "first" | "second" = "first") {
  if (!started.has(name)) {
    const starting = Promise.all([start(), name === "first" ? undefined : management()]);
    started.set(
      name,
      starting.then(([sandbox, workload = sandbox]) => {
        stoppers.push(standInForKubeadm(sandbox.kube, workload));
        return sandbox;
      }),
    );
  }
  return started.get(name);
}

export async function stopManagement() {
  await Promise.all(stoppers.splice(0).map((stopper) => stopper()));
}
