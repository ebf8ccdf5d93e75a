import { readFileSync } from "node:fs";
import { join } from "node:path";
import { startDetached, stop } from "../../lib/sandbox/processes.ts";
import { CAPTF, scratch } from "./programs.ts";
import { until } from "./until.ts";

/** A manager for one world's namespace, under the manager's real RBAC. */
export async function startManager(
  world,
  flags = [],
  kubeconfig = world.sandbox.home.kubeconfig("manager"),
  wrapper = [],
) {
  const cwd = scratch("manager");
  const file = join(cwd, "log");
  const fixed = [
    `--kubeconfig=${kubeconfig}`,
    `--namespace=${world.namespace}`,
    "--runner-image=sandbox.local/captf",
    "--health-addr=0",
  ];
  const started = startDetached([...wrapper, CAPTF, "manager", ...fixed, "--retry-base-delay=1s", ...flags], file, {
    cwd,
    env: {},
  });
  const log = () => readFileSync(file, "utf8");
  await until(
    "the manager to start",
    () => log().includes("Started"),
    async () => log(),
  );
  return {
    log,
    pid: started.pid,
    async kill() {
      process.kill(started.pid, "SIGKILL");
      await started.exited;
    },
    [Symbol.asyncDispose]: () => stop(started, 5000),
  };
}
