import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { withErrorPrefix } from "./errors.ts";
import { isLoopback } from "./loopback.ts";
import { parseYaml } from "./manifests.ts";

const cluster = z.looseObject({
  server: z.string().optional(),
  "certificate-authority": z.string().optional(),
  "proxy-url": z.string().optional(),
  extensions: z.array(z.looseObject({ name: z.string().optional() })).nullish(),
});

const user = z.looseObject({
  tokenFile: z.string().optional(),
  "client-certificate": z.string().optional(),
  "client-key": z.string().optional(),
  "as-uid": z.string().nullish(),
  "as-groups": z.array(z.string()).nullish(),
  "as-user-extra": z.record(z.string(), z.array(z.string())).nullish(),
  exec: z
    .looseObject({
      apiVersion: z.string().optional(),
      command: z.string(),
      args: z.array(z.string()).nullish(),
      interactiveMode: z.string().nullish(),
      installHint: z.string().nullish(),
      env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
      provideClusterInfo: z.boolean().optional(),
    })
    .nullish(),
});

const context = z.object({
  cluster: z.string().optional(),
  user: z.string().optional(),
  namespace: z.string().nullish(),
});

const file = z.object({
  "current-context": z.string().nullish(),
  clusters: z.array(z.object({ name: z.string(), cluster })).nullish(),
  users: z.array(z.object({ name: z.string(), user: user.nullish() })).nullish(),
  contexts: z.array(z.object({ name: z.string(), context })).nullish(),
});

/** One server and one user, in the kubeconfig's own vocabulary, with absolute paths. */
export interface ApiTarget {
  cluster: z.infer<typeof cluster> & { server: string };
  user: z.infer<typeof user>;
  /** Where a command works unless it is told otherwise. */
  namespace?: string;
  /** The name of the context that it came from. */
  context?: string;
  /** Set for a pod's own account, which has only this and a token file. */
  podCaFile?: string;
}

const SERVICE_ACCOUNT_DIR = "/var/run/secrets/kubernetes.io/serviceaccount";

export function parseKubeconfig(content: Buffer): z.infer<typeof file> {
  const parsed = file.safeParse(parseYaml(content)[0] ?? {});
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  throw new Error(`${issue?.path.join(".") || "the document"}: ${issue?.message}`);
}

function readFile(path: string): z.infer<typeof file> {
  const config = withErrorPrefix(`cannot read the kubeconfig ${path}`, () => parseKubeconfig(readFileSync(path)));
  const absolute = (relative?: string): string | undefined => relative && resolve(dirname(path), relative);
  for (const { cluster } of config.clusters ?? []) {
    cluster["certificate-authority"] = absolute(cluster["certificate-authority"]);
  }
  for (const { user } of config.users ?? []) {
    if (!user) continue;
    for (const key of ["tokenFile", "client-certificate", "client-key"] as const) user[key] = absolute(user[key]);
    if (user.exec?.command.includes("/")) user.exec.command = resolve(dirname(path), user.exec.command);
  }
  return config;
}

/** Merges as kubectl does: the first file to define something wins. */
export function chooseApiTarget(files: z.infer<typeof file>[], where: string, context?: string): ApiTarget {
  const current = context || files.map((config) => config["current-context"]).find(Boolean);
  if (!current) throw new Error(`${where} has no current-context; choose one with kubectl config use-context`);
  const chosen = files.flatMap((config) => config.contexts ?? []).find(({ name }) => name === current)?.context;
  if (!chosen) throw new Error(`${where} has no context named ${current}`);
  const found = files.flatMap((config) => config.clusters ?? []).find(({ name }) => name === chosen.cluster)?.cluster;
  if (!found?.server) throw new Error(`${where} has no server for the cluster ${chosen.cluster}`);
  const account = files.flatMap((config) => config.users ?? []).find(({ name }) => name === chosen.user);
  if (chosen.user && !account) throw new Error(`${where} has no user named ${chosen.user}`);
  const server = found.server.includes("://") ? found.server : `https://${found.server}`;
  return {
    cluster: { ...found, server },
    user: account?.user ?? {},
    namespace: chosen.namespace || undefined,
    context: current,
  };
}

/** False for no proxy, and undefined for that of the environment, which kubectl never uses for loopback. */
export function proxyOf({ cluster }: ApiTarget): string | false | undefined {
  const url = URL.parse(cluster.server);
  return cluster["proxy-url"] || (url && isLoopback(url) ? false : undefined);
}

export function inCluster(directory: string, env: NodeJS.ProcessEnv): ApiTarget {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = "443" } = env;
  if (!host) throw new Error("KUBERNETES_SERVICE_HOST is not set, so this is not a pod");
  return {
    cluster: {
      server: `https://${host.includes(":") ? `[${host}]` : host}:${port}`,
    },
    podCaFile: join(directory, "ca.crt"),
    user: { tokenFile: join(directory, "token") },
  };
}

/** The namespace of the pod that this process runs in, if it does. */
export function podNamespace(env: NodeJS.ProcessEnv): string | undefined {
  const file = join(SERVICE_ACCOUNT_DIR, "namespace");
  return env.POD_NAMESPACE || (existsSync(file) ? readFileSync(file, "utf8").trim() : undefined);
}

function filesOf(path: string | undefined, env: NodeJS.ProcessEnv): string[] {
  if (path) return [path];
  if (!env.KUBECONFIG) return [join(env.HOME ?? homedir(), ".kube", "config")].filter((entry) => existsSync(entry));
  const listed = env.KUBECONFIG.split(delimiter).filter((entry) => existsSync(entry));
  if (listed.length === 0) throw new Error(`no file in KUBECONFIG exists: ${env.KUBECONFIG}`);
  return listed;
}

export function contextNames(path: string | undefined, env: NodeJS.ProcessEnv): string[] {
  return filesOf(path, env).flatMap((entry) => readFile(entry).contexts?.map(({ name }) => name) ?? []);
}

/** Takes the first of: the given file, $KUBECONFIG, ~/.kube/config, the pod's own account. */
export function findApiTarget(path: string | undefined, env: NodeJS.ProcessEnv, context?: string): ApiTarget {
  const files = filesOf(path, env);
  if (files.length > 0) return chooseApiTarget(files.map(readFile), `the kubeconfig ${files.join(delimiter)}`, context);
  if (context)
    throw new Error(`there is no kubeconfig with the context ${context}; pass --kubeconfig or set KUBECONFIG`);
  if (env.KUBERNETES_SERVICE_HOST) return { ...inCluster(SERVICE_ACCOUNT_DIR, env), namespace: podNamespace(env) };
  throw new Error("no cluster to reach: pass --kubeconfig, set KUBECONFIG, or run in a pod");
}

/** For a controller, which in a pod acts as that pod even if its home has a kubeconfig. */
export function findControllerTarget(path: string | undefined, env: NodeJS.ProcessEnv): ApiTarget {
  return !path && !env.KUBECONFIG && env.KUBERNETES_SERVICE_HOST
    ? inCluster(SERVICE_ACCOUNT_DIR, env)
    : findApiTarget(path, env);
}
