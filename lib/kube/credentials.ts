import { readFileSync } from "node:fs";
import type { RequestOptions } from "node:https";
import type { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { type ExecCredential, runPlugin } from "./exec-plugin.ts";
import type { ApiTarget } from "./kubeconfig.ts";

export interface AuthOptions {
  headers: Record<string, string>;
  /** Headers with several values, each of which needs a line of its own. */
  repeated: Record<string, string[]>;
  tls: Bun.TLSOptions;
  /** What the exec plugin gave. */
  issued?: ExecCredential;
}

/** client-node sends only `as`. */
function impersonation(user: ApiTarget["user"]): [name: string, values: string[]][] {
  const extras = Object.entries(user["as-user-extra"] ?? {}).map(([key, values]): [string, string[]] => [
    `Impersonate-Extra-${encodeURIComponent(key).replace(/[()]/g, (char) => `%${char.charCodeAt(0).toString(16)}`)}`,
    values,
  ]);
  const uid = user["as-uid"];
  return [["Impersonate-Uid", uid ? [uid] : []], ["Impersonate-Group", user["as-groups"] ?? []], ...extras];
}

async function kubeConfigOf({ cluster, user }: ApiTarget): Promise<KubeConfig> {
  const { KubeConfig } = await import("@kubernetes/client-node/dist/config.js");
  const { newClusters, newUsers } = await import("@kubernetes/client-node/dist/config_types.js");
  const config = new KubeConfig();
  // client-node refuses plain HTTP, as `kubectl proxy` serves it, unless verification is off.
  const plain = cluster.server.startsWith("http:") && { "insecure-skip-tls-verify": true };
  config.loadFromOptions({
    currentContext: "it",
    contexts: [{ name: "it", cluster: "it", user: "it" }],
    clusters: newClusters([{ name: "it", cluster: { ...cluster, ...plain, "proxy-url": undefined } }]),
    // It would hide a plugin's prompts.
    users: newUsers([{ name: "it", user: { ...user, exec: undefined } }]),
  });
  return config;
}

/** client-node's own HTTP stack cannot do TLS under Bun, so it only supplies what `fetch` needs. */
export class KubeCredentials {
  private config?: KubeConfig;
  private pending?: Promise<AuthOptions>;
  private issued?: ExecCredential;

  /** The signal ends a plugin that is still running. */
  constructor(
    private readonly target: ApiTarget,
    private readonly signal?: AbortSignal,
  ) {}

  /** Concurrent requests share one result, so that an exec plugin runs once. */
  authOptions(): Promise<AuthOptions> {
    this.pending ??= this.gather().finally(() => {
      this.pending = undefined;
    });
    return this.pending;
  }

  /** Drops what a plugin returned, after the server has refused it. A newer credential from the plugin is kept. */
  forget({ issued }: AuthOptions): void {
    if (issued === this.issued) this.issued = undefined;
  }

  private async fromPlugin(): Promise<ExecCredential | undefined> {
    const { cluster, user } = this.target;
    if (user.exec && (!this.issued || Date.parse(this.issued.expirationTimestamp ?? "") <= Date.now()))
      this.issued = await runPlugin(cluster, user.exec, this.signal);
    return this.issued;
  }

  private async httpsOptions(): Promise<RequestOptions> {
    // Loading client-node would be a third of a runner's start-up.
    if (this.target.podCaFile) return { ca: readFileSync(this.target.podCaFile) };
    const options: RequestOptions = {};
    this.config ??= await kubeConfigOf(this.target);
    await this.config.applyToHTTPSOptions(options);
    return options;
  }

  private async gather(): Promise<AuthOptions> {
    const options = await this.httpsOptions();
    const headers = { ...(options.headers as Record<string, string>) };
    if (options.auth) headers.Authorization ??= `Basic ${Buffer.from(options.auth).toString("base64")}`;
    // client-node ignores tokenFile. Reading it each time follows the kubelet's rotation.
    const { tokenFile } = this.target.user;
    if (tokenFile) headers.Authorization = `Bearer ${readFileSync(tokenFile, "utf8").trim()}`;
    // As for kubectl, a credential that is written out wins over a plugin.
    const issued = headers.Authorization || options.cert ? undefined : await this.fromPlugin();
    if (issued?.token) headers.Authorization = `Bearer ${issued.token}`;
    const repeated: AuthOptions["repeated"] = {};
    for (const [name, values] of impersonation(this.target.user)) {
      if (values.length > 1) repeated[name] = values;
      else if (values[0]) headers[name] = values[0];
    }
    const { ca, servername, rejectUnauthorized = true } = options;
    const [cert, key] = [issued?.clientCertificateData || options.cert, issued?.clientKeyData || options.key];
    // Go trusts every certificate that it is given, an intermediate one too.
    const tls = { ca, cert, key, serverName: servername, rejectUnauthorized, allowPartialTrustChain: true };
    return { headers, repeated, tls: tls as Bun.TLSOptions, issued };
  }
}
