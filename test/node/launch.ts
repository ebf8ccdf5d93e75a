// Runs `bun test` with the given arguments inside namespaces of its own, where a real node may start.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { removeScratch, scratch } from "../support/programs.ts";
import { installNodePrograms, whyNoNode } from "./programs.ts";

/** One below ours in each hierarchy, so that our limits hold for the node too. */
function createCgroups() {
  return readFileSync("/proc/self/cgroup", "utf8")
    .trim()
    .split("\n")
    .flatMap((line) => {
      const [, controllers, path] = line.split(":");
      const parent = join("/sys/fs/cgroup", controllers.replace("name=", "") || "unified", path);
      if (!existsSync(parent)) return [];
      const own = join(parent, `captf-node-${process.pid}`);
      mkdirSync(own);
      for (const file of controllers === "cpuset" ? ["cpuset.cpus", "cpuset.mems"] : [])
        writeFileSync(join(own, file), readFileSync(join(parent, file)));
      return [own];
    });
}

/** A cgroup stays busy for a moment after its last process has been killed. */
async function removeCgroup(path) {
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

const test = [process.execPath, "test", ...process.argv.slice(2)];
const run = (command, env) =>
  Bun.spawn(command, { env: { ...process.env, ...env }, stdio: ["ignore", "inherit", "inherit"] });
const why = whyNoNode();
if (why) process.exit(await run(test, { CAPTF_NO_NODE: why }).exited);

const env = { CAPTF_NODE_PROGRAMS: JSON.stringify(await installNodePrograms()), CAPTF_NODE_DIR: scratch("node") };
const cgroups = createCgroups();
const enter = 'for group in $GROUPS_TO_JOIN; do echo $$ > "$group/cgroup.procs"; done; exec "$@"';
const unshare = [
  "unshare",
  "--net",
  "--mount",
  "--pid",
  "--uts",
  "--ipc",
  "--cgroup",
  "--fork",
  "--kill-child",
  "--mount-proc",
];
const child = run(["sh", "-ec", enter, "sh", ...unshare, "bash", join(import.meta.dir, "confine.sh"), ...test], {
  ...env,
  GROUPS_TO_JOIN: cgroups.join(" "),
});
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => child.kill("SIGKILL"));
const code = await child.exited;
for (const cgroup of cgroups) await removeCgroup(cgroup);
removeScratch();
process.exit(code);
