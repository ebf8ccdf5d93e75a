import { cpSync, existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { coreEvents } from "../../lib/kube/builtin.ts";
import { SandboxDirectory } from "../../lib/sandbox/directory.ts";
import { isAlive } from "../../lib/sandbox/processes.ts";
import { noteEvents, scrape } from "./coverage.ts";
import { CAPTF, mustRun, pinnedPrefix, ROOT, run, scratch, testEnv } from "./programs.ts";

/** Cluster API's own CRDs, where they are to be had. Every shared sandbox then uses them. */
export const CAPI_CRDS = process.env.CAPTF_CAPI_CRDS;

export const MANAGER_FLAGS = [
  "--retry-base-delay=1s",
  `--job-defaults=${join(ROOT, "test/fixtures/job-defaults.yaml")}`,
];

const started = new Set<Sandbox>();
const shared = new Map<string, Promise<Sandbox>>();

export class Sandbox {
  home = new SandboxDirectory(scratch("sandbox"));
  modules = scratch("modules");
  kube;

  static async start(flags = [], managerFlags = [], env = {}, binary = CAPTF) {
    const sandbox = Object.assign(new Sandbox(), { binary });
    started.add(sandbox);
    cpSync(join(ROOT, "test/fixtures/modules"), sandbox.modules, { recursive: true });
    for (const name of ["cluster", "machine", "pool"])
      cpSync(join(ROOT, "examples/modules", name), join(sandbox.modules, `example-${name}`), { recursive: true });
    const up = [binary, "ctl", "sandbox", "up", "--dir", sandbox.home.directory, "--modules", sandbox.modules];
    await mustRun([...up, ...flags, "--", ...managerFlags], { env });
    sandbox.kube = sandbox.home.kube();
    return sandbox;
  }

  /** Notes the Events and metrics that the sandbox holds. */
  async recordCoverage() {
    const running = this.home
      .started()
      .filter(([, process]) => isAlive(process))
      .map(([name]) => name);
    if (running.includes("kube-apiserver")) noteEvents((await this.home.kube().list(coreEvents, {})).items);
    if (running.includes("manager")) await this.metrics().catch(() => "");
  }

  async down() {
    await this.recordCoverage();
    return mustRun([this.binary, "ctl", "sandbox", "down", "--dir", this.home.directory]);
  }

  /** An idle control plane still uses the processor, so a test ends its own. */
  async [Symbol.asyncDispose]() {
    started.delete(this);
    await this.down();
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

/** Half the time of a small apply goes into keys for the provider's socket. The other sandboxes and the node keep those. */
export async function runtimesWithoutPluginTls() {
  const directory = scratch("runtimes");
  for (const runtime of ["tofu", "terraform"]) {
    const script = `#!/bin/sh\nTF_DISABLE_PLUGIN_TLS=1 GOGC=800 GOMAXPROCS=1 exec "${await pinnedPrefix()}/bin/${runtime}" "$@"\n`;
    writeFileSync(join(directory, runtime), script, { mode: 0o755 });
  }
  return directory;
}

/** A sandbox that tests share, each in a namespace of its own. */
export function sandboxFor(profile: keyof typeof PROFILES) {
  const flags = [...PROFILES[profile], ...(CAPI_CRDS ? ["--capi-crds", CAPI_CRDS] : [])];
  return shared.getOrInsertComputed(profile, async () =>
    Sandbox.start(flags, MANAGER_FLAGS, {
      // With every core busy, more threads only spend time looking for work.
      GOMAXPROCS: "1",
      PATH: `${await runtimesWithoutPluginTls()}:${(await testEnv()).PATH}`,
    }),
  );
}

export async function stopSandboxes() {
  shared.clear();
  await Promise.all([...started].map((sandbox) => sandbox[Symbol.asyncDispose]()));
}
