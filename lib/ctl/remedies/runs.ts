import { ANNOTATION } from "../../api/keys.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { pinOf } from "../../workspace/inputs/pin.ts";
import { refusalRemedy } from "./access.ts";
import { editInputs } from "./dependencies.ts";
import { fixWith, inspectWith, type Remedies, type Remedy, type RemedyTools } from "./remedy.ts";

function readLog({ name, ctl, named }: RemedyTools): Remedy {
  const op = named(/^The (\w+) Job /, "");
  return inspectWith("Read the log", ctl("logs", name, ...(op ? ["--op", op] : [])));
}

function decideOnPlan({ name, ctl }: RemedyTools): Remedy[] {
  return [
    inspectWith("Read the plan", ctl("plan", name)),
    fixWith("Unless you revert the change, approve it", ctl("approve", name)),
  ];
}

function pinAnother({ name, ctl }: RemedyTools, does: string): Remedy {
  return fixWith(does, ctl("pin", name, "--digest", "<DIGEST>", "--verify"));
}

export function changeImage(tools: RemedyTools, does: string): Remedy {
  if (!tools.adapter.mutable || pinOf(tools.object)?.is === "held") return pinAnother(tools, does);
  return fixWith(does, tools.patch({ spec: { source: { image: "<IMAGE>" } } }));
}

function allowLonger({ object, name, ctl, patch }: RemedyTools, metadata?: object): Remedy[] {
  const activeDeadlineSeconds = Math.max(7200, 2 * (object.spec.jobs?.activeDeadlineSeconds ?? 0));
  // Kubernetes deletes the pod of a Job that is past its deadline, and the log with it.
  const steps = inspectWith("See which step took so long", ctl("history", name));
  return [steps, fixWith("Give it longer", patch({ metadata, spec: { jobs: { activeDeadlineSeconds } } }))];
}

export const RUN_REMEDIES: Remedies = {
  Held({ object, name, ctl, retry }) {
    if (hasAnnotation(object, ANNOTATION.hold)) return [retry("End the hold")];
    const command = ctl("import", "-f", "<FILE>", "--identity", "<KEY_FILE>");
    return [
      fixWith("If its infrastructure exists, import its state from an export", command),
      fixWith("Or push its state file", ctl("state", "push", name, "-f", "<FILE>")),
      retry("If not, build it"),
    ];
  },
  Protected({ kubectl, named }) {
    const command = kubectl("annotate", named(/from (\S+)\.$/), `${ANNOTATION.protect}-`);
    return [fixWith("To delete the cluster, remove the protection", command)];
  },
  ApplyOutcomeUnknown: ({ name, ctl, retry }) => [
    inspectWith("See how the apply ended", ctl("history", name)),
    retry("Once you have deleted those resources, or if none exists, retry"),
    inspectWith("To keep them, pull the state and run terraform import on it", ctl("state", "pull", name)),
    fixWith("Then push that state", ctl("state", "push", name, "-f", "<FILE>")),
  ],
  JobTerminating({ kubectl, named }) {
    // The Job's finalizer keeps a pod that has not reported its end.
    const command = kubectl("delete", `job/${named(/ Job (\S+)/)}`, `pod/${named(/its pod (\S+)/)}`, "--force");
    return [fixWith("If its node is off for good, remove the Job and its pod", command)];
  },
  DestructivePlanBlocked: decideOnPlan,
  PlanAwaitingApproval: decideOnPlan,
  PlanChanged: decideOnPlan,
  ApplyFailed: (tools) => [readLog(tools), tools.retry("Fix the cause, and skip the wait before the next try")],
  DestroyFailed: (tools) => [
    readLog(tools),
    tools.retry("Fix the cause, and skip the wait before the next try"),
    pinAnother(tools, "Or destroy it with another image"),
    tools.retain(),
  ],
  JobDeadlineExceeded: allowLonger,
  DriftJobDeadlineExceeded: (tools) => allowLonger(tools, { annotations: { [ANNOTATION.run]: "drift" } }),
  DriftJobFailed(tools) {
    if (tools.object.status?.activeJob) return [changeImage(tools, "Fix the cause, or run another image")];
    return [readLog(tools), fixWith("Fix the cause, and check again", tools.ctl("run", tools.name, "drift"))];
  },
  ImagePullFailed: (tools) => [
    tools.retry("Push the image or fix jobs.imagePullSecrets, and start the Job again"),
    changeImage(tools, "Or run another image"),
  ],
  ImageInvalid: (tools) => [changeImage(tools, "Run an image that follows the module contract")],
  JobRejected: (tools) =>
    [refusalRemedy(tools) ?? [], tools.retry("Once the cause is fixed, start the Job again")].flat(),
  InputsTooLarge: (tools) => [
    inspectWith("See the inputs", tools.ctl("inputs", tools.name)),
    editInputs(tools, "Shrink them"),
  ],
};
