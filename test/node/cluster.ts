import { describe } from "bun:test";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { applyAll } from "../../lib/kube/manifests.ts";
import { minimalCapiCrds } from "../../lib/sandbox/capi/crds.ts";
import { startApiServer, startControllers } from "../../lib/sandbox/control-plane.ts";
import { Home } from "../../lib/sandbox/home.ts";
import { Launcher } from "../../lib/sandbox/launcher.ts";
import { startDetached } from "../../lib/sandbox/processes.ts";
import { findPrograms } from "../../lib/sandbox/programs.ts";
import { CAPTF, mustRun, pinnedPrefix, run, testEnv } from "../support/programs.ts";
import { startRegistry } from "../support/registry.ts";
import { pushBases, pushManager } from "./images.ts";
import { NODE_IP, routeApiService, startResolver } from "./network.ts";

const API_PORT = 6443;

function containerdConfig(debian, directory, pause) {
  const unwanted = [
    "internal.v1.opt",
    ...["aufs", "btrfs", "zfs", "devmapper"].map((name) => `snapshotter.v1.${name}`),
  ];
  return `version = 2
disabled_plugins = ${JSON.stringify(unwanted.map((name) => `io.containerd.${name}`))}
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "${pause}"
# Root may lack CAP_SYS_RESOURCE.
restrict_oom_score_adj = true
cni = { bin_dir = "${debian}/usr/lib/cni", conf_dir = "${directory}" }
`;
}

const BRIDGE = {
  cniVersion: "1.0.0",
  name: "pods",
  plugins: [
    {
      type: "bridge",
      bridge: "cni0",
      isGateway: true,
      ipam: { type: "host-local", ranges: [[{ subnet: "10.88.0.0/22" }]], routes: [{ dst: "10.96.0.0/24" }] },
    },
  ],
};

function kubeletConfig(home) {
  return {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    address: NODE_IP,
    // Nothing outside the test's own network can reach it.
    authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
    authorization: { mode: "AlwaysAllow" },
    cgroupDriver: "cgroupfs",
    failCgroupV1: false,
    protectKernelDefaults: true,
    oomScoreAdj: 0,
    maxOpenFiles: Number(/^Max open files +\d+ +(\d+)/m.exec(readFileSync("/proc/self/limits", "utf8"))[1]),
    makeIPTablesUtilChains: false,
    failSwapOn: false,
    clusterDNS: [NODE_IP],
    clusterDomain: "cluster.local",
    volumePluginDir: home.path("flex"),
    imageGCHighThresholdPercent: 100,
    evictionHard: { "memory.available": "100Mi" },
  };
}

/** A control plane, containerd and a kubelet, with CAPTF installed as a user would. It stands in for a Sandbox. */
class NodeCluster {
  home = new Home(process.env.CAPTF_NODE_DIR);
  programs = JSON.parse(process.env.CAPTF_NODE_PROGRAMS);

  kubectl(args, input = undefined) {
    return run(["kubectl", "--kubeconfig", this.home.kubeconfig(), ...args], { input });
  }

  mustKubectl(args, input = undefined) {
    return mustRun(["kubectl", "--kubeconfig", this.home.kubeconfig(), ...args], { input });
  }

  /** No process is stopped: they all end with the namespace. */
  async spawn(name, command) {
    const { debian } = this.programs;
    const PATH = `${debian}/usr/bin:${debian}/usr/sbin:${(await testEnv()).PATH}`;
    startDetached(command, this.home.path("logs", `${name}.log`), {
      cwd: this.home.directory,
      env: { PATH, GOGC: "400" },
    });
  }

  write(name, content) {
    writeFileSync(this.home.path(name), typeof content === "string" ? content : JSON.stringify(content));
    return this.home.path(name);
  }

  async startNode() {
    const { home, programs } = this;
    const kubeconfig = `--kubeconfig=${home.kubeconfig()}`;
    const alone = [kubeconfig, "--leader-elect=false", "--secure-port=0"];
    this.write("cni/pods.conflist", BRIDGE);
    const config = this.write("containerd.toml", containerdConfig(programs.debian, home.path("cni"), this.bases.pause));
    await this.spawn("containerd", [join(programs.debian, "usr/bin/containerd"), "--config", config]);
    await this.spawn("kube-scheduler", ["kube-scheduler", ...alone]);
    await this.spawn("workload-controllers", [
      "kube-controller-manager",
      ...alone,
      `--flex-volume-plugin-dir=${home.path("flex")}`,
      `--service-account-private-key-file=${home.path("pki", "service-accounts.key")}`,
      "--controllers=deployment,replicaset,disruption,nodelifecycle,podgc,serviceaccount-token",
    ]);
    await this.launcher.until("containerd", async () => Bun.file("/run/containerd/containerd.sock").stat());
    await this.spawn("kubelet", [
      programs.kubelet,
      kubeconfig,
      `--config=${this.write("kubelet.json", kubeletConfig(home))}`,
      `--node-ip=${NODE_IP}`,
    ]);
  }

  async start() {
    const { home } = this;
    for (const name of ["pki", "logs", "cni"]) mkdirSync(home.path(name));
    process.env.KUBEBUILDER_ASSETS = join(await pinnedPrefix(), "bin");
    const programs = await findPrograms("tofu", console.error);
    const description = { server: `https://127.0.0.1:${API_PORT}`, modules: "", runtime: "", pids: {}, births: {} };
    this.launcher = new Launcher(home, description, new AbortController().signal);
    this.registry = await startRegistry();
    const manager = pushManager(this.registry);
    this.bases = await pushBases(this.registry, this.programs);
    this.asked = await startResolver();
    await startApiServer(this.launcher, programs, [2379, 2380]);
    routeApiService(API_PORT);
    this.kube = home.kube();
    await applyAll(this.kube, minimalCapiCrds());
    await this.startNode();

    this.image = await manager;
    const flags = ["--image", this.image, "--network-policy", "--", "--retry-base-delay=1s"];
    this.manifests = await mustRun([CAPTF, "ctl", "install", ...flags]);
    await this.mustKubectl(["apply", "--warnings-as-errors", "-f", "-"], this.manifests);
    await this.mustKubectl(["wait", "--for=condition=Established", "crd", "--all"]);
    startControllers(this.launcher, programs);
    this.launcher.start("capi", [CAPTF, "ctl", "sandbox", "capi", `--dir=${home.directory}`]);
    await this.mustKubectl(["-n", "captf-system", "rollout", "status", "deployment/captf-manager", "--timeout=180s"]);
    return this;
  }
}

let started: Promise<NodeCluster> | undefined;

export function nodeCluster() {
  started ??= new NodeCluster().start();
  return started;
}

/** A group of tests that says why it is skipped, where there is no node. */
export function onNode(title, tests) {
  const { CAPTF_NODE_DIR, CAPTF_NO_NODE = "only npm run test:node starts a node" } = process.env;
  if (CAPTF_NODE_DIR) return describe.concurrent(title, tests);
  console.warn(`Skipping "${title}": ${CAPTF_NO_NODE}.`);
  describe.skip(title, tests);
}
