import { kubeconfigName } from "../../kinds/kubeconfig.ts";
import { editInputs } from "./dependencies.ts";
import { fixWith, inspectWith, type Remedies, type Remedy, type RemedyContext, replaceMachine } from "./remedy.ts";
import { changeImage } from "./runs.ts";

function fixModule(context: RemedyContext): Remedy[] {
  return [
    context.target.adapter.mutable
      ? changeImage(context, "Fix the module, and run its new image")
      : replaceMachine(context, "Fix the module or the template, and replace the Machine"),
  ];
}

function recover(context: RemedyContext): Remedy[] {
  const { target, suggest } = context;
  const sample = fixWith("Once it has recovered, read its health again", suggest.ctl("run", target.name, "refresh"));
  return target.adapter.mutable ? [sample] : [sample, replaceMachine(context, "Or replace the Machine")];
}

export const RESULT_REMEDIES: Remedies = {
  OutputsMissing: fixModule,
  OutputsInvalid: fixModule,
  FailureDomainMismatch: fixModule,
  ProviderIDChanged: (context) => [replaceMachine(context)],
  EndpointChanged: (context) => [
    inspectWith("See what the inputs have become", context.suggest.ctl("inputs", context.target.name)),
    editInputs(context, "Have the module serve the old endpoint again"),
  ],
  KubeconfigSecretConflict: ({ target, suggest }) => [
    fixWith(
      "If nothing else needs that Secret, delete it",
      suggest.kubectl("delete", `secret/${kubeconfigName(target.ref.cluster ?? "<CLUSTER>")}`),
    ),
  ],
  KubeconfigExpired: (context) => [
    editInputs(context, "Have the module give a new kubeconfig and expiry in every run"),
  ],
  ProviderIDMissing: (context) => [
    fixWith(
      "If the cloud was wrong that the instance is gone, refresh it",
      context.suggest.ctl("run", context.target.name, "refresh"),
    ),
    replaceMachine(context, "If it is gone, replace the Machine"),
  ],
  MembersMissing: ({ target, suggest }) => [
    fixWith(
      "If this lasts, see whether the module would create the missing ones",
      suggest.ctl("run", target.name, "drift", "--wait"),
    ),
  ],
  InstanceUnhealthy: recover,
  InstanceDegraded: recover,
  InstanceStopped: recover,
  InstanceTerminated: (context) => (context.target.adapter.mutable ? recover(context) : [replaceMachine(context)]),
  DriftReported(context) {
    const { target, suggest } = context;
    const check = fixWith("Undo the change, and check again", suggest.ctl("run", target.name, "drift"));
    if (!target.adapter.mutable) return [check, replaceMachine(context, "Or replace the Machine")];
    return target.object.spec.drift?.action === "Remediate"
      ? [fixWith("Fix what fails the apply, and try again", suggest.ctl("run", target.name, "retry"))]
      : [fixWith("Have an apply undo it, this once", suggest.ctl("run", target.name, "remediate")), check];
  },
};
