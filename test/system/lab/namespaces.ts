import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

const UNSHARE = ["unshare", "--mount", "--pid", "--uts", "--ipc", "--cgroup", "--fork", "--kill-child", "--mount-proc"];

/** Why this host cannot hold a lab, if it cannot. */
export function whyNoLab() {
  if (process.platform !== "linux" || process.arch !== "x64") return "a real node needs Linux on amd64";
  if (process.getuid() !== 0) return "a real node needs root";
  if (!existsSync("/sys/fs/cgroup/memory")) return "the lab needs cgroup v1";
  const missing = ["unshare", "nsenter", "ip", "apt-get", "dpkg-deb"].find((program) => !Bun.which(program));
  if (missing) return `the lab needs ${missing}`;
  const { success, stderr } = Bun.spawnSync([...UNSHARE, "--net", "true"]);
  return success ? undefined : `this host allows no new namespaces: ${stderr.toString().trim()}`;
}

/** Makes a cgroup below ours in each hierarchy, so that our limits hold for it too. */
export function createCgroups(name) {
  return readFileSync("/proc/self/cgroup", "utf8")
    .trim()
    .split("\n")
    .flatMap((line) => {
      const [, controllers, path] = line.split(":");
      const parent = join("/sys/fs/cgroup", controllers.replace("name=", "") || "unified", path);
      if (!existsSync(parent)) return [];
      const own = join(parent, name);
      mkdirSync(own);
      for (const file of controllers === "cpuset" ? ["cpuset.cpus", "cpuset.mems"] : [])
        writeFileSync(join(own, file), readFileSync(join(parent, file)));
      return [own];
    });
}

/** A cgroup stays busy for a moment after its last process has been killed. */
export async function removeCgroup(path) {
  for (const entry of readdirSync(path, { withFileTypes: true }))
    if (entry.isDirectory()) await removeCgroup(join(path, entry.name));
  for (let tries = 0; ; tries++, await Bun.sleep(100)) {
    try {
      return rmdirSync(path);
    } catch (error) {
      if (error.code !== "EBUSY" || tries === 300) throw error;
    }
  }
}

/** The start of a command line whose rest becomes PID 1 of new namespaces, in those cgroups. */
export function inNamespaces(cgroups) {
  const enter = 'for group in $0; do echo $$ > "$group/cgroup.procs"; done; exec "$@"';
  return ["sh", "-ec", enter, cgroups.join(" "), ...UNSHARE];
}
