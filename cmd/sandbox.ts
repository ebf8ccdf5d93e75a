import type { SandboxDirectory } from "../lib/sandbox/directory.ts";
import { checkArgs } from "./check-args.ts";
import { command, execute } from "./command.ts";
import { choice, path, toggle } from "./flags.ts";
import { manager } from "./manager.ts";
import { untilTerminated } from "./termination.ts";

const dir = path("DIR", "Where the sandbox keeps its files (default ~/.cache/captf/sandbox)");

async function sandboxIn(directory: string | undefined): Promise<SandboxDirectory> {
  const { cacheDirectory } = await import("../lib/sandbox/programs.ts");
  return new (await import("../lib/sandbox/directory.ts")).SandboxDirectory(directory ?? `${cacheDirectory()}/sandbox`);
}

const demo = command({
  meta: { description: "Provision and destroy the example cluster in a temporary sandbox" },
  examples: ["", "--keep"],
  args: { keep: toggle("Exit once the cluster is Ready, and leave the sandbox running") },
  run: async ({ keep }) => (await import("../lib/sandbox/demo.ts")).demo(keep, untilTerminated()),
});

const up = command({
  meta: { description: "Start a local Kubernetes control plane with CAPTF installed" },
  examples: ["--modules ./modules -- --retry-base-delay 5s"],
  args: {
    dir,
    modules: path(
      "DIR",
      "The modules: the image sandbox.local/NAME:TAG stands for DIR/NAME/TAG or DIR/NAME (default: the examples)",
    ),
    providers: path("DIR", "A mirror with extra providers"),
    runtime: choice("The program that runs the modules", "tofu", ["tofu", "terraform"]),
    "capi-crds": path("DIR", "Install the Cluster API CRDs from this directory instead of the minimal ones"),
    "no-capi": toggle("Do not run the stand-in for Cluster API"),
    "no-manager": toggle("Do not run the manager"),
    "no-node": toggle("Do not run the node, so pods stay pending"),
  },
  passthrough: "MANAGER FLAGS",
  async run(flags, { passthrough: managerFlags }) {
    await checkArgs(manager, "captf manager", managerFlags);
    const sandbox = await sandboxIn(flags.dir);
    const { modules, providers, runtime, "capi-crds": capiCrds } = flags;
    const parts = { capi: !flags["no-capi"], manager: !flags["no-manager"], node: !flags["no-node"] };
    const options = { modules, providers, runtime, capiCrds, managerFlags, ...parts };
    await (await import("../lib/sandbox/up.ts")).up(sandbox, options, untilTerminated());
    console.log(`The sandbox is ready.\n  export KUBECONFIG=${sandbox.kubeconfig()}`);
  },
});

const down = command({
  meta: { description: "Stop the sandbox's processes, and keep its files" },
  examples: [""],
  args: { dir },
  async run(flags) {
    const sandbox = await sandboxIn(flags.dir);
    const ran = await (await import("../lib/sandbox/down.ts")).down(sandbox);
    console.log(ran ? "The sandbox is down." : `No sandbox is running in ${sandbox.directory}.`);
  },
});

const node = command({
  meta: { description: "The sandbox's node, which up starts", hidden: true },
  args: { dir },
  async run(flags) {
    const sandbox = await sandboxIn(flags.dir);
    const info = sandbox.read();
    if (!info) throw new Error(`there is no sandbox in ${sandbox.directory}`);
    const { runNode } = await import("../lib/sandbox/node/kubelet.ts");
    await runNode({ sandbox, info, kube: sandbox.kube("node") }, untilTerminated());
  },
});

const capi = command({
  meta: { description: "The sandbox's stand-in for Cluster API, which up starts", hidden: true },
  args: { dir },
  async run(flags) {
    const { runCapi } = await import("../lib/sandbox/capi/controller.ts");
    await runCapi((await sandboxIn(flags.dir)).kube("capi"), untilTerminated());
  },
});

const lateManager = command({
  meta: {
    description: "Wait for the CRDs of Cluster API and then run the manager, as up does under --no-capi",
    hidden: true,
  },
  args: { dir },
  passthrough: "MANAGER FLAGS",
  async run(flags, { passthrough: managerFlags }) {
    console.log("Waiting for the CRDs of Cluster API.");
    await (await import("../lib/sandbox/capi/installed.ts")).waitForCapi((await sandboxIn(flags.dir)).kube());
    return execute(manager, await checkArgs(manager, "captf manager", managerFlags));
  },
});

export const sandbox = command({
  meta: { description: "Run a real Kubernetes control plane on this machine, for demos, tests and module authors" },
  standalone: true,
  examples: ["demo"],
  subCommands: { demo, up, down, node, capi, "late-manager": lateManager },
});
