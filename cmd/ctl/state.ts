import { command } from "../command.ts";
import { optional, path, required, text, whole } from "../flags.ts";
import { REF, reading, writing } from "./common.ts";

const serial = optional(whole("Read the backup of this serial", 0, 0));
const reads = (): Promise<typeof import("../../lib/ctl/commands/state.ts")> =>
  import("../../lib/ctl/commands/state.ts");

const backups = reading(
  { description: "List the backups", args: [REF], examples: ["tm/worker-0"] },
  async (ctl, [ref = ""]) => (await reads()).showBackups(ctl, ref),
);

const list = reading(
  { description: "List the resources", args: [REF], flags: { serial }, examples: ["prod", "prod --serial 12"] },
  async (ctl, [ref = ""], flags) => (await reads()).showResources(ctl, ref, flags.serial),
);

const diff = reading(
  {
    description: "Show what differs between two serials. It names attributes, and prints no values.",
    args: [REF],
    flags: {
      from: optional(whole("The older serial (default: the backup before --to)", 0, 0)),
      to: optional(whole("The newer serial (default: the current state)", 0, 0)),
    },
    examples: ["prod", "prod --from 9 --to 12"],
  },
  async (ctl, [ref = ""], flags) => (await reads()).showStateDiff(ctl, ref, flags),
);

const pull = reading(
  {
    description: "Print the raw state, secrets and all",
    args: [REF],
    flags: { serial },
    examples: ["prod > prod.tfstate"],
  },
  async (ctl, [ref = ""], flags) => (await reads()).pullState(ctl, ref, flags.serial),
);

const push = writing(
  {
    description:
      "Adopt existing infrastructure from its state file. The object is held, so nothing applies unreviewed.",
    args: [REF],
    flags: {
      file: { ...required(path("FILE", "The state file")), short: "f" },
      module: text("ADDRESS", "Where the module is in that state (default: it is the root)"),
    },
    examples: ["prod -f terraform.tfstate --wait", "prod -f terraform.tfstate --module module.network"],
  },
  async (ctl, [ref = ""], flags) =>
    (await import("../../lib/ctl/commands/state-push.ts")).planStatePush(ctl, ref, flags),
);

const rm = writing(
  {
    description: "Forget one resource, and leave it running. The object is held, so nothing applies unreviewed.",
    args: [REF, { name: "ADDRESS" }],
    examples: ["prod aws_eip.old --wait"],
  },
  async (ctl, [ref = "", address = ""]) =>
    (await import("../../lib/ctl/commands/state-rm.ts")).planStateRm(ctl, ref, address),
);

export const state = command({
  description: "Read and edit an object's state",
  examples: ["list prod", "backups tm/worker-0"],
  subcommands: {
    backups: () => backups,
    list: () => list,
    diff: () => diff,
    pull: () => pull,
    push: () => push,
    rm: () => rm,
  },
});
