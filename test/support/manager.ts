import { readFileSync } from "node:fs";
import { join } from "node:path";
import { freePorts, isAlive, startDetached, stopProcess } from "../../lib/sandbox/processes.ts";
import { scrape } from "./coverage.ts";
import { CAPTF, scratch } from "./programs.ts";
import { MANAGER_FLAGS } from "./sandbox.ts";
import { until } from "./until.ts";

/** Bun makes 256 requests at once, and a manager behind a proxy holds about 30 of this process's as watches. */
const MAX_BEHIND_PROXIES = 7;
const behindProxies = new Set();

export const leaderFlags = (lease, renew, retry) => [
  "--leader-elect",
  `--leader-elect-lease-duration=${lease}`,
  `--leader-elect-renew-deadline=${renew}`,
  `--leader-elect-retry-period=${retry}`,
];

/** A leader exits when it misses its renew deadline, as it may on a busy machine. This one outlasts any test. */
export const LEADER_FLAGS = leaderFlags("30m", "20m", "500ms");

/** A manager for one test's namespace, under the manager's real RBAC. */
export async function startManager(
  ns,
  flags = [],
  kubeconfig = ns.sandbox.home.kubeconfig("manager"),
  wrapper = [],
  whileStarting = async (_health) => {},
) {
  const proxied = kubeconfig !== ns.sandbox.home.kubeconfig("manager");
  while (proxied && behindProxies.size >= MAX_BEHIND_PROXIES) await Promise.race(behindProxies);
  const cwd = scratch("manager");
  const file = join(cwd, "log");
  const [health, diagnostics] = freePorts(2).map((port) => `127.0.0.1:${port}`);
  const metrics = () => scrape(`http://${diagnostics}/metrics`);
  const fixed = [
    `--kubeconfig=${kubeconfig}`,
    `--namespace=${ns.namespace}`,
    "--runner-image=sandbox.local/captf",
    `--health-addr=${health}`,
    `--diagnostics-address=${diagnostics}`,
    "--insecure-diagnostics",
  ];
  const started = startDetached([...wrapper, CAPTF, "manager", ...fixed, ...MANAGER_FLAGS, ...flags], file, {
    cwd,
    env: {},
  });
  if (proxied) {
    const gone = started.exited.finally(() => behindProxies.delete(gone));
    behindProxies.add(gone);
  }
  const log = () => readFileSync(file, "utf8");
  await whileStarting(health);
  await until(
    "the manager to start",
    () => log().includes("Started"),
    async () => log(),
  );
  return {
    log,
    health,
    diagnostics,
    metrics,
    pid: started.pid,
    exited: started.exited,
    async kill() {
      if (!isAlive(started)) throw new Error(`The manager has ended by itself.\n${log()}`);
      process.kill(started.pid, "SIGKILL");
      await started.exited;
    },
    async [Symbol.asyncDispose]() {
      if (isAlive(started)) await metrics().catch(() => "");
      await stopProcess(started, 5000);
    },
  };
}
