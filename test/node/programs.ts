import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../../lib/core/json.ts";
import { cacheDirectory, installPinned } from "../../lib/sandbox/programs.ts";
import { installGlibc } from "../../scripts/manager-image.ts";
import { pinnedPrefix } from "../support/programs.ts";
import { cranePrefix } from "../support/registry.ts";

const DEBIAN = ["containerd", "runc", "containernetworking-plugins", "busybox-static", "musl"];

export function whyNoNode() {
  if (process.platform !== "linux" || process.arch !== "x64") return "a node needs Linux on amd64";
  if (process.getuid() !== 0) return "a node needs root";
  if (!existsSync("/sys/fs/cgroup/memory")) return "the harness needs cgroup v1";
  const missing = ["unshare", "ip", "apt-get", "dpkg-deb"].find((program) => !Bun.which(program));
  if (missing) return `a node needs ${missing}`;
  const { success, stderr } = Bun.spawnSync([
    "unshare",
    "--net",
    "--mount",
    "--pid",
    "--cgroup",
    "--fork",
    "--mount-proc",
    "true",
  ]);
  return success ? undefined : `this machine allows no new namespaces: ${stderr.toString().trim()}`;
}

/** Unpacked and not installed, so that no service starts. */
async function unpackDebian() {
  const root = join(cacheDirectory(), `debian-${fingerprint(DEBIAN)}`);
  if (existsSync(root)) return root;
  mkdirSync(cacheDirectory(), { recursive: true });
  const work = mkdtempSync(`${root}.`);
  await Bun.$`apt-get update -qq && apt-get download -qq ${DEBIAN}`.cwd(work).quiet();
  for (const file of readdirSync(work)) await Bun.$`dpkg-deb -x ${file} . && rm ${file}`.cwd(work);
  renameSync(work, root);
  return root;
}

/** Everything that needs the network, which the node's namespaces lack. */
export async function installNodePrograms() {
  const install = (name, spec) => installPinned(console.error, name, [spec]);
  await pinnedPrefix();
  await cranePrefix();
  await installGlibc("amd64");
  return {
    kubelet: join(await install("the kubelet", "kubernetes-node=1.34.3"), "bin/kubelet"),
    oldGlibc: join(await install("an old glibc", "sysroot_linux-64=2.17"), "x86_64-conda-linux-gnu/sysroot"),
    debian: await unpackDebian(),
  };
}
