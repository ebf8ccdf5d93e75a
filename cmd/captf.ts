import { command } from "./command.ts";

export const captf = command({
  description: "A Cluster API provider that runs Terraform and OpenTofu modules. --version prints its version.",
  examples: ["ctl sandbox demo", "ctl status -A"],
  subcommands: {
    manager: async () => (await import("./manager.ts")).manager,
    runner: async () => (await import("./runner.ts")).runner,
    ctl: async () => (await import("./ctl.ts")).ctl,
    crds: async () => (await import("./crds.ts")).crds,
  },
});
