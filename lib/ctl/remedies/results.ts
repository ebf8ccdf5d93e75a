import { kubeconfigName } from "../../kinds/kubeconfig.ts";
import { editInputs } from "./dependencies.ts";
import { fixWith, inspectWith, type Remedies, type Remedy, type RemedyTools } from "./remedy.ts";
import { changeImage } from "./runs.ts";

function fixModule(tools: RemedyTools): Remedy[] {
  if (tools.adapter.mutable) return [changeImage(tools, "Fix the module, and run its new image")];
  return [tools.deleteOwner("Fix the module or the template, and replace the Machine")];
}

function recover({ adapter, name, ctl, deleteOwner }: RemedyTools): Remedy[] {
  const sample = fixWith("Once it has recovered, read its health again", ctl("run", name, "refresh"));
  return adapter.mutable ? [sample] : [sample, deleteOwner("Or replace the Machine")];
}

export const RESULT_REMEDIES: Remedies = {
  OutputsMissing: fixModule,
  OutputsInvalid: fixModule,
  FailureDomainMismatch: fixModule,
  ProviderIDChanged: ({ deleteOwner }) => [deleteOwner()],
  EndpointChanged: (tools) => [
    inspectWith("See what the inputs have become", tools.ctl("inputs", tools.name)),
    editInputs(tools, "Have the module serve the old endpoint again"),
  ],
  KubeconfigSecretConflict({ ref, kubectl }) {
    const command = kubectl("delete", `secret/${kubeconfigName(ref.cluster ?? "<CLUSTER>")}`);
    return [fixWith("If nothing else needs that Secret, delete it", command)];
  },
  OutputSecretConflict: ({ object, patch, kubectl }) => [
    fixWith("Choose another name", patch({ spec: { writeOutputsToSecret: { name: "<NAME>" } } })),
    fixWith(
      "Or, if nothing else needs that Secret, delete it",
      kubectl("delete", `secret/${object.spec.writeOutputsToSecret?.name ?? "<NAME>"}`),
    ),
  ],
  OutputNotFound: (tools) => [
    fixWith("Correct spec.writeOutputsToSecret.outputs", tools.kubectl("edit", tools.name)),
    changeImage(tools, "Or add the output to the module, and run its new image"),
  ],
  OutputsTooLarge: ({ name, kubectl }) => [
    fixWith("Choose fewer outputs, or single keys of them, in spec.writeOutputsToSecret", kubectl("edit", name)),
  ],
  KubeconfigExpired: (tools) => [editInputs(tools, "Have the module give a new kubeconfig and expiry in every run")],
  ProviderIDMissing: ({ name, ctl, deleteOwner }) => [
    fixWith("If the cloud was wrong that the instance is gone, refresh it", ctl("run", name, "refresh")),
    deleteOwner("If it is gone, replace the Machine"),
  ],
  MembersMissing: ({ name, ctl }) => [
    fixWith("If this lasts, see whether the module would create the missing ones", ctl("run", name, "drift", "--wait")),
  ],
  InstanceUnhealthy: recover,
  InstanceDegraded: recover,
  InstanceStopped: recover,
  InstanceTerminated: (tools) => (tools.adapter.mutable ? recover(tools) : [tools.deleteOwner()]),
  DriftReported({ adapter, object, message, name, ctl, retry, deleteOwner }) {
    const check = fixWith("Undo the change, and check again", ctl("run", name, "drift"));
    if (!adapter.mutable) return [check, deleteOwner("Or replace the Machine")];
    // A pool may have the action from its cluster, which shows only in the message.
    if (object.spec.drift?.action === "Remediate" || message.includes("Remediation has failed"))
      return [retry("Fix what fails the apply, and try again")];
    return [fixWith("Have an apply undo it, this once", ctl("run", name, "remediate")), check];
  },
};
