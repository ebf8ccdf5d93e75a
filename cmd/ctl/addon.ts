import { type Argument, command } from "../command.ts";
import { path, required, toggle } from "../flags.ts";
import { untilTerminated } from "../termination.ts";
import { CONSENT, reading, writing } from "./common.ts";

const NAME: Argument = { name: "NAME" };
const expose = toggle("Let port forwards listen on an address that is not loopback");

const run = reading(
  {
    description:
      "Apply the add-ons of a file to the current context, and again on each change. Streams their logs and forwards their ports. Ctrl-C leaves what was applied.",
    flags: {
      file: { ...required(path("FILE", "KubernetesApply documents, and those that they name")), short: "f" },
      once: toggle("Apply, and end"),
      delete: toggle("Remove what was applied, or run deleteCmd, and end"),
      expose,
      yes: CONSENT.yes,
    },
    examples: ["-f cni.yaml", "-f cni.yaml --context dev --once --yes -o json", "-f cni.yaml --delete"],
  },
  async (ctl, _args, flags) => (await import("../../lib/ctl/addon/run.ts")).runAddonFile(ctl, flags, untilTerminated),
);

const attach = reading(
  {
    description: "Stream the logs and forward the ports of an add-on that the manager keeps",
    args: [NAME],
    flags: { expose },
    examples: ["cni -n prod"],
  },
  async (ctl, [name = ""], flags) =>
    (await import("../../lib/ctl/addon/attach.ts")).attachToAddon(ctl, name, flags.expose, untilTerminated()),
);

const trigger = writing(
  {
    description: "Have the manager apply an add-on again, by one of its restartOn.uiButtons",
    args: [NAME, { name: "BUTTON" }],
    examples: ["cni reapply --wait"],
  },
  async (ctl, [name = "", button = ""]) =>
    (await import("../../lib/ctl/addon/trigger.ts")).planTrigger(ctl, name, button),
);

export const addon = command({
  description: "Try an add-on from a file, or work with one that the manager keeps",
  examples: ["run -f cni.yaml", "attach cni"],
  subcommands: { run: () => run, attach: () => attach, trigger: () => trigger },
});
