// launch.ts SUITE ARGUMENT...
// Installs what the suite's programs.ts names, and then runs Bun with the arguments in a lab: private namespaces with
// no uplink, where real nodes may start.
import { join } from "node:path";
import { removeScratch, scratch } from "../../support/programs.ts";
import { createCgroups, inNamespaces, removeCgroup, whyNoLab } from "./namespaces.ts";

const [suite, ...args] = process.argv.slice(2);
const bun = [process.execPath, ...args];
const run = (command, env) =>
  Bun.spawn(command, { env: { ...process.env, ...env }, stdio: ["inherit", "inherit", "inherit"] });
if (whyNoLab()) process.exit(await run(bun).exited);

await (await import(`../${suite}/programs.ts`)).installPrograms();
// Whatever the lab leaves in its temporary folder goes with it.
const lab = scratch("lab");
const cgroups = createCgroups(`captf-lab-${process.pid}`);
const confine = ["--net", "bash", join(import.meta.dir, "confine.sh")];
const child = run([...inNamespaces(cgroups), ...confine, ...bun], { CAPTF_LAB: lab, TMPDIR: lab });
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill("SIGKILL"));
const code = await child.exited;
for (const cgroup of cgroups) await removeCgroup(cgroup);
removeScratch();
process.exit(code);
