import { command } from "./command.ts";
import { CONNECTION, reading } from "./ctl/common.ts";
import { completion } from "./ctl/completion.ts";
import { diff } from "./ctl/diff.ts";
import { READS } from "./ctl/reads.ts";
import { state } from "./ctl/state.ts";
import { TRANSFERS } from "./ctl/transfer.ts";
import { WRITES } from "./ctl/writes.ts";

const doctor = reading(
  {
    meta: {
      description: "Check the installation, and whether clusterctl move is safe now. Exits with 1 when a check fails.",
    },
    examples: ["-A", "-n prod -o json"],
    fleetWide: true,
  },
  async (ctl) => (await import("../lib/ctl/doctor/index.ts")).runDoctor(ctl),
);

export const ctl = command({
  meta: {
    description:
      "Show what is stuck and why, and fix it. A REF is tc/NAME, tcp/NAME, tm/NAME or tmp/NAME, or the name of a Cluster.",
  },
  examples: ["status -A", "explain tm/worker-0", "approve prod"],
  args: CONNECTION,
  subCommands: {
    ...READS,
    diff,
    ...WRITES,
    ...TRANSFERS,
    state,
    addon: async () => (await import("./ctl/addon.ts")).addon,
    sandbox: async () => (await import("./sandbox.ts")).sandbox,
    install: async () => (await import("./ctl/install.ts")).install,
    module: async () => (await import("./ctl/module.ts")).module,
    policy: async () => (await import("./ctl/policy.ts")).policy,
    doctor,
    completion,
  },
});
