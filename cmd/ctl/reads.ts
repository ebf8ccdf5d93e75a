import { OPERATIONS } from "../../lib/api/contract.ts";
import { choice, duration, optional, repeated, text, toggle } from "../flags.ts";
import { CLUSTER, REF, reading } from "./common.ts";

export const READS = {
  status: reading(
    {
      description: "Show clusters, machines, pools and add-ons as a tree. Exits with 3 when one waits for a person.",
      args: [{ ...CLUSTER, optional: true }],
      flags: { watch: { ...toggle("Keep it up to date until interrupted"), short: "w" } },
      examples: ["-A", "prod --watch"],
      fleetWide: true,
    },
    async (ctl, [cluster], { watch }) =>
      (await import("../../lib/ctl/commands/status.ts")).showStatus(ctl, cluster, watch),
  ),
  explain: reading(
    {
      description: "Tell what happens next, what is in the way, and what ends that",
      args: [REF],
      examples: ["tm/worker-0", "kapp/cni", "prod -o json"],
    },
    async (ctl, [ref = ""]) => {
      const addon = (await import("../../lib/ctl/refs.ts")).addonNameIn(ref);
      if (addon) return (await import("../../lib/ctl/commands/explain-addon.ts")).explainAddon(ctl, addon);
      return (await import("../../lib/ctl/commands/explain.ts")).explainObject(ctl, ref);
    },
  ),
  plan: reading(
    { description: "Show the waiting plan, deletes and replacements first", args: [REF], examples: ["prod"] },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/plan.ts")).showPlan(ctl, ref),
  ),
  history: reading(
    {
      description: "Show what the manager, the Jobs and people have done",
      args: [REF],
      flags: {
        since: optional(duration("Only what is newer than this", "")),
        reason: repeated(text("REASON", "Only this reason; may be repeated")),
        warnings: toggle("Only warnings"),
      },
      examples: ["prod --since 2h", "tm/worker-0 --warnings", "prod --reason Approved"],
    },
    async (ctl, [ref = ""], flags) => (await import("../../lib/ctl/commands/history.ts")).showHistory(ctl, ref, flags),
  ),
  logs: reading(
    {
      description: "Print the log of the running or latest Job",
      args: [REF],
      flags: {
        follow: { ...toggle("Go on until the Job ends"), short: "f" },
        op: {
          ...optional(choice(`Only a Job of this operation: ${OPERATIONS.join(", ")}`, "apply", [...OPERATIONS])),
          value: "OP",
        },
      },
      examples: ["tm/worker-0 -f", "prod --op drift"],
    },
    async (ctl, [ref = ""], flags) => (await import("../../lib/ctl/commands/logs.ts")).showLogs(ctl, ref, flags),
  ),
  inputs: reading(
    {
      description: "Compare the recorded inputs with the current ones. Sensitive values are masked.",
      args: [REF],
      examples: ["prod", "tmp/pool-a -o wide"],
    },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/inputs.ts")).showInputs(ctl, ref),
  ),
};
