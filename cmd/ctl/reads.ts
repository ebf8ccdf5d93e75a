import { OPERATIONS } from "../../lib/api/contract.ts";
import { UsageError } from "../../lib/term/usage-error.ts";
import { choice, duration, optional, positional, repeated, textFlag, toggle } from "../flags.ts";
import { REF, reading, SELECTION, selectable } from "./common.ts";

export const READS = {
  status: reading(
    {
      meta: {
        description:
          "Show clusters, machines, pools and add-ons as a tree. Exits with 3 if any of them needs someone to act.",
      },
      args: {
        CLUSTER: positional("Only this Cluster", { required: false }),
        watch: { ...toggle("Keep updating the output until interrupted"), alias: "w" },
      },
      examples: ["-A", "prod --watch"],
      fleetWide: true,
    },
    async (ctl, [cluster], { watch }) =>
      (await import("../../lib/ctl/commands/status.ts")).showStatus(ctl, cluster, watch),
  ),
  explain: reading(
    {
      meta: { description: "Explain what happens next, what blocks it, and how to unblock it" },
      args: { REF },
      examples: ["tm/worker-0", "kapp/cni", "prod -o json"],
    },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/explain/index.ts")).showExplanation(ctl, ref),
  ),
  plan: reading(
    {
      meta: {
        description:
          "Show the plan that awaits approval, with deletions and replacements first. With no REF, list the waiting plans, with like changes grouped.",
      },
      args: { REF: selectable({ ...REF, required: false }), ...SELECTION },
      examples: ["prod", "-A", "-l env=prod -o json"],
      fleetWide: true,
    },
    async (ctl, [ref], flags) => {
      if (!ref) return (await import("../../lib/ctl/commands/fleet.ts")).showPlanGroups(ctl, flags);
      if (flags.kind) throw new UsageError("give either REF or --kind, not both");
      return (await import("../../lib/ctl/commands/plan.ts")).showPlan(ctl, ref);
    },
  ),
  history: reading(
    {
      meta: { description: "Show what the manager, Jobs and users have done to an object" },
      args: {
        REF,
        since: optional(duration("Show only entries newer than this", "")),
        reason: repeated(textFlag("REASON", "Show only entries with this reason; may be repeated")),
        warnings: toggle("Show only warnings"),
      },
      examples: ["prod --since 2h", "tm/worker-0 --warnings", "prod --reason Approved"],
    },
    async (ctl, [ref = ""], flags) => (await import("../../lib/ctl/commands/history.ts")).showHistory(ctl, ref, flags),
  ),
  logs: reading(
    {
      meta: { description: "Print the log of the running or latest Job" },
      args: {
        REF,
        follow: { ...toggle("Stream the log until the Job ends"), alias: "f" },
        op: {
          ...optional(choice(`Choose a Job of this operation: ${OPERATIONS.join(", ")}`, "apply", [...OPERATIONS])),
          valueHint: "OP",
        },
      },
      examples: ["tm/worker-0 -f", "prod --op drift"],
    },
    async (ctl, [ref = ""], flags) => (await import("../../lib/ctl/commands/logs.ts")).showLogs(ctl, ref, flags),
  ),
  inputs: reading(
    {
      meta: { description: "Compare the recorded inputs with the current ones. Sensitive values are masked." },
      args: { REF },
      examples: ["prod", "tmp/pool-a -o wide"],
    },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/inputs.ts")).showInputs(ctl, ref),
  ),
};
