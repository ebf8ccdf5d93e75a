// tofu-controller dials port 30000 of a name that it derives from the pod's IP, and its runner reads the pod's token
// from the usual path. The sandbox's node gives a pod neither, so this one does, with network and mount namespaces.
import { mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { timestamp } from "../../../lib/encoding/text.ts";
import { pods } from "../../../lib/kube/builtin.ts";
import { Informer } from "../../../lib/kube/informer.ts";
import { keyOf, pathOf } from "../../../lib/kube/resource.ts";
import { requestToken } from "../../../lib/kube/token-request.ts";
import { runController } from "../../../lib/sandbox/controller.ts";
import { placeFile, podLog, podRoot } from "../../../lib/sandbox/node/pod-files.ts";
import { podStatus } from "../../../lib/sandbox/node/pod-status.ts";
import { isAlive, startDetached, stopProcess } from "../../../lib/sandbox/processes.ts";
import { mustRun, scratch } from "../../support/programs.ts";
import { addBridge, addHost, ipBatch } from "../../system/lab/network.ts";
import { upTo, waitFor } from "../measure.ts";
import { FLEET_NAMESPACE } from "./site.ts";

const GATEWAY = "10.244.0.1";
/** Where a pod's files are mounted. A provider's socket needs a short path. */
const POD = "/run/pod";
const ACCOUNT = "/run/secrets/kubernetes.io/serviceaccount";
const MOUNT = `mount --bind "$0" ${POD}; mount --bind "$0/account" ${ACCOUNT}; exec "$@"`;

/**
 * Makes network namespaces for pods to use in turn, each named by its IP. They have no loopback, and route 127.0.0.1
 * to the lab's, where the API server listens.
 */
async function addPodNetworks(count) {
  await addBridge("pods", GATEWAY, 24);
  writeFileSync("/proc/sys/net/ipv4/conf/pods/route_localnet", "1");
  const ips = upTo(count).map((index) => `10.244.0.${index + 2}`);
  for (const [index, ip] of ips.entries()) {
    const link = `pod${index}`;
    await ipBatch([
      `netns add ${ip}`,
      `link add ${link} type veth peer name eth0 netns ${ip}`,
      `link set ${link} master pods up`,
    ]);
    await ipBatch([`address add ${ip}/24 dev eth0`, "link set eth0 up", `route add default via ${GATEWAY}`], "-n", ip);
    await mustRun([...inNetwork(ip), "sh", "-c", "echo 1 > /proc/sys/net/ipv4/conf/eth0/route_localnet"]);
    addHost(`${ip.replaceAll(".", "-")}.${FLEET_NAMESPACE}.pod.cluster.local`, ip);
  }
  return ips;
}

const inNetwork = (ip) => ["nsenter", `--net=/run/netns/${ip}`];

/** The variables of a runner's image: OpenTofu and no Terraform, with the provider mirror that CAPTF's Jobs have. */
function imageEnv(home) {
  const [{ runtime, server }, image] = [home.read(), scratch("image")];
  symlinkSync(runtime, join(image, "tofu"));
  const mirror = `filesystem_mirror {\n path = ${JSON.stringify(home.path("provider-mirror"))}\n }`;
  writeFileSync(join(image, "mirror.tfrc"), `provider_installation {\n ${mirror}\n}\n`);
  return {
    PATH: image,
    TF_CLI_CONFIG_FILE: join(image, "mirror.tfrc"),
    HOME: `${POD}/home`,
    TMPDIR: `${POD}/tmp`,
    KUBERNETES_SERVICE_HOST: "127.0.0.1",
    KUBERNETES_SERVICE_PORT: new URL(server).port,
  };
}

function listens(host, port) {
  return new Promise((resolve) => {
    const socket = connect({ host, port }, () => resolve(Boolean(socket.destroy()))).on("error", () => resolve(false));
  });
}

/** Runs `runner` for each pod until the signal. It makes the same writes for a pod as the sandbox's node does. */
export async function startRunnerNode(home, runner, capacity, signal) {
  const kube = home.kube("node");
  const [informer, running] = [new Informer(kube, pods), new Map()];
  const [free, image] = [await addPodNetworks(capacity), imageEnv(home)];
  for (const path of [POD, ACCOUNT]) mkdirSync(path, { recursive: true });

  async function report(pod, state, more = {}) {
    const status = { ...podStatus(pod, state, ""), ...more };
    informer.put(await kube.patch(pods, pod.metadata, { metadata: { uid: pod.metadata.uid }, status }, "status"));
  }

  async function start(pod) {
    const { namespace, name, uid } = pod.metadata;
    const [{ args, ports }] = pod.spec.containers;
    const body = { apiVersion: "v1", kind: "Binding", metadata: { name }, target: { name: "sandbox" } };
    await kube.request({ method: "POST", path: `${pathOf(pods, pod.metadata)}/binding`, body });
    const bound = { boundObjectRef: { apiVersion: "v1", kind: "Pod", name, uid } };
    const token = await requestToken(kube, { namespace, name: pod.spec.serviceAccountName }, bound);
    const root = podRoot(home, pod.metadata);
    for (const [file, content] of Object.entries({ token, namespace, "ca.crt": readFileSync(home.caFile) }))
      placeFile(join(root, "account", file), content);
    for (const path of [join(root, "home"), join(root, "tmp"), home.path("logs", "pods")])
      mkdirSync(path, { recursive: true });
    const variables = Object.entries({ ...image, POD_NAME: name, POD_NAMESPACE: namespace });
    const container = ["env", ...variables.map((pair) => pair.join("=")), runner, ...args];
    const ip = free.shift();
    const command = [...inNetwork(ip), "unshare", "--mount", "sh", "-ec", MOUNT, root, ...container];
    const started = startDetached(command, podLog(home, pod.metadata), { cwd: "/", env: { PATH: process.env.PATH } });
    running.set(keyOf(pod.metadata), { ...started, ip, uid });
    // If the IP were known before the port is open, gRPC would wait a second before it dials again.
    await waitFor(async () => !isAlive(started) || (await listens(ip, ports[0].containerPort)), 20);
    if (!isAlive(started)) throw new Error(`${name} ended: ${readFileSync(podLog(home, pod.metadata), "utf8")}`);
    await report(pod, { running: { startedAt: timestamp(Date.now()) } }, { podIP: ip });
  }

  async function stop(key, started, pod) {
    await stopProcess(started, (pod?.metadata.deletionGracePeriodSeconds ?? 0) * 1000);
    running.delete(keyOf(key));
    free.push(started.ip);
    rmSync(podRoot(home, key), { recursive: true, force: true });
    if (!pod) return;
    await report(pod, { terminated: { exitCode: await started.exited, finishedAt: timestamp(Date.now()) } });
    await kube.delete(pods, key, { gracePeriodSeconds: 0, preconditions: { uid: started.uid } });
  }

  async function work(id) {
    const [namespace, name] = id.split("/");
    const [pod, started] = [informer.get({ namespace, name }), running.get(id)];
    const own = started && pod?.metadata.uid === started.uid ? pod : undefined;
    if (started && (!own || own.metadata.deletionTimestamp)) await stop({ namespace, name }, started, own);
    if (pod && !own && !pod.spec.nodeName && !pod.metadata.deletionTimestamp) await start(pod);
  }

  void runController({ informers: [informer], work, signal }, (queue) =>
    informer.onChange((before, after) => queue.add(keyOf((after ?? before).metadata))),
  );
}
