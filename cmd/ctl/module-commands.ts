import type { Printer, View } from "../../lib/ctl/print.ts";
import { printable } from "../../lib/encoding/text.ts";
import type { TestCaller } from "../../lib/module/test/index.ts";
import { processTerminal } from "../../lib/term/terminal.ts";
import type { Invocation } from "../command.ts";
import { command } from "../command.ts";
import {
  choice,
  duration,
  kubeName,
  matching,
  optional,
  path,
  positional,
  repeated,
  textFlag,
  toggle,
  whole,
} from "../flags.ts";
import { untilTerminated } from "../termination.ts";
import { CONNECTION, CONSENT } from "./common.ts";
import { INCLUDE, INIT_LAYOUT, LAYOUT, ROLE, ROOT_FLAGS, withDefaultLayout } from "./module-flags.ts";

export const moduleInit = command({
  meta: {
    description:
      "Write a starter module that follows the module contract, or the outputs that an existing root module lacks. No file is overwritten.",
  },
  args: {
    DIR: positional("Where to write it (default: the current directory)", { required: false }),
    role: ROLE,
    layout: INIT_LAYOUT,
  },
  examples: ["--role cluster", "modules/machine --role machine", "envs/prod --role cluster"],
  async run({ role, layout }, { args: [directory] }) {
    const { initModule } = await import("../../lib/module/init.ts");
    for (const file of initModule(directory || ".", role, layout)) console.log(`Wrote ${printable(file)}`);
    return 0;
  },
});

const { output } = CONNECTION;
const { yes } = CONSENT;

async function report<T extends { passed: boolean }>(
  format: Printer["output"],
  data: T,
  view: View<T>,
): Promise<number> {
  const { show } = await import("../../lib/ctl/print.ts");
  show({ output: format, terminal: processTerminal() }, data, view);
  return data.passed ? 0 : 1;
}

function callerOf({ words }: Invocation, consent: boolean): TestCaller {
  return { terminal: processTerminal(), program: words.slice(0, -1).join(" "), yes: consent };
}

export const moduleLint = command({
  meta: { description: "Check a module's directory or image against the module contract. Nothing is run." },
  args: {
    "DIR|IMAGE": positional("A directory, an image reference or an OCI archive"),
    role: ROLE,
    runtime: optional(
      choice("Read the files as OpenTofu or as Terraform does (default: the one in the image, or tofu)", "tofu", [
        "tofu",
        "terraform",
      ]),
    ),
    layout: LAYOUT,
    "build-context": ROOT_FLAGS["build-context"],
    include: INCLUDE,
    strict: toggle("Fail on warnings too"),
    output,
  },
  examples: [". --role machine --strict", "registry.example.com/machine:v1 --role machine -o json"],
  async run(flags, { args: [target = ""] }) {
    const { lint } = await import("../../lib/module/lint/index.ts");
    const found = await lint(target, withDefaultLayout(target, flags), untilTerminated);
    return report(flags.output, found, (await import("../../lib/module/lint/view.ts")).lintView);
  },
});

export const moduleShow = command({
  meta: { description: "Print the variables, outputs and providers of an image that module build made" },
  args: { IMAGE: positional("An image reference or an OCI archive"), output },
  examples: ["registry.example.com/machine:v1", "module-image.tar -o json"],
  async run(flags, { args: [image = ""] }) {
    const { describeModule, moduleView } = await import("../../lib/module/show.ts");
    const { show } = await import("../../lib/ctl/print.ts");
    show({ output: flags.output, terminal: processTerminal() }, await describeModule(image), moduleView);
    return 0;
  },
});

export const moduleTest = command({
  meta: {
    description: "Apply a module, check its outputs and its next plan, and destroy it. This creates real resources.",
  },
  args: {
    DIR: positional("The module's directory"),
    role: ROLE,
    layout: LAYOUT,
    ...ROOT_FLAGS,
    include: INCLUDE,
    var: { ...repeated(matching("NAME=TEXT", "A variable; may be repeated", "[^=]+=[^]*", "NAME=TEXT")), secret: true },
    "var-file": repeated(path("FILE", "Variables in YAML, JSON or *.tfvars; may be repeated")),
    "secret-var-file": repeated(
      path("FILE", "Like --var-file, but the values are sensitive, as if they came from a Secret"),
    ),
    exports: path("FILE", "The cluster's exports in YAML or JSON, for a control plane, machine or pool (default {})"),
    "bootstrap-data": path("FILE", "The bootstrap data of a machine or pool (default: an empty cloud-config)"),
    "bootstrap-format": textFlag("FORMAT", "The format of the bootstrap data (default cloud-config)"),
    "failure-domain": repeated(textFlag("NAME", "The failure domain of a machine; may be repeated for a pool")),
    "control-plane": optional(toggle("Test the module as a control plane machine")),
    replicas: optional(whole("The size of a pool (default 1)", 1, 0)),
    "kubernetes-version": textFlag("VERSION", "The value of the input kubernetes_version"),
    name: kubeName("The object's name (default: captf-test- and a random suffix)"),
    cluster: kubeName("The Cluster's name (default: the object's)"),
    runtime: textFlag("PROGRAM", "tofu, terraform or a path (default: the first of those on PATH)"),
    providers: path("DIR", "Take providers only from this mirror"),
    wait: duration("How long the outputs may stay pending", "5m", 0),
    yes,
    output,
  },
  examples: [
    ". --role cluster --var region=eu-west-1",
    ". --role machine --exports exports.yaml --var-file test.tfvars --yes",
  ],
  async run(flags, invocation) {
    const { testModule } = await import("../../lib/module/test/index.ts");
    const [directory = ""] = invocation.args;
    const tested = await testModule(callerOf(invocation, flags.yes), directory, withDefaultLayout(directory, flags));
    return report(flags.output, tested, (await import("../../lib/module/test/report.ts")).testView);
  },
});

export const moduleDestroy = command({
  meta: { description: "Destroy the resources that a test left behind" },
  args: { FOLDER: positional("The folder that the test printed"), yes, output },
  examples: ["~/.local/state/captf/module-tests/captf-test-3f9a1c-Xk2pQz"],
  async run(flags, invocation) {
    const { destroyUnfinishedTest } = await import("../../lib/module/test/index.ts");
    const done = await destroyUnfinishedTest(callerOf(invocation, flags.yes), invocation.args[0] ?? "");
    return report(flags.output, done, (await import("../../lib/module/test/report.ts")).testView);
  },
});
