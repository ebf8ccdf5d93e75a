import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { coreEvents } from "../../lib/api/builtin.ts";
import { Home } from "../../lib/sandbox/home.ts";
import { isAlive } from "../../lib/sandbox/processes.ts";
import { noteEvents, scrape } from "./census.ts";
import { CAPTF, mustRun, ROOT, run, scratch } from "./programs.ts";

const realCrds = process.env.CAPTF_CAPI_CRDS ?? join(ROOT, "../shared/capi-crds");
/** Cluster API's own CRDs, where they are to be had. Every shared sandbox then uses them. */
export const CAPI_CRDS = existsSync(realCrds) ? realCrds : undefined;

export const MANAGER_FLAGS = [
  "--retry-base-delay=1s",
  `--job-defaults=${join(ROOT, "test/fixtures/job-defaults.yaml")}`,
];

const started: Sandbox[] = [];
const shared = new Map<string, Promise<Sandbox>>();

export class Sandbox {
  home = new Home(scratch("sandbox"));
  modules = scratch("modules");
  kube;

  static async start(flags = [], managerFlags = []) {
    const sandbox = new Sandbox();
    started.push(sandbox);
    cpSync(join(ROOT, "test/fixtures/modules"), sandbox.modules, { recursive: true });
    for (const name of ["cluster", "machine", "pool"])
      cpSync(join(ROOT, "examples/modules", name), join(sandbox.modules, `example-${name}`), { recursive: true });
    const { directory } = sandbox.home;
    await mustRun([
      CAPTF,
      "ctl",
      "sandbox",
      "up",
      "--dir",
      directory,
      "--modules",
      sandbox.modules,
      ...flags,
      "--",
      ...managerFlags,
    ]);
    sandbox.kube = sandbox.home.kube();
    return sandbox;
  }

  /** Notes the Events and metrics that the sandbox holds. */
  async takeCensus() {
    const running = this.home
      .started()
      .filter(([, process]) => isAlive(process))
      .map(([name]) => name);
    if (running.includes("kube-apiserver")) noteEvents((await this.home.kube().list(coreEvents, {})).items);
    if (running.includes("manager")) await this.metrics().catch(() => "");
  }

  async down() {
    await this.takeCensus();
    return mustRun([CAPTF, "ctl", "sandbox", "down", "--dir", this.home.directory]);
  }

  kubectl(args, input = undefined) {
    return run(["kubectl", "--kubeconfig", this.home.kubeconfig(), ...args], { input });
  }

  metrics() {
    return scrape(this.home.read().metricsUrl);
  }

  managerLog() {
    return existsSync(this.home.log("manager")) ? readFileSync(this.home.log("manager"), "utf8") : "";
  }
}

const PROFILES = {
  tofu: ["--runtime=tofu"],
  terraform: ["--runtime=terraform"],
  /** For tests that run managers of their own, each on one namespace. */
  unmanaged: ["--no-manager"],
};

/** A sandbox that tests share, each in a namespace of its own. */
export function sandboxFor(profile: keyof typeof PROFILES) {
  const flags = [...PROFILES[profile], ...(CAPI_CRDS ? ["--capi-crds", CAPI_CRDS] : [])];
  if (!shared.has(profile)) shared.set(profile, Sandbox.start(flags, MANAGER_FLAGS));
  return shared.get(profile);
}

export async function stopSandboxes() {
  shared.clear();
  await Promise.all(started.splice(0).map((sandbox) => sandbox.down()));
}
