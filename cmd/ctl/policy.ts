import { processTerminal } from "../../lib/term/terminal.ts";
import { command } from "../command.ts";
import { path, repeated, required } from "../flags.ts";
import { CONNECTION } from "./common.ts";

const test = command({
  meta: {
    description:
      "Evaluate the rules of policies on a plan. Exits with 3 if the plan needs an approval, 4 if it is denied, and 1 on an error.",
  },
  args: {
    file: { ...required(repeated(path("FILE", "TerraformPolicies in YAML or JSON; may be repeated"))), alias: "f" },
    plan: required(path("FILE", "The output of tofu show -json or terraform show -json for a saved plan")),
    object: path("FILE", "The manifest that rules see as object (default: a TerraformCluster with no labels)"),
    output: CONNECTION.output,
  },
  examples: ["-f policy.yaml --plan plan.json", "-f policy.yaml --plan plan.json --object pool.yaml -o json"],
  async run(flags) {
    const { runPolicyTest } = await import("../../lib/ctl/commands/policy-test.ts");
    return runPolicyTest({ output: flags.output, terminal: processTerminal() }, flags);
  },
});

export const policy = command({
  meta: { description: "Try out TerraformPolicies. This needs no cluster." },
  examples: ["test -f policy.yaml --plan plan.json"],
  standalone: true,
  subCommands: { test },
});
