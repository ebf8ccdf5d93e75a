import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { applyAll } from "../../../lib/kube/manifests.ts";
import { minimalCapiCrds } from "../../../lib/sandbox/capi/crds.ts";
import { startApiServer, startControllers } from "../../../lib/sandbox/control-plane.ts";
import { SandboxDirectory } from "../../../lib/sandbox/directory.ts";
import { Launcher } from "../../../lib/sandbox/launcher.ts";
import { startDetached } from "../../../lib/sandbox/processes.ts";
import { findPrograms } from "../../../lib/sandbox/programs.ts";
import { CAPTF, mustRun, pinnedPrefix, run, testEnv } from "../../support/programs.ts";
import { startRegistry } from "../../support/registry.ts";
import { debianRoot } from "../lab/debian.ts";
import { containerdConfig, kubeletConfig } from "../lab/kubelet.ts";
import { pushBases, pushManager } from "./images.ts";
import { NODE_IP, startNetwork, startResolver } from "./network.ts";
import { containerdPrograms, IMAGE_VOLUMES } from "./programs.ts";

const API_PORT = 6443;
const GATES = `--feature-gates=ImageVolume=${IMAGE_VOLUMES}`;

const BRIDGE = {
  cniVersion: "1.0.0",
  name: "pods",
  plugins: [
    {
      type: "bridge",
      bridge: "cni0",
      isGateway: true,
      ipam: { type: "host-local", ranges: [[{ subnet: "10.88.0.0/22" }]], routes: [{ dst: "10.0.0.0/8" }] },
    },
  ],
};

const nodeConfig = (home) => ({
  ...kubeletConfig(),
  address: NODE_IP,
  // Nothing outside the lab can reach it.
  authentication: { anonymous: { enabled: true }, webhook: { enabled: false } },
  authorization: { mode: "AlwaysAllow" },
  clusterDNS: [NODE_IP],
  clusterDomain: "cluster.local",
  volumePluginDir: home.path("flex"),
});

/** A control plane, containerd and a kubelet in the lab itself. It stands in for a Sandbox. */
export class NodeCluster {
  home = new SandboxDirectory(process.env.CAPTF_LAB);

  kubectl(args, input = undefined) {
    return run(["kubectl", "--kubeconfig", this.home.kubeconfig(), ...args], { input });
  }

  mustKubectl(args, input = undefined) {
    return mustRun(["kubectl", "--kubeconfig", this.home.kubeconfig(), ...args], { input });
  }

  /** No process is stopped: they all end with the namespace. */
  async spawn(name, command) {
    const debian = await debianRoot();
    const PATH = `${await containerdPrograms()}:${debian}/usr/bin:${debian}/usr/sbin:${(await testEnv()).PATH}`;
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
    const { home } = this;
    const debian = await debianRoot();
    const kubeconfig = `--kubeconfig=${home.kubeconfig()}`;
    const alone = [kubeconfig, "--leader-elect=false", "--secure-port=0"];
    this.write("cni/pods.conflist", BRIDGE);
    const config = this.write(
      "containerd.toml",
      containerdConfig({
        pause: this.bases.pause,
        cniPrograms: join(debian, "usr/lib/cni"),
        cniConfig: home.path("cni"),
      }),
    );
    await this.spawn("containerd", [join(await containerdPrograms(), "containerd"), "--config", config]);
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
      "kubelet",
      kubeconfig,
      `--config=${this.write("kubelet.json", nodeConfig(home))}`,
      `--node-ip=${NODE_IP}`,
      GATES,
    ]);
  }

  async start() {
    const { home } = this;
    for (const name of ["pki", "logs", "cni"]) mkdirSync(home.path(name));
    process.env.PATH = `${await pinnedPrefix()}/bin:${process.env.PATH}`;
    this.programs = await findPrograms("tofu", console.error);
    const description = { server: `https://127.0.0.1:${API_PORT}`, modules: "", runtime: "", pids: {}, births: {} };
    this.launcher = new Launcher(home, description, new AbortController().signal);
    this.registry = await startRegistry();
    this.bases = await pushBases(this.registry);
    await startNetwork(API_PORT);
    this.asked = await startResolver();
    await startApiServer(this.launcher, this.programs, [2379, 2380], [GATES]);
    this.kube = home.kube();
    await this.startNode();
    return this;
  }

  /** Installs CAPTF as a user would, beside the stand-in for Cluster API. */
  async install() {
    await applyAll(this.kube, minimalCapiCrds());
    this.image = await pushManager(this.registry);
    const flags = [
      "--image",
      this.image,
      "--network-policy",
      "--",
      "--retry-base-delay=1s",
      `--runner-image-volume=${IMAGE_VOLUMES}`,
    ];
    this.manifests = await mustRun([CAPTF, "ctl", "install", ...flags]);
    await this.mustKubectl(["apply", "--warnings-as-errors", "-f", "-"], this.manifests);
    await this.mustKubectl(["wait", "--for=condition=Established", "crd", "--all"]);
    startControllers(this.launcher, this.programs);
    this.launcher.start("capi", [CAPTF, "ctl", "sandbox", "capi", `--dir=${this.home.directory}`]);
    await this.mustKubectl(["-n", "captf-system", "rollout", "status", "deployment/captf-manager", "--timeout=180s"]);
    return this;
  }
}

let started: Promise<NodeCluster> | undefined;

export function nodeCluster() {
  started ??= new NodeCluster().start().then((node) => node.install());
  return started;
}
