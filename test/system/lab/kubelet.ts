import { readFileSync } from "node:fs";

/** What any kubelet needs to run in the lab. */
export const kubeletConfig = () => ({
  apiVersion: "kubelet.config.k8s.io/v1beta1",
  kind: "KubeletConfiguration",
  cgroupDriver: "cgroupfs",
  failCgroupV1: false,
  protectKernelDefaults: true,
  oomScoreAdj: 0,
  maxOpenFiles: Number(/^Max open files +\d+ +(\d+)/m.exec(readFileSync("/proc/self/limits", "utf8"))[1]),
  makeIPTablesUtilChains: false,
  failSwapOn: false,
  imageGCHighThresholdPercent: 100,
  evictionHard: { "memory.available": "100Mi" },
});

/** `more` is TOML for further tables of the CRI plugin. */
export function containerdConfig({ pause, cniPrograms, cniConfig, more = "" }) {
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
cni = { bin_dir = "${cniPrograms}", conf_dir = "${cniConfig}" }
${more}`;
}
