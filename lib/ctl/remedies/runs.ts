import { ANNOTATION } from "../../api/keys.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { pinOf } from "../../workspace/inputs/pin.ts";
import { refusalRemedies } from "./access.ts";
import { editInputs } from "./dependencies.ts";
import {
  fixWith,
  inspectWith,
  nameInMessage,
  patchCommand,
  type Remedies,
  type Remedy,
  type RemedyContext,
  retainRemedy,
  retryRemedy,
} from "./remedy.ts";

function readLog({ target, suggest, cause }: RemedyContext): Remedy {
  const op = /^The (\w+) Job /.exec(cause.message)?.[1];
  return inspectWith("Read the log", suggest.ctl("logs", target.name, ...(op ? ["--op", op] : [])));
}

function decideOnPlan({ target, suggest }: RemedyContext): Remedy[] {
  return [
    inspectWith("Read the plan", suggest.ctl("plan", target.name)),
    fixWith("Unless you revert the change, approve it", suggest.ctl("approve", target.name)),
  ];
}

function pinAnother({ target, suggest }: RemedyContext, does: string): Remedy {
  return fixWith(does, suggest.ctl("pin", target.name, "--digest", "<DIGEST>", "--verify"));
}

export function changeImage(context: RemedyContext, does: string): Remedy {
  const { adapter, object } = context.target;
  if (!adapter.mutable || pinOf(object)?.is === "held") return pinAnother(context, does);
  return fixWith(does, patchCommand(context, { spec: { source: { image: "<IMAGE>" } } }));
}

function allowLonger(context: RemedyContext, metadata?: object): Remedy[] {
  const activeDeadlineSeconds = Math.max(7200, 2 * (context.target.object.spec.jobs?.activeDeadlineSeconds ?? 0));
  // Kubernetes deletes the pod of a Job that is past its deadline, and the log with it.
  const steps = inspectWith("See which step took so long", context.suggest.ctl("history", context.target.name));
  return [
    steps,
    fixWith("Give it longer", patchCommand(context, { metadata, spec: { jobs: { activeDeadlineSeconds } } })),
  ];
}

export const RUN_REMEDIES: Remedies = {
  Held(context) {
    const { target, suggest } = context;
    if (hasAnnotation(target.object, ANNOTATION.hold)) return [retryRemedy(context, "End the hold")];
    return [
      fixWith(
        "If its infrastructure exists, import its state from an export",
        suggest.ctl("import", "-f", "<FILE>", "--identity", "<KEY_FILE>"),
      ),
      retryRemedy(context, "If not, build it"),
    ];
  },
  Protected: (context) => [
    fixWith(
      "To delete the cluster, remove the protection",
      context.suggest.kubectl("annotate", nameInMessage(context, /from (\S+)\.$/), `${ANNOTATION.protect}-`),
    ),
  ],
  ApplyOutcomeUnknown: (context) => [
    inspectWith("See how the apply ended", context.suggest.ctl("history", context.target.name)),
    retryRemedy(context, "Once you have deleted those resources, or if none exists, retry"),
    inspectWith(
      "To keep them, pull the state and run terraform import on it",
      context.suggest.ctl("state", "pull", context.target.name),
    ),
    fixWith("Then push that state", context.suggest.ctl("state", "push", context.target.name, "-f", "<FILE>")),
  ],
  JobTerminating: (context) => [
    fixWith(
      "If its node is off for good, remove the Job and its pod",
      // The Job's finalizer keeps a pod that has not reported its end.
      context.suggest.kubectl(
        "delete",
        `job/${nameInMessage(context, / Job (\S+)/)}`,
        `pod/${nameInMessage(context, /its pod (\S+)/)}`,
        "--force",
      ),
    ),
  ],
  DestructivePlanBlocked: decideOnPlan,
  PlanAwaitingApproval: decideOnPlan,
  PlanChanged: decideOnPlan,
  ApplyFailed: (context) => [
    readLog(context),
    retryRemedy(context, "Fix the cause, and skip the wait before the next try"),
  ],
  DestroyFailed: (context) => [
    readLog(context),
    retryRemedy(context, "Fix the cause, and skip the wait before the next try"),
    pinAnother(context, "Or destroy it with another image"),
    retainRemedy(context),
  ],
  JobDeadlineExceeded: allowLonger,
  DriftJobDeadlineExceeded: (context) => allowLonger(context, { annotations: { [ANNOTATION.run]: "drift" } }),
  DriftJobFailed(context) {
    const { target, suggest } = context;
    if (target.object.status?.activeJob) return [changeImage(context, "Fix the cause, or run another image")];
    return [readLog(context), fixWith("Fix the cause, and check again", suggest.ctl("run", target.name, "drift"))];
  },
  ImagePullFailed: (context) => [
    retryRemedy(context, "Push the image or fix jobs.imagePullSecrets, and start the Job again"),
    changeImage(context, "Or run another image"),
  ],
  ImageInvalid: (context) => [changeImage(context, "Run an image that follows the module contract")],
  JobRejected: (context) => [
    ...refusalRemedies(context),
    retryRemedy(context, "Once the cause is fixed, start the Job again"),
  ],
  InputsTooLarge: (context) => [
    inspectWith("See the inputs", context.suggest.ctl("inputs", context.target.name)),
    editInputs(context, "Shrink them"),
  ],
};
