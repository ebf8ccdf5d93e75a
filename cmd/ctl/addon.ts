import { command } from "../command.ts";
import { path, positional, required, toggle } from "../flags.ts";
import { untilTerminated } from "../termination.ts";
import { CONSENT, reading, writing } from "./common.ts";

const NAME = positional("The name of a KubernetesApply");
const expose = toggle("Allow port forwards to listen on addresses other than loopback");

const run = reading(
  {
    meta: {
      description:
        "Apply the add-ons in a file to the current context, and apply them again whenever they change. Streams their logs and forwards their ports. Ctrl-C stops the command and leaves the applied objects in place.",
    },
    args: {
      file: {
        ...required(path("FILE", "The file with the KubernetesApply objects and the objects that they refer to")),
        alias: "f",
      },
      once: toggle("Apply once and exit"),
      delete: toggle("Delete the applied objects, or run deleteCmd, and exit"),
      expose,
      yes: CONSENT.yes,
    },
    examples: ["-f cni.yaml", "-f cni.yaml --context dev --once --yes -o json", "-f cni.yaml --delete"],
  },
  async (ctl, _args, flags) => (await import("../../lib/ctl/addon/run.ts")).runAddonFile(ctl, flags, untilTerminated),
);

const attach = reading(
  {
    meta: { description: "Stream the logs and forward the ports of an add-on that the manager applies" },
    args: { NAME, expose },
    examples: ["cni -n prod"],
  },
  async (ctl, [name = ""], flags) =>
    (await import("../../lib/ctl/addon/attach.ts")).attachToAddon(ctl, name, flags.expose, untilTerminated()),
);

const trigger = writing(
  {
    meta: {
      description: "Make the manager apply an add-on again, by pressing one of the buttons in its restartOn.uiButtons",
    },
    args: { NAME, BUTTON: positional("The name of a UIButton") },
    examples: ["cni reapply --wait"],
    many: "addons",
  },
  async (ctl, [name = "", button = ""]) =>
    (await import("../../lib/ctl/addon/trigger.ts")).planTrigger(ctl, name, button),
);

export const addon = command({
  meta: { description: "Run add-ons from a file, or work with those that the manager applies" },
  examples: ["run -f cni.yaml", "attach cni"],
  subCommands: { run, attach, trigger },
});
