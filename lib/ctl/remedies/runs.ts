import { ANNOTATION } from "../../api/keys.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { pinOf } from "../../workspace/inputs/pin.ts";
import { liftRefusal } from "./access.ts";
import { editInputs } from "./dependencies.ts";
import { fix, look, named, patch, type Remedies, type Remedy, retain, retry, type Situation } from "./situation.ts";

function readLog({ target, suggest, cause }: Situation): Remedy {
  const op = /^The (\w+) Job /.exec(cause.message)?.[1];
  return look("Read the log", suggest.ctl("logs", target.name, ...(op ? ["--op", op] : [])));
}

function decideOnPlan({ target, suggest }: Situation): Remedy[] {
  return [
    look("Read the plan", suggest.ctl("plan", target.name)),
    fix("Unless you take the change back, approve it", suggest.ctl("approve", target.name)),
  ];
}

function pinAnother({ target, suggest }: Situation, does: string): Remedy {
  return fix(does, suggest.ctl("pin", target.name, "--digest", "<DIGEST>", "--verify"));
}

export function changeImage(situation: Situation, does: string): Remedy {
  const { adapter, object } = situation.target;
  if (!adapter.mutable || pinOf(object)?.is === "held") return pinAnother(situation, does);
  return fix(does, patch(situation, { spec: { source: { image: "<IMAGE>" } } }));
}

function allowLonger(situation: Situation, metadata?: object): Remedy[] {
  const activeDeadlineSeconds = Math.max(7200, 2 * (situation.target.object.spec.jobs?.activeDeadlineSeconds ?? 0));
  // Kubernetes deletes the pod of a Job that is past its deadline, and the log with it.
  const steps = look("See which step took so long", situation.suggest.ctl("history", situation.target.name));
  return [steps, fix("Give it longer", patch(situation, { metadata, spec: { jobs: { activeDeadlineSeconds } } }))];
}

export const RUNS: Remedies = {
  Held(situation) {
    const { target, suggest } = situation;
    if (hasAnnotation(target.object, ANNOTATION.hold)) return [retry(situation, "End the hold")];
    return [
      fix(
        "If its infrastructure exists, bring its state from an export",
        suggest.ctl("import", "-f", "<FILE>", "--identity", "<KEY_FILE>"),
      ),
      retry(situation, "If not, build it"),
    ];
  },
  Protected: (situation) => [
    fix(
      "If the cluster is to go, lift the protection",
      situation.suggest.kubectl("annotate", named(situation, /from (\S+)\.$/), `${ANNOTATION.protect}-`),
    ),
  ],
  ApplyOutcomeUnknown: (situation) => [
    look("See how the apply ended", situation.suggest.ctl("history", situation.target.name)),
    retry(situation, "Once you have deleted each, or if none exists, go on"),
    look(
      "To keep them, take the state and run terraform import on it",
      situation.suggest.ctl("state", "pull", situation.target.name),
    ),
    fix("Then put that state back", situation.suggest.ctl("state", "push", situation.target.name, "-f", "<FILE>")),
  ],
  JobTerminating: (situation) => [
    fix(
      "If its node is off for good, remove the Job and its pod",
      // The Job's finalizer keeps a pod that has not reported its end.
      situation.suggest.kubectl(
        "delete",
        `job/${named(situation, / Job (\S+)/)}`,
        `pod/${named(situation, /its pod (\S+)/)}`,
        "--force",
      ),
    ),
  ],
  DestructivePlanBlocked: decideOnPlan,
  PlanAwaitingApproval: decideOnPlan,
  PlanChanged: decideOnPlan,
  ApplyFailed: (situation) => [
    readLog(situation),
    retry(situation, "Mend the cause, and skip the wait before the next try"),
  ],
  DestroyFailed: (situation) => [
    readLog(situation),
    retry(situation, "Mend the cause, and skip the wait before the next try"),
    pinAnother(situation, "Or destroy it with another image"),
    retain(situation),
  ],
  JobDeadlineExceeded: allowLonger,
  DriftJobDeadlineExceeded: (situation) => allowLonger(situation, { annotations: { [ANNOTATION.run]: "drift" } }),
  DriftJobFailed(situation) {
    const { target, suggest } = situation;
    if (target.object.status?.activeJob) return [changeImage(situation, "Mend the cause, or run another image")];
    return [readLog(situation), fix("Mend the cause, and check again", suggest.ctl("run", target.name, "drift"))];
  },
  ImagePullFailed: (situation) => [
    retry(situation, "Push the image or mend jobs.imagePullSecrets, and start the Job anew"),
    changeImage(situation, "Or run another image"),
  ],
  ImageInvalid: (situation) => [changeImage(situation, "Run an image that keeps the contract")],
  JobRejected: (situation) => [
    ...liftRefusal(situation),
    retry(situation, "Once the cause is mended, start the Job anew"),
  ],
  InputsTooLarge: (situation) => [
    look("See the inputs", situation.suggest.ctl("inputs", situation.target.name)),
    editInputs(situation, "Shrink them"),
  ],
};
