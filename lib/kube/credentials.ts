import { readFileSync } from "node:fs";
import type { RequestOptions } from "node:https";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import type { Target } from "./kubeconfig.ts";

export interface Proof {
  headers: Record<string, string>;
  tls: Bun.TLSOptions;
}

/** client-node leaves out KUBERNETES_EXEC_INFO, without which many plugins answer in the wrong version. */
function withExecInfo({ cluster, user }: Target): Target["user"] {
  if (!user.exec) return user;
  const authority = cluster["certificate-authority"];
  const about = {
    server: cluster.server,
    "tls-server-name": cluster["tls-server-name"],
    "insecure-skip-tls-verify": cluster["insecure-skip-tls-verify"],
    "certificate-authority-data": authority ? readFileSync(authority, "base64") : cluster["certificate-authority-data"],
  };
  const spec = { interactive: false, ...(user.exec.provideClusterInfo && { cluster: about }) };
  const value = JSON.stringify({ apiVersion: user.exec.apiVersion, kind: "ExecCredential", spec });
  return { ...user, exec: { ...user.exec, env: [...(user.exec.env ?? []), { name: "KUBERNETES_EXEC_INFO", value }] } };
}

/** client-node's own HTTP stack cannot do TLS under Bun, so it only supplies what `fetch` needs. */
export class Credentials {
  private config: KubeConfig;
  private pending?: Promise<Proof>;

  constructor(private readonly target: Target) {
    this.config = this.load();
  }

  /** Concurrent requests share one answer, so that an exec plugin runs once. */
  proof(): Promise<Proof> {
    this.pending ??= this.gather().finally(() => {
      this.pending = undefined;
    });
    return this.pending;
  }

  /** Drops what a plugin returned, after the server has refused it. */
  forget(): void {
    this.config = this.load();
    this.pending = undefined;
  }

  private load(): KubeConfig {
    const { cluster } = this.target;
    // client-node refuses plain HTTP, as `kubectl proxy` serves it, unless verification is off.
    const plain = cluster.server.startsWith("http:") && { "insecure-skip-tls-verify": true };
    const config = new KubeConfig();
    config.loadFromString(
      JSON.stringify({
        "current-context": "it",
        contexts: [{ name: "it", context: { cluster: "it", user: "it" } }],
        clusters: [{ name: "it", cluster: { ...cluster, ...plain, "proxy-url": undefined } }],
        users: [{ name: "it", user: withExecInfo(this.target) }],
      }),
    );
    return config;
  }

  private async gather(): Promise<Proof> {
    const options: RequestOptions = {};
    await this.config.applyToHTTPSOptions(options);
    const headers = { ...(options.headers as Record<string, string>) };
    if (options.auth) headers.Authorization ??= `Basic ${Buffer.from(options.auth).toString("base64")}`;
    // client-node ignores tokenFile. Reading it each time follows the kubelet's rotation.
    const { tokenFile } = this.target.user;
    if (tokenFile) headers.Authorization = `Bearer ${readFileSync(tokenFile, "utf8").trim()}`;
    const { ca, cert, key, servername, rejectUnauthorized = true } = options;
    return { headers, tls: { ca, cert, key, serverName: servername, rejectUnauthorized } as Bun.TLSOptions };
  }
}
