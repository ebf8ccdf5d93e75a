import { generateKeyPairSync } from "node:crypto";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { configMaps } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import type { Component } from "./directory.ts";
import type { Launcher } from "./launcher.ts";
import type { Programs } from "./programs.ts";

/** The names matter: an admission policy lets only ServiceAccounts and the control plane delete an owned machine. */
const USERS: [Component | undefined, string][] = [
  [undefined, "admin"],
  ["kube-controller-manager", "system:kube-controller-manager"],
  ["node", "system:node:sandbox"],
  ["capi", "system:serviceaccount:capi-system:capi-manager"],
];

export function writeKubeconfig({ sandbox, info }: Launcher, component: Component | undefined, token: string): void {
  const cluster = { server: info.server, "certificate-authority-data": readFileSync(sandbox.caFile, "base64") };
  const name = "captf-sandbox";
  const config = {
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name } }],
    clusters: [{ name, cluster }],
    users: [{ name, user: { token } }],
  };
  writeFileSync(sandbox.kubeconfig(component), `${JSON.stringify(config, null, 2)}\n`, { mode: 0o600 });
}

/** Starts etcd and the API server, and writes the kubeconfigs. */
export async function startApiServer(
  launcher: Launcher,
  programs: Programs,
  [clientPort, peerPort]: number[],
  apiServerFlags: string[] = [],
): Promise<void> {
  const { sandbox, info } = launcher;
  const etcdUrl = `http://127.0.0.1:${clientPort}`;
  const signingKey = sandbox.path("pki", "service-accounts.key");
  if (!existsSync(signingKey)) {
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "prime256v1" });
    writeFileSync(signingKey, privateKey.export({ type: "sec1", format: "pem" }), { mode: 0o600 });
  }
  const users = USERS.map(([component, name]) => ({ component, name, token: crypto.randomUUID() }));
  const tokens = users.map(({ name, token }) => `${token},${name},${name},system:masters\n`);
  writeFileSync(sandbox.path("pki", "tokens.csv"), tokens.join(""), { mode: 0o600 });
  // The API server makes itself a certificate, which is good for a year.
  for (const file of [sandbox.caFile, sandbox.path("pki", "apiserver.key")]) rmSync(file, { force: true });

  launcher.start("etcd", [
    programs.etcd,
    `--data-dir=${sandbox.path("etcd")}`,
    `--listen-client-urls=${etcdUrl}`,
    `--advertise-client-urls=${etcdUrl}`,
    `--listen-peer-urls=http://127.0.0.1:${peerPort}`,
    "--unsafe-no-fsync",
  ]);
  launcher.start("kube-apiserver", [
    programs.apiServer,
    `--etcd-servers=${etcdUrl}`,
    "--bind-address=127.0.0.1",
    `--secure-port=${new URL(info.server).port}`,
    // A loopback address is not a legal endpoint, so nothing may try to publish it.
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    "--service-cluster-ip-range=10.96.0.0/24",
    `--cert-dir=${sandbox.path("pki")}`,
    `--token-auth-file=${sandbox.path("pki", "tokens.csv")}`,
    "--authorization-mode=RBAC",
    "--allow-privileged=true",
    "--service-account-issuer=https://kubernetes.default.svc",
    `--service-account-key-file=${signingKey}`,
    `--service-account-signing-key-file=${signingKey}`,
    "--shutdown-watch-termination-grace-period=1s",
    ...apiServerFlags,
  ]);
  await launcher.until("the API server's certificate", async () => existsSync(sandbox.path("pki", "apiserver.key")));
  for (const { component, token } of users) writeKubeconfig(launcher, component, token);
  const kube = sandbox.kube();
  await launcher.until("the API server", () => kube.text({ method: "GET", path: "/readyz" }));
}

/** Started once the CRDs exist: the garbage collector looks for new kinds only every 30 seconds. */
export function startControllers(launcher: Launcher, programs: Programs): void {
  const { sandbox } = launcher;
  launcher.start("kube-controller-manager", [
    programs.controllerManager,
    `--kubeconfig=${sandbox.kubeconfig("kube-controller-manager")}`,
    "--leader-elect=false",
    "--secure-port=0",
    `--root-ca-file=${sandbox.caFile}`,
    `--flex-volume-plugin-dir=${sandbox.path("flex")}`,
    "--kube-api-qps=200",
    "--kube-api-burst=400",
    "--controllers=job,garbagecollector,serviceaccount,root-ca-cert-publisher,namespace,resourcequota,ttl-after-finished,clusterrole-aggregation",
  ]);
}

export async function controllersRun({ sandbox }: Launcher, kube: Kube): Promise<boolean> {
  const published = await kube.get(configMaps, { namespace: "default", name: "kube-root-ca.crt" });
  return published?.data?.["ca.crt"] === readFileSync(sandbox.caFile, "utf8");
}
