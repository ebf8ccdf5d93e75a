import { command } from "./command.ts";

export const captf = command({
  meta: {
    description: "A Cluster API provider that runs Terraform and OpenTofu modules. Use --version to print its version.",
  },
  examples: ["ctl sandbox demo", "ctl status -A"],
  subCommands: {
    manager: async () => (await import("./manager.ts")).manager,
    runner: async () => (await import("./runner.ts")).runner,
    ctl: async () => (await import("./ctl.ts")).ctl,
    crds: async () => (await import("./crds.ts")).crds,
  },
});
