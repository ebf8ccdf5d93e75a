import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../../../lib/encoding/json.ts";
import { kubeconfigText } from "../../../../lib/kinds/kubeconfig.ts";
import { Kube } from "../../../../lib/kube/client.ts";
import { applyAll } from "../../../../lib/kube/manifests.ts";
import { freePorts, startDetached, stopProcess } from "../../../../lib/sandbox/processes.ts";
import { selfSigned } from "../../../support/certificates.ts";
import { scratch, testEnv } from "../../../support/programs.ts";
import { until } from "../../../support/until.ts";
import { nodes } from "../../lab/kinds.ts";

/** Tells an API server who has a token, as EKS's authenticator does. A token is its expiry and a signature of that. */
function authenticator(key, adminToken) {
  async function fetch(request) {
    const { apiVersion, kind, spec } = await request.json();
    const [expiry, signature] = spec.token.split("_");
    const signed = signature === sha256(`${key}${expiry}`) && Date.parse(expiry) > Date.now();
    const user = { username: "admin", groups: ["system:masters"] };
    const status = signed || spec.token === adminToken ? { authenticated: true, user } : { authenticated: false };
    return Response.json({ apiVersion, kind, status });
  }
  return Bun.serve({ hostname: "127.0.0.1", port: 0, fetch });
}

/** A real etcd and API server. Its Nodes are only objects, with no kubelet behind them. */
export class ManagedServer {
  key = crypto.randomUUID();

  async start() {
    const [cwd, token, tls] = [scratch("managed"), crypto.randomUUID(), await selfSigned("managed")];
    const [port, client, peer] = freePorts(3);
    this.webhook = authenticator(this.key, token);
    const webhook = kubeconfigText({ cluster: { server: this.webhook.url.href }, user: {} });
    for (const [name, content] of Object.entries({ ...tls, webhook })) writeFileSync(join(cwd, name), content);
    const etcd = `http://127.0.0.1:${client}`;
    const commands = {
      etcd: [
        `--listen-client-urls=${etcd}`,
        `--advertise-client-urls=${etcd}`,
        `--listen-peer-urls=http://127.0.0.1:${peer}`,
        "--unsafe-no-fsync",
      ],
      "kube-apiserver": [
        `--etcd-servers=${etcd}`,
        "--bind-address=127.0.0.1",
        `--secure-port=${port}`,
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.96.0.0/24",
        "--tls-cert-file=cert",
        "--tls-private-key-file=key",
        "--authentication-token-webhook-config-file=webhook",
        "--authentication-token-webhook-cache-ttl=0",
        "--authorization-mode=RBAC",
        "--anonymous-auth=false",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-account-key-file=cert",
        "--service-account-signing-key-file=key",
      ],
    };
    const env = await testEnv();
    this.processes = Object.entries(commands).map(([name, flags]) =>
      startDetached([name, ...flags], join(cwd, `${name}.log`), { cwd, env }),
    );
    const cluster = { server: `https://127.0.0.1:${port}`, "certificate-authority-data": btoa(tls.cert) };
    const kube = new Kube({ cluster, user: { token } }, { userAgent: "test", direct: true });
    await until(
      "the managed API server",
      () => kube.text({ method: "GET", path: "/readyz" }).catch(() => undefined),
      async () => readFileSync(join(cwd, "kube-apiserver.log"), "utf8").slice(-3000),
    );
    this.kube = kube;
    return { port, ca: btoa(tls.cert), key: this.key };
  }

  async setNodes(group) {
    if (Bun.deepEquals(group, this.group)) return;
    for (const providerID of group.ids) {
      const metadata = { name: new URL(providerID).host };
      await applyAll(this.kube, [{ apiVersion: "v1", kind: "Node", metadata, spec: { providerID } }]);
      const status = { conditions: [{ type: "Ready", status: "True" }], nodeInfo: { kubeletVersion: group.version } };
      await this.kube.patch(nodes, metadata, { status }, "status");
    }
    this.group = group;
  }

  async stop() {
    for (const started of this.processes) await stopProcess(started, 0);
    await this.webhook.stop(true);
  }
}
