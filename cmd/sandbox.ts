import type { SandboxDirectory } from "../lib/sandbox/directory.ts";
import { command, parse } from "./command.ts";
import { choice, path, toggle } from "./flags.ts";
import { manager } from "./manager.ts";
import { untilTerminated } from "./termination.ts";

const dir = path("DIR", "Where the sandbox keeps its files (default ~/.cache/captf/sandbox)");
const say = (line: string): void => console.log(line);

async function sandboxIn(directory: string | undefined): Promise<SandboxDirectory> {
  const { cacheDirectory } = await import("../lib/sandbox/programs.ts");
  return new (await import("../lib/sandbox/directory.ts")).SandboxDirectory(directory ?? `${cacheDirectory()}/sandbox`);
}

const demo = command({
  description: "Provision and destroy the example cluster in a throwaway sandbox",
  examples: ["", "--keep"],
  flags: { keep: toggle("Stop once it is Ready, and leave it all running") },
  async run({ keep }) {
    await (await import("../lib/sandbox/demo.ts")).demo(keep, say, untilTerminated());
    return 0;
  },
});

const up = command({
  description: "Start a local cluster with CAPTF in it",
  examples: ["--modules ./modules -- --retry-base-delay 5s"],
  flags: {
    dir,
    modules: path("DIR", "The image sandbox.local/NAME:TAG is DIR/NAME/TAG or DIR/NAME (default: the examples)"),
    providers: path("DIR", "A mirror with further providers"),
    runtime: choice("What runs the modules", "tofu", ["tofu", "terraform"]),
    "capi-crds": path("DIR", "Install these CRDs of Cluster API in place of the minimal ones"),
    "no-capi": toggle("Run no stand-in for Cluster API"),
    "no-manager": toggle("Run no manager"),
    "no-node": toggle("Run no node, so that pods stay pending"),
  },
  passthrough: "MANAGER FLAGS",
  async run(flags, { passthrough: managerFlags }) {
    await parse(manager, "captf manager", managerFlags);
    const sandbox = await sandboxIn(flags.dir);
    const { modules, providers, runtime, "capi-crds": capiCrds } = flags;
    const parts = { capi: !flags["no-capi"], manager: !flags["no-manager"], node: !flags["no-node"] };
    await (await import("../lib/sandbox/up.ts")).up(
      sandbox,
      { modules, providers, runtime, capiCrds, managerFlags, ...parts },
      say,
      untilTerminated(),
    );
    say(`The sandbox is ready.\n  export KUBECONFIG=${sandbox.kubeconfig()}`);
    return 0;
  },
});

const down = command({
  description: "End the processes that up started; the files stay",
  examples: [""],
  flags: { dir },
  async run(flags) {
    const sandbox = await sandboxIn(flags.dir);
    const ran = await (await import("../lib/sandbox/down.ts")).down(sandbox);
    say(ran ? "The sandbox is down." : `No sandbox is running in ${sandbox.directory}.`);
    return 0;
  },
});

const node = command({
  description: "The sandbox's node, which up starts",
  hidden: true,
  flags: { dir },
  async run(flags) {
    const sandbox = await sandboxIn(flags.dir);
    const info = sandbox.read();
    if (!info) throw new Error(`there is no sandbox in ${sandbox.directory}`);
    await (await import("../lib/sandbox/node/kubelet.ts")).runNode(
      { sandbox, info, kube: sandbox.kube("node") },
      untilTerminated(),
    );
    return 0;
  },
});

const capi = command({
  description: "The sandbox's stand-in for Cluster API, which up starts",
  hidden: true,
  flags: { dir },
  async run(flags) {
    await (await import("../lib/sandbox/capi/controller.ts")).runCapi(
      (await sandboxIn(flags.dir)).kube("capi"),
      untilTerminated(),
    );
    return 0;
  },
});

const lateManager = command({
  description: "Wait for the CRDs of Cluster API and then run the manager, as up does under --no-capi",
  hidden: true,
  flags: { dir },
  passthrough: "MANAGER FLAGS",
  async run(flags, { passthrough: managerFlags }) {
    say("Waiting for the CRDs of Cluster API.");
    await (await import("../lib/sandbox/capi/installed.ts")).waitForCapi((await sandboxIn(flags.dir)).kube());
    const invocation = await parse(manager, "captf manager", managerFlags);
    return manager.run?.(invocation.values, invocation);
  },
});

export const sandbox = command({
  description: "A real Kubernetes control plane on loopback, for demos, tests and module authors",
  standalone: true,
  examples: ["demo"],
  subcommands: {
    demo: () => demo,
    up: () => up,
    down: () => down,
    node: () => node,
    capi: () => capi,
    "late-manager": () => lateManager,
  },
});
