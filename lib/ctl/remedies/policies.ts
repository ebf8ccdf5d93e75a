import { editInputs } from "./dependencies.ts";
import type { Remedies, Remedy, RemedyTools } from "./remedy.ts";
import { fixWith, inspectWith } from "./remedy.ts";

function editPolicy({ kubectl, named }: RemedyTools, does: string): Remedy {
  return fixWith(does, kubectl("edit", `terraformpolicy/${named(/\bpolic(?:y|ies) ([a-z0-9.-]+)/)}`));
}

export const POLICY_REMEDIES: Remedies = {
  PolicyDenied: (tools) => [
    inspectWith("Read the plan", tools.ctl("plan", tools.name)),
    tools.adapter.mutable
      ? editInputs(tools, "Change the inputs")
      : tools.deleteOwner("Fix the template, and replace the Machine"),
    editPolicy(tools, "Or have the policy's owner change the rule"),
  ],
  PolicyFailed: (tools) => [editPolicy(tools, "Fix the policy, or ask its owner to")],
};
