import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformControlPlane } from "../../api/schemas/control-plane.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import { patchMutation } from "../mutation/edit.ts";
import { type Goal, goalOf } from "../mutation/goal.ts";
import { combineMutations, type Mutation } from "../mutation/mutation.ts";
import { findCluster, getTarget, objectsOfCluster, parseRef, type TargetObject } from "../refs.ts";

function pauseGoals(target: TargetObject, status: string): Goal[] {
  if (hasAnnotation(target.object, ANNOTATION.managedBy)) return [];
  const goal = goalOf(target, () => true, "Paused");
  const shows = (object: TargetObject["object"]): boolean => conditionOf(object.status, "Paused")?.status === status;
  // A suspend is complete once the last Job has ended, and a resume at once.
  const resumed = { ok: true, message: "Resumed." };
  return [{ target, check: (now) => (shows(now) ? (status === "True" ? goal.check(now) : resumed) : undefined) }];
}

function runningWarnings(targets: TargetObject[]): string[] {
  return targets.flatMap(({ name, object: { status } }) =>
    status?.activeJob ? [`The ${status.activeJob.operation} of ${name} is not stopped.`] : [],
  );
}

function expiryWarnings(targets: TargetObject[]): string[] {
  return targets.flatMap(({ name, object }) => {
    const expiry = (object as TerraformControlPlane).status?.kubeconfigExpiresAt;
    return expiry
      ? [`The kubeconfig of ${name} is not renewed, so Cluster API and add-ons lose access at ${expiry}.`]
      : [];
  });
}

function resumeOwn(target: TargetObject, clusterPaused: boolean): Mutation {
  const { name, ref } = target;
  const mutation = patchMutation(
    target,
    { annotations: { [ANNOTATION.paused]: null } },
    {
      reason: "Resumed",
      summary: `Resume ${name}.`,
      already: `${name} is not suspended itself`,
      goals: clusterPaused ? [] : pauseGoals(target, "False"),
    },
  );
  const warning = `The Cluster ${ref.cluster} is suspended, which keeps ${name} paused.`;
  return clusterPaused ? { ...mutation, warnings: [...mutation.warnings, warning] } : mutation;
}

export async function planSuspend(ctl: Ctl, text: string): Promise<Mutation> {
  const subject = await (parseRef(text).adapter.member ? getTarget(ctl, text) : findCluster(ctl, text));
  const own = "adapter" in subject;
  const targets = own
    ? [subject as TargetObject]
    : await objectsOfCluster(ctl, ctl.namespace, subject.object.metadata.name);
  const paused: Record<string, string> = hasAnnotation(subject.object, ANNOTATION.paused)
    ? {}
    : { [ANNOTATION.paused]: "true" };
  return patchMutation(subject as TargetObject, own ? { annotations: paused } : { spec: { paused: true } }, {
    reason: "Suspended",
    summary: `Suspend ${subject.name}: no Job starts, and deletions wait.`,
    already: `${subject.name} is suspended`,
    warnings: [
      !own && "Cluster API stops too: it scales, replaces and upgrades no machine of this cluster.",
      ...runningWarnings(targets),
      ...expiryWarnings(targets),
    ],
    goals: targets.flatMap((target) => pauseGoals(target, "True")),
  });
}

export async function planResume(ctl: Ctl, text: string): Promise<Mutation> {
  if (parseRef(text).adapter.member) {
    const target = await getTarget(ctl, text);
    const cluster = target.ref.cluster ? await findCluster(ctl, target.ref.cluster).catch(() => undefined) : undefined;
    return resumeOwn(target, cluster?.object.spec?.paused === true);
  }
  const cluster = await findCluster(ctl, text);
  const related = await objectsOfCluster(ctl, ctl.namespace, cluster.object.metadata.name);
  const suspended = related.filter(({ object }) => hasAnnotation(object, ANNOTATION.paused));
  const mutation = patchMutation(cluster, cluster.object.spec?.paused ? { spec: { paused: false } } : {}, {
    reason: "Resumed",
    summary: `Resume ${cluster.name}: whatever is due starts at once.`,
    already: `${cluster.name} is not suspended`,
    warnings: suspended.flatMap(({ adapter, name }) =>
      adapter.member ? [`${name} is suspended itself, and stays so.`] : [],
    ),
    goals: related.filter((target) => !suspended.includes(target)).flatMap((target) => pauseGoals(target, "False")),
  });
  return combineMutations(
    mutation,
    ...suspended.filter(({ adapter }) => !adapter.member).map((target) => resumeOwn(target, false)),
  );
}
