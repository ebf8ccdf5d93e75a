import { DIGEST } from "../../lib/api/contract.ts";
import { UsageError } from "../../lib/term/usage-error.ts";
import { duration, type Flag, matching, positional, required, toggle, whole } from "../flags.ts";
import { CLUSTER, REF, writing } from "./common.ts";

const digest = matching("DIGEST", "The image's digest", DIGEST, "sha256: and 64 hex digits");
const planHash = (description: string): Flag<string> =>
  matching("HASH", description, "[0-9a-f]{64}", "a whole plan hash of 64 hex digits");
const unverified = toggle("Do not check that the registry has the digest");

export const WRITES = {
  approve: writing(
    {
      meta: { description: "Show the plan that awaits approval, and approve exactly that plan" },
      args: {
        REF,
        plan: planHash("Approve only if the plan has this hash"),
        preview: planHash("Approve the plan of a preview, ahead of the change"),
        "valid-for": duration("With --preview: how long the approval waits for its plan", "72h"),
      },
      examples: ["prod --wait", "-l env=staging", "-A --max-parallel 5"],
      many: {
        async plan(ctl, flags) {
          const hashed = flags.plan ? "plan" : flags.preview && "preview";
          if (hashed) throw new UsageError(`a plan's hash belongs to one object; name it, or leave out --${hashed}`);
          return (await import("../../lib/ctl/commands/fleet.ts")).planApproveSelection(ctl, flags);
        },
      },
    },
    async (ctl, [ref = ""], { plan, preview, "valid-for": validFor }) => {
      if (plan && preview) throw new UsageError("give either --plan or --preview, not both");
      return preview
        ? (await import("../../lib/ctl/commands/approve-preview.ts")).planApprovePreview(ctl, ref, preview, validFor)
        : (await import("../../lib/ctl/commands/plan.ts")).planApprove(ctl, ref, plan);
    },
  ),
  suspend: writing(
    {
      meta: { description: "Stop starting Jobs for a cluster, or for one control plane, machine or pool" },
      args: { REF },
      examples: ["prod", "tmp/pool-a", "-A -l env=prod"],
      many: "clusters",
    },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/pause.ts")).planSuspend(ctl, ref),
  ),
  resume: writing(
    {
      meta: { description: "Start Jobs again after suspend" },
      args: { REF },
      examples: ["prod", "tmp/pool-a"],
      many: "clusters",
    },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/pause.ts")).planResume(ctl, ref),
  ),
  mode: writing(
    {
      meta: { description: "Choose whether every change of a cluster or pool waits for approval" },
      args: { REF, MODE: positional("Manual or Automatic", { options: ["Manual", "Automatic"] }) },
      examples: ["prod Manual", "-l env=prod Manual"],
      many: "mutable",
    },
    async (ctl, [ref = "", policy = ""]) => (await import("../../lib/ctl/commands/mode.ts")).planMode(ctl, ref, policy),
  ),
  pin: writing(
    {
      meta: { description: "Pin an object to one image digest. Needs --verify or --unverified." },
      args: {
        REF,
        digest: required(digest),
        verify: toggle("Check that the registry has the digest"),
        unverified,
        force: toggle("Replace a pin that someone else owns"),
      },
      examples: ['prod --digest "$DIGEST" --verify'],
      many: "sameRepository",
    },
    async (ctl, [ref = ""], flags) => (await import("../../lib/ctl/commands/pin.ts")).planPin(ctl, ref, flags),
  ),
  release: writing(
    {
      meta: { description: "Make a pin temporary: the digest stays until spec.source.image changes" },
      args: { REF, float: toggle("Remove the pin instead") },
      examples: ["prod", "prod --float"],
      many: "objects",
    },
    async (ctl, [ref = ""], { float }) => (await import("../../lib/ctl/commands/pin.ts")).planRelease(ctl, ref, float),
  ),
  strip: writing(
    {
      meta: { description: "Remove the pins of a cluster, its machines and its pools" },
      args: {
        CLUSTER,
        "include-held": toggle("Also remove pins that users have set"),
        suspend: toggle("Suspend the cluster first"),
      },
      examples: ["prod --include-held --suspend"],
      many: "wholeClusters",
    },
    async (ctl, [ref = ""], flags) => (await import("../../lib/ctl/commands/strip.ts")).planStrip(ctl, ref, flags),
  ),
  "force-admit": writing(
    {
      meta: {
        description:
          "Switch to the digest that the image's tag points to now. The next apply skips the retry backoff and Manual approval, but a plan that deletes resources still needs approval.",
      },
      args: { REF, digest: { ...digest, description: "Switch to this digest instead" }, unverified },
      examples: ["prod --wait"],
      many: (flags) => (flags.digest ? "sameRepository" : "objects"),
    },
    async (ctl, [ref = ""], flags) => (await import("../../lib/ctl/commands/pin.ts")).planForceAdmit(ctl, ref, flags),
  ),
  run: writing(
    {
      meta: {
        description:
          "Start a drift check, a refresh, a one-time fix of reported drift, or a retry. A retry also ends a hold.",
      },
      args: {
        REF,
        ACTION: positional("drift, refresh, remediate or retry", {
          options: ["drift", "refresh", "remediate", "retry"],
        }),
      },
      examples: ["prod drift --wait", "tm/worker-0 retry", "-A --kind tc drift"],
      many: "objects",
    },
    async (ctl, [ref = "", request = ""]) => (await import("../../lib/ctl/commands/run.ts")).planRun(ctl, ref, request),
  ),
  cancel: writing(
    {
      meta: { description: "Stop an object's Job so that it saves its state, and hold the object until you retry" },
      args: { REF },
      examples: ["tm/worker-0 --wait"],
      many: "objects",
    },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/cancel.ts")).planCancel(ctl, ref),
  ),
  restore: writing(
    {
      meta: { description: "Replace the state with one of its backups" },
      args: { REF, serial: required(whole("The backup's serial", 0, 0)) },
      examples: ["tm/worker-0 --serial 12 --wait"],
      many: { refuse: "a serial belongs to the state of one object" },
    },
    async (ctl, [ref = ""], { serial }) =>
      (await import("../../lib/ctl/commands/restore.ts")).planRestore(ctl, ref, serial),
  ),
  unlock: writing(
    {
      meta: { description: "Remove a state lock that was left by a run that has ended" },
      args: { REF },
      examples: ["prod"],
      many: "objects",
    },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/unlock.ts")).planUnlock(ctl, ref),
  ),
  retain: writing(
    {
      meta: { description: "Allow an object to be deleted without destroying its infrastructure" },
      args: { REF },
      examples: ["tm/worker-0"],
      many: "objects",
    },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/retain.ts")).planRetain(ctl, ref),
  ),
};
