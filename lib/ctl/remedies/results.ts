import { changeImage } from "./runs.ts";
import { fix, patch, type Remedies, type Remedy, replaceMachine, type Situation } from "./situation.ts";

function mendModule(situation: Situation): Remedy[] {
  return [
    situation.target.role.mutable
      ? changeImage(situation, "Mend the module, and run its new image")
      : replaceMachine(situation, "Mend the module or the template, and replace the Machine"),
  ];
}

function recover(situation: Situation): Remedy[] {
  const { target, suggest } = situation;
  const sample = fix("Once it has recovered, read its health again", suggest.ctl("run", target.name, "refresh"));
  return target.role.mutable ? [sample] : [sample, replaceMachine(situation, "Or replace the Machine")];
}

export const RESULTS: Remedies = {
  OutputsMissing: mendModule,
  OutputsInvalid: mendModule,
  FailureDomainMismatch: mendModule,
  ProviderIDChanged: (situation) => [replaceMachine(situation)],
  InstanceUnhealthy: recover,
  InstanceDegraded: recover,
  InstanceStopped: recover,
  InstanceTerminated: (situation) => (situation.target.role.mutable ? recover(situation) : [replaceMachine(situation)]),
  DriftReported(situation) {
    const { target, suggest } = situation;
    const check = fix("Undo the change, and check again", suggest.ctl("run", target.name, "drift"));
    if (!target.role.mutable) return [check, replaceMachine(situation, "Or replace the Machine")];
    return target.object.spec.drift?.action === "Remediate"
      ? [fix("Mend what fails the apply, and try again", suggest.ctl("run", target.name, "retry"))]
      : [
          fix(
            "Have drift undone by an apply, now and from now on",
            patch(situation, { spec: { drift: { action: "Remediate" } } }),
          ),
          check,
        ];
  },
};
