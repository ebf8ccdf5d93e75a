import { editInputs } from "./dependencies.ts";
import { changeImage } from "./runs.ts";
import { fix, look, type Remedies, type Remedy, replaceMachine, type Situation } from "./situation.ts";

function mendModule(situation: Situation): Remedy[] {
  return [
    situation.target.adapter.mutable
      ? changeImage(situation, "Mend the module, and run its new image")
      : replaceMachine(situation, "Mend the module or the template, and replace the Machine"),
  ];
}

function recover(situation: Situation): Remedy[] {
  const { target, suggest } = situation;
  const sample = fix("Once it has recovered, read its health again", suggest.ctl("run", target.name, "refresh"));
  return target.adapter.mutable ? [sample] : [sample, replaceMachine(situation, "Or replace the Machine")];
}

export const RESULTS: Remedies = {
  OutputsMissing: mendModule,
  OutputsInvalid: mendModule,
  FailureDomainMismatch: mendModule,
  ProviderIDChanged: (situation) => [replaceMachine(situation)],
  EndpointChanged: (situation) => [
    look("See what the inputs have become", situation.suggest.ctl("inputs", situation.target.name)),
    editInputs(situation, "Have the module serve the old endpoint again"),
  ],
  ProviderIDMissing: (situation) => [
    fix(
      "If the cloud was wrong that the instance is gone, look again",
      situation.suggest.ctl("run", situation.target.name, "refresh"),
    ),
    replaceMachine(situation, "If it is gone, replace the Machine"),
  ],
  MembersMissing: ({ target, suggest }) => [
    fix(
      "If this lasts, see whether the module would make the missing ones",
      suggest.ctl("run", target.name, "drift", "--wait"),
    ),
  ],
  InstanceUnhealthy: recover,
  InstanceDegraded: recover,
  InstanceStopped: recover,
  InstanceTerminated: (situation) =>
    situation.target.adapter.mutable ? recover(situation) : [replaceMachine(situation)],
  DriftReported(situation) {
    const { target, suggest } = situation;
    const check = fix("Undo the change, and check again", suggest.ctl("run", target.name, "drift"));
    if (!target.adapter.mutable) return [check, replaceMachine(situation, "Or replace the Machine")];
    return target.object.spec.drift?.action === "Remediate"
      ? [fix("Mend what fails the apply, and try again", suggest.ctl("run", target.name, "retry"))]
      : [fix("Have an apply undo it, this once", suggest.ctl("run", target.name, "remediate")), check];
  },
};
