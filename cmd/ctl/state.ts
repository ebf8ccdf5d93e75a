import { LAYOUTS } from "../../lib/api/layout.ts";
import { command } from "../command.ts";
import { choice, optional, positional, textFlag, whole } from "../flags.ts";
import { REF, reading, writing } from "./common.ts";

const serial = optional(whole("Read the backup with this serial instead of the current state", 0, 0));
const reads = (): Promise<typeof import("../../lib/ctl/commands/state.ts")> =>
  import("../../lib/ctl/commands/state.ts");

const backups = reading(
  { meta: { description: "List the backups of the state" }, args: { REF }, examples: ["tm/worker-0"] },
  async (ctl, [ref = ""]) => (await reads()).showBackups(ctl, ref),
);

const list = reading(
  {
    meta: { description: "List the resources in the state" },
    args: { REF, serial },
    examples: ["prod", "prod --serial 12"],
  },
  async (ctl, [ref = ""], flags) => (await reads()).showResources(ctl, ref, flags.serial),
);

const diff = reading(
  {
    meta: { description: "Show what differs between two serials. Prints the names of attributes, never their values." },
    args: {
      REF,
      from: optional(whole("The older serial (default: the backup before --to)", 0, 0)),
      to: optional(whole("The newer serial (default: the current state)", 0, 0)),
    },
    examples: ["prod", "prod --from 9 --to 12"],
  },
  async (ctl, [ref = ""], flags) => (await reads()).showStateDiff(ctl, ref, flags),
);

const pull = reading(
  {
    meta: { description: "Print the state, including any secrets in it" },
    args: { REF, serial },
    examples: ["prod > prod.tfstate"],
  },
  async (ctl, [ref = ""], flags) => (await reads()).pullState(ctl, ref, flags.serial),
);

const push = writing(
  {
    meta: {
      description:
        "Adopt existing infrastructure from its state file. The object is then held, so that nothing is applied before you review it.",
    },
    args: {
      REF,
      file: { ...textFlag("FILE", "The state file (default: the standard input)"), alias: "f" },
      module: textFlag("ADDRESS", "The module's address in that state (default: the root module)"),
      layout: optional(
        choice(
          "The layout of the object's image (default: that of the object's state, or else of its image)",
          "generated",
          [...LAYOUTS],
        ),
      ),
    },
    examples: ["prod -f terraform.tfstate --wait", "prod -f terraform.tfstate --module module.network"],
    many: { refuse: "a state file belongs to one object" },
  },
  async (ctl, [ref = ""], flags) =>
    (await import("../../lib/ctl/commands/state-push.ts")).planStatePush(ctl, ref, flags),
);

const rm = writing(
  {
    meta: {
      description:
        "Remove one resource from the state without destroying it. The object is then held, so that nothing is applied before you review it.",
    },
    args: { REF, ADDRESS: positional("The resource's address in the module") },
    examples: ["prod aws_eip.old --wait"],
    many: "objects",
  },
  async (ctl, [ref = "", address = ""]) =>
    (await import("../../lib/ctl/commands/state-rm.ts")).planStateRm(ctl, ref, address),
);

export const state = command({
  meta: { description: "Read and edit an object's state" },
  examples: ["list prod", "backups tm/worker-0"],
  subCommands: {
    backups,
    list,
    diff,
    pull,
    push,
    rm,
  },
});
