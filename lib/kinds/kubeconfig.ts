import { printable, truncate } from "../encoding/text.ts";
import type { Secret } from "../kube/builtin.ts";
import { messageOf } from "../kube/errors.ts";
import { type ApiTarget, chooseApiTarget, parseKubeconfig } from "../kube/kubeconfig.ts";

export const MAX_KUBECONFIG_BYTES = 64 * 1024;

/** Anything else could run a program, read a file of ours, or send requests elsewhere. */
const ALLOWED = {
  cluster: [
    "server",
    "certificate-authority-data",
    "tls-server-name",
    "insecure-skip-tls-verify",
    "disable-compression",
  ],
  user: ["token", "client-certificate-data", "client-key-data", "username", "password"],
};

/** Cluster API's name for the Secret. */
export function kubeconfigName(cluster: string): string {
  return `${cluster}-kubeconfig`;
}

/** A kubeconfig that parses, and that must not be used. The message has none of its values. */
export class KubeconfigRefused extends Error {}

function plainFields(entry: object, allowed: string[]): Record<string, string | boolean> {
  const fields = Object.entries(entry).filter(([key, value]) => value !== null && value !== "" && key !== "extensions");
  const [refused] =
    fields.find(([key, value]) => !allowed.includes(key) || !["string", "boolean"].includes(typeof value)) ?? [];
  if (refused !== undefined)
    throw new KubeconfigRefused(
      `it uses ${truncate(refused, 64)}; only inline certificates, tokens and passwords are allowed`,
    );
  return Object.fromEntries(fields);
}

/** The target of a kubeconfig that is untrusted. */
export function inlineTarget(content: Buffer): ApiTarget {
  if (content.length > MAX_KUBECONFIG_BYTES)
    throw new KubeconfigRefused(`it is above the limit of ${MAX_KUBECONFIG_BYTES} bytes`);
  const config = parseKubeconfig(content);
  for (const { cluster } of config.clusters ?? []) plainFields(cluster, ALLOWED.cluster);
  for (const { user } of config.users ?? []) plainFields(user ?? {}, ALLOWED.user);
  const { cluster, user, namespace } = chooseApiTarget([config], "it");
  const url = URL.parse(cluster.server);
  if (url?.protocol !== "https:" || url.search || url.hash || url.username)
    throw new KubeconfigRefused("its server is not a plain https:// address");
  return {
    cluster: { ...plainFields(cluster, ALLOWED.cluster), server: cluster.server },
    user: plainFields(user, ALLOWED.user),
    namespace,
  };
}

/** The target in a workload cluster's kubeconfig Secret. */
export function workloadTarget({ metadata, data }: Secret): ApiTarget {
  try {
    if (!data?.value) throw new Error("it has no key value");
    return inlineTarget(Buffer.from(data.value, "base64"));
  } catch (cause) {
    throw new Error(
      `the kubeconfig in the Secret ${metadata.name} is refused: ${truncate(printable(messageOf(cause)), 300)}`,
      { cause },
    );
  }
}

/** A kubeconfig that has only this target. */
export function kubeconfigText({ cluster, user, namespace, context: name = "target" }: ApiTarget): string {
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    "current-context": name,
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    clusters: [{ name, cluster }],
    users: [{ name, user }],
  });
}
