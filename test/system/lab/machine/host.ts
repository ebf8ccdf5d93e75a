import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { startDetached } from "../../../../lib/sandbox/processes.ts";
import { mustRun, pinnedPrefix, scratch } from "../../../support/programs.ts";
import { debianRoot } from "../debian.ts";
import { containerdConfig, kubeletConfig } from "../kubelet.ts";
import { createCgroups, inNamespaces, removeCgroup } from "../namespaces.ts";
import { addBridge, forward, ipBatch } from "../network.ts";
import { pushKubernetesImages } from "./images.ts";

/** The lab's address on the machines' network. */
export const GATEWAY = "10.77.0.1";
const BRIDGE = "machines";
const REGISTRY_PORT = 5000;

/** Only what the kubeadm bootstrap provider's data needs. The other modules would look for disks and networks. */
const CLOUD_INIT = {
  datasource_list: ["NoCloud"],
  network: { config: "disabled" },
  preserve_hostname: true,
  cloud_init_modules: ["bootcmd", "write-files", "runcmd", "scripts-user"],
  system_info: { distro: "debian" },
};

/** Boots machines with containerd, a kubelet, kubeadm and cloud-init, each in namespaces of its own. */
export class MachineHost {
  machines = new Map();
  booted = 0;

  static async start(registry) {
    const host = new MachineHost();
    await addBridge(BRIDGE, GATEWAY, 24);
    forward({ host: GATEWAY, port: REGISTRY_PORT }, () => [{ host: "127.0.0.1", port: registry.host.split(":")[1] }]);
    host.pause = await pushKubernetesImages(registry);
    return host;
  }

  /** `files` are further files of the machine's root, by path. */
  async boot({ providerId, hostname, userData, files = {} }) {
    const id = `machine-${++this.booted}`;
    const [directory, ip] = [scratch(id), GATEWAY.replace(/1$/, this.booted + 1)];
    const mirror = `endpoint = ["http://${GATEWAY}:${REGISTRY_PORT}"]`;
    const root = {
      "etc/hostname": hostname,
      "etc/hosts": `${readFileSync("/etc/hosts", "utf8")}${ip} ${hostname}\n`,
      "etc/resolv.conf": "",
      "etc/machine-id": crypto.randomUUID().replaceAll("-", ""),
      "etc/provider-id": providerId,
      "etc/cloud/cloud.cfg": JSON.stringify(CLOUD_INIT),
      "etc/kubelet.d/lab.conf": JSON.stringify({ ...kubeletConfig(), resolvConf: "/etc/resolv.conf" }),
      "etc/containerd/config.toml": containerdConfig({
        pause: this.pause,
        cniPrograms: "/usr/lib/cni",
        cniConfig: "/etc/cni/net.d",
        more: `[plugins."io.containerd.grpc.v1.cri".registry.mirrors."*"]\n${mirror}\n`,
      }),
      ...files,
    };
    const seed = {
      "user-data": userData,
      "meta-data": JSON.stringify({ "instance-id": id, "local-hostname": hostname }),
    };
    for (const [folder, contents] of Object.entries({ root, "var/lib/cloud/seed/nocloud-net": seed })) {
      for (const [path, content] of Object.entries(contents)) {
        mkdirSync(dirname(join(directory, folder, path)), { recursive: true });
        writeFileSync(join(directory, folder, path), content);
      }
    }

    await ipBatch([
      `netns add ${id}`,
      `link add ${id} type veth peer eth0 netns ${id}`,
      `link set ${id} master ${BRIDGE} up`,
    ]);
    const network = [
      "link set lo up",
      `address add ${ip}/24 dev eth0`,
      "link set eth0 up",
      `route add default via ${GATEWAY}`,
    ];
    await ipBatch(network, "-netns", id);
    const cgroups = createCgroups(id);
    const init = ["bash", join(import.meta.dir, "init.sh"), await debianRoot(), join(await pinnedPrefix(), "bin")];
    const { pid, exited } = startDetached(
      ["nsenter", `--net=/run/netns/${id}`, ...inNamespaces(cgroups), ...init],
      join(directory, "console.log"),
      { cwd: directory, env: { PATH: process.env.PATH } },
    );
    const machine = { id, providerId, hostname, ip, directory, cgroups, pid, exited, running: true };
    void exited.then(() => Object.assign(machine, { running: false }));
    this.machines.set(providerId, machine);
    return machine;
  }

  /** Ends every process of a machine at once, as a power cut would. */
  async powerOff(providerId) {
    const { running, pid, exited } = this.machines.get(providerId);
    if (running) process.kill(pid, "SIGKILL");
    await exited;
  }

  async remove(providerId) {
    const { id, cgroups, directory } = this.machines.get(providerId);
    await this.powerOff(providerId);
    await mustRun(["ip", "link", "delete", id]);
    await mustRun(["ip", "netns", "delete", id]);
    for (const cgroup of cgroups) await removeCgroup(cgroup);
    rmSync(join(directory, "var/lib"), { recursive: true });
    this.machines.delete(providerId);
  }

  /** The end of each machine's console and kubelet log, for a test that gives up. */
  logs() {
    const tail = (path) => (existsSync(path) ? readFileSync(path, "utf8").trim().split("\n").slice(-4) : []);
    return [...this.machines.values()]
      .flatMap(({ hostname, directory }) => [
        `--- ${hostname}`,
        ...["console.log", "var/log/kubelet.log"].flatMap((file) => tail(join(directory, file))),
      ])
      .map((line) => line.slice(0, 400))
      .join("\n");
  }
}
