import { DIGEST } from "../../lib/api/contract.ts";
import { matching, required, toggle, whole } from "../flags.ts";
import { CLUSTER, REF, writing } from "./common.ts";

const digest = matching("DIGEST", "The image's digest", DIGEST, "sha256: and 64 hex digits");
const unverified = toggle("Do not ask the registry whether it has the digest");

export const WRITES = {
  approve: writing(
    {
      description: "Show the waiting plan, and approve exactly that one",
      args: [REF],
      flags: {
        plan: matching("HASH", "Refuse any plan but this one", "[0-9a-f]{64}", "a whole plan hash of 64 hex digits"),
      },
      examples: ["prod --wait"],
    },
    async (ctl, [ref = ""], { plan }) =>
      (await import("../../lib/ctl/commands/approve.ts")).planApprove(ctl, ref, plan),
  ),
  suspend: writing(
    {
      description: "Start no more Jobs for a cluster, or for one machine or pool",
      args: [REF],
      examples: ["prod", "tmp/pool-a"],
    },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/pause.ts")).planSuspend(ctl, ref),
  ),
  resume: writing(
    { description: "Undo suspend", args: [REF], examples: ["prod", "tmp/pool-a"] },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/pause.ts")).planResume(ctl, ref),
  ),
  mode: writing(
    {
      description: "Choose whether every change of a cluster or pool waits for approval",
      args: [REF, { name: "Manual|Automatic", choices: ["Manual", "Automatic"] }],
      examples: ["prod Manual"],
    },
    async (ctl, [ref = "", policy = ""]) => (await import("../../lib/ctl/commands/mode.ts")).planMode(ctl, ref, policy),
  ),
  pin: writing(
    {
      description: "Hold an object on one image digest. Needs --verify or --unverified.",
      args: [REF],
      flags: {
        digest: required(digest),
        verify: toggle("Ask the registry whether it has the digest"),
        unverified,
        force: toggle("Displace another holder"),
      },
      examples: ['prod --digest "$DIGEST" --verify'],
    },
    async (ctl, [ref = ""], flags) => (await import("../../lib/ctl/commands/pin.ts")).planPin(ctl, ref, flags),
  ),
  release: writing(
    {
      description: "Hand a pin to the manager, which keeps it until the image changes",
      args: [REF],
      flags: { float: toggle("Remove the pin instead") },
      examples: ["prod", "prod --float"],
    },
    async (ctl, [ref = ""], { float }) =>
      (await import("../../lib/ctl/commands/release.ts")).planRelease(ctl, ref, float),
  ),
  strip: writing(
    {
      description: "Remove the pins of a cluster, its machines and its pools",
      args: [CLUSTER],
      flags: { "include-held": toggle("Remove hand pins too"), suspend: toggle("Suspend the cluster first") },
      examples: ["prod --include-held --suspend"],
    },
    async (ctl, [ref = ""], flags) => (await import("../../lib/ctl/commands/strip.ts")).planStrip(ctl, ref, flags),
  ),
  "force-admit": writing(
    {
      description:
        "Admit what the tag points to now. One apply passes backoff and Manual, but never the guard against deletes.",
      args: [REF],
      flags: { digest: { ...digest, description: "Admit this digest instead" }, unverified },
      examples: ["prod --wait"],
    },
    async (ctl, [ref = ""], flags) =>
      (await import("../../lib/ctl/commands/force-admit.ts")).planForceAdmit(ctl, ref, flags),
  ),
  run: writing(
    {
      description: "Check for drift, refresh, undo reported drift once, or retry now. A retry also ends a hold.",
      args: [REF, { name: "drift|refresh|remediate|retry", choices: ["drift", "refresh", "remediate", "retry"] }],
      examples: ["prod drift --wait", "tm/worker-0 retry"],
    },
    async (ctl, [ref = "", request = ""]) => (await import("../../lib/ctl/commands/run.ts")).planRun(ctl, ref, request),
  ),
  cancel: writing(
    {
      description: "Hold an object, and stop its Job so that the state is saved",
      args: [REF],
      examples: ["tm/worker-0 --wait"],
    },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/cancel.ts")).planCancel(ctl, ref),
  ),
  restore: writing(
    {
      description: "Put a backup in place of the state",
      args: [REF],
      flags: { serial: required(whole("The backup's serial", 0, 0)) },
      examples: ["tm/worker-0 --serial 12 --wait"],
    },
    async (ctl, [ref = ""], { serial }) =>
      (await import("../../lib/ctl/commands/restore.ts")).planRestore(ctl, ref, serial),
  ),
  unlock: writing(
    { description: "Remove the state lock of a run that is dead", args: [REF], examples: ["prod"] },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/unlock.ts")).planUnlock(ctl, ref),
  ),
  retain: writing(
    {
      description: "Let an object be deleted with its infrastructure left running",
      args: [REF],
      examples: ["tm/worker-0"],
    },
    async (ctl, [ref = ""]) => (await import("../../lib/ctl/commands/retain.ts")).planRetain(ctl, ref),
  ),
};
