import { cpSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { ROOT_POINTER } from "../../api/layout.ts";
import { type Container, configMaps, type Pod, secrets } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { messageOf } from "../../kube/errors.ts";
import { requestToken } from "../../kube/token-request.ts";
import { POD_PATHS } from "../../workspace/resources/pod-paths.ts";
import type { SandboxDirectory, SandboxInfo } from "../directory.ts";
import { selfCommand } from "../processes.ts";
import { pullFolder } from "./images.ts";
import { placeFile, podRoot } from "./pod-files.ts";

export interface NodeContext {
  sandbox: SandboxDirectory;
  kube: Kube;
  info: SandboxInfo;
}

/** The container cannot start yet, for a reason that a kubelet would report under this name. */
export class ContainerWaiting extends Error {
  constructor(
    readonly reason: "ErrImagePull" | "CreateContainerConfigError" | "ContainerCreating",
    message: string,
  ) {
    super(message);
  }
}

export interface ContainerProcess {
  command: string[];
  cwd: string;
  env: Record<string, string>;
  imageID: string;
}

type Data = Map<string, Buffer>;

async function dataOf(
  kube: Kube,
  { metadata: { namespace } }: Pod,
  secret?: string,
  configMap?: string,
): Promise<Data | undefined> {
  const found = await kube.get<{ data?: Record<string, string> }>(secret ? secrets : configMaps, {
    namespace,
    name: secret ?? configMap ?? "",
  });
  return (
    found &&
    new Map(
      Object.entries(found.data ?? {}).map(([key, value]) => [key, Buffer.from(value, secret ? "base64" : "utf8")]),
    )
  );
}

export async function renewToken({ sandbox, kube }: NodeContext, pod: Pod): Promise<void> {
  if (pod.spec?.automountServiceAccountToken === false) return;
  const { namespace, name, uid } = pod.metadata;
  const spec = { expirationSeconds: 3600, boundObjectRef: { apiVersion: "v1", kind: "Pod", name, uid } };
  const token = await requestToken(kube, { namespace, name: pod.spec?.serviceAccountName ?? "default" }, spec);
  placeFile(join(podRoot(sandbox, pod.metadata), POD_PATHS["service-account"], "token"), token);
}

async function mountVolumes(context: NodeContext, pod: Pod, container: Container, root: string): Promise<void> {
  for (const { name, mountPath } of container.volumeMounts ?? []) {
    const { secret, configMap } = pod.spec?.volumes?.find((volume) => volume.name === name) ?? {};
    mkdirSync(join(root, mountPath), { recursive: true, mode: 0o700 });
    if (!secret && !configMap) continue;
    const data = await dataOf(context.kube, pod, secret?.secretName, configMap?.name);
    if (!data)
      throw new ContainerWaiting(
        "ContainerCreating",
        `MountVolume.SetUp failed for volume "${name}" : "${secret?.secretName ?? configMap?.name}" not found`,
      );
    for (const [key, content] of data) placeFile(join(root, mountPath, key), content);
  }
  placeFile(join(root, POD_PATHS["service-account"], "ca.crt"), readFileSync(context.sandbox.caFile));
  placeFile(join(root, POD_PATHS["service-account"], "namespace"), pod.metadata.namespace ?? "");
  placeFile(join(root, POD_PATHS.result), "");
  await renewToken(context, pod);
}

function fieldOf(pod: Pod, path: string): string {
  const steps = /^([\w.]+)\['(.*)'\]$/.exec(path);
  const keys = steps ? [...(steps[1] ?? "").split("."), steps[2] ?? ""] : path.split(".");
  return String(keys.reduce<unknown>((value, key) => Reflect.get(value ?? {}, key), pod) ?? "");
}

async function environmentOf(
  { kube, info }: NodeContext,
  pod: Pod,
  container: Container,
): Promise<Record<string, string>> {
  const { hostname, port } = new URL(info.server);
  const env = new Map(
    Object.entries({
      PATH: process.env.PATH ?? "",
      HOSTNAME: pod.metadata.name,
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: port,
    }),
  );
  for (const { secretRef, configMapRef } of container.envFrom ?? []) {
    const data = await dataOf(kube, pod, secretRef?.name, configMapRef?.name);
    if (!data)
      throw new ContainerWaiting("CreateContainerConfigError", `"${(secretRef ?? configMapRef)?.name}" not found`);
    for (const [key, content] of data) if (!content.includes(0)) env.set(key, content.toString());
  }
  for (const { name, value = "", valueFrom } of container.env ?? []) {
    const { fieldRef, secretKeyRef, configMapKeyRef } = valueFrom ?? {};
    const ref = secretKeyRef ?? configMapKeyRef;
    const literal = fieldRef ? fieldOf(pod, fieldRef.fieldPath) : value;
    const found = ref
      ? (await dataOf(kube, pod, secretKeyRef?.name, configMapKeyRef?.name))?.get(ref.key)?.toString()
      : literal;
    if (found !== undefined) env.set(name, found);
    else if (!ref?.optional)
      throw new ContainerWaiting("CreateContainerConfigError", `couldn't find key ${ref?.key} in ${ref?.name}`);
  }
  return Object.fromEntries(env);
}

function unpackImage({ sandbox, info }: NodeContext, image: string, root: string): string {
  try {
    const { folder, imageID } = pullFolder(image, info.modules, sandbox.path("images"));
    mkdirSync(dirname(join(root, POD_PATHS.module)), { recursive: true });
    const place = existsSync(join(folder, ROOT_POINTER)) ? POD_PATHS.root : POD_PATHS.module;
    cpSync(folder, join(root, place), { recursive: true });
    symlinkSync(info.runtime, join(root, POD_PATHS.runtime));
    symlinkSync(sandbox.path("provider-mirror"), join(root, POD_PATHS.providers));
    return imageID;
  } catch (error) {
    throw new ContainerWaiting(
      "ErrImagePull",
      `rpc error: code = NotFound desc = failed to pull image "${image}": ${messageOf(error)}`,
    );
  }
}

/**
 * Lays out a container's files under a directory, and points its arguments and variables there.
 * This binary takes the place of the one that the init container would have copied.
 */
export async function prepareContainer(
  context: NodeContext,
  pod: Pod,
  container: Container,
): Promise<ContainerProcess> {
  const root = podRoot(context.sandbox, pod.metadata);
  rmSync(root, { recursive: true, force: true });
  await mountVolumes(context, pod, container, root);
  const imageID = unpackImage(context, container.image ?? "", root);
  const env = await environmentOf(context, pod, container);
  // The host's /tmp stays: it is where modules under test put what they make.
  const moved = (container.volumeMounts ?? []).map(({ mountPath }) => mountPath).filter((path) => path !== "/tmp");
  const relocate = (value: string): string => (moved.some((path) => value.startsWith(path)) ? root + value : value);
  return {
    command: [
      ...selfCommand(),
      ...(container.args ?? []).map((arg) => arg.replace(/^(--[a-z-]+=)\//, (_, flag) => `${flag}${root}/`)),
    ],
    cwd: join(root, container.workingDir ?? "/"),
    env: Object.fromEntries(Object.entries(env).map(([name, value]) => [name, relocate(value)])),
    imageID,
  };
}
