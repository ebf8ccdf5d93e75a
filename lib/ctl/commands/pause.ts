import { ANNOTATION } from "../../api/keys.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import { type Goal, goalOf } from "../mutation/goal.ts";
import { patchPlan } from "../mutation/patch-plan.ts";
import { inTurn, type Plan } from "../mutation/plan.ts";
import { findCluster, findTarget, objectsOfCluster, parseRef, type Target } from "../refs.ts";

function pauseShows(target: Target, status: string): Goal[] {
  if (hasAnnotation(target.object, ANNOTATION.managedBy)) return [];
  const goal = goalOf(target, () => true, "Paused");
  const shows = (object: Target["object"]): boolean => conditionOf(object.status, "Paused")?.status === status;
  // A pause is complete once the last Job has ended. Its end is complete at once.
  return [
    {
      target,
      judge: (object) =>
        !shows(object) ? undefined : status === "True" ? goal.judge(object) : { ok: true, message: "Resumed." },
    },
  ];
}

function runningWarnings(targets: Target[]): string[] {
  return targets.flatMap(({ name, object: { status } }) =>
    status?.activeJob ? [`The ${status.activeJob.operation} of ${name} goes on to its end.`] : [],
  );
}

function resumeOwn(target: Target, clusterPaused: boolean): Plan {
  const { name, ref } = target;
  const plan = patchPlan(
    target,
    { annotations: { [ANNOTATION.paused]: null } },
    {
      reason: "Resumed",
      summary: `Resume ${name}.`,
      already: `${name} is not suspended itself`,
      goals: clusterPaused ? [] : pauseShows(target, "False"),
    },
  );
  const warning = `The Cluster ${ref.cluster} is suspended, which keeps ${name} paused.`;
  return clusterPaused ? { ...plan, warnings: [...plan.warnings, warning] } : plan;
}

export async function suspend(ctl: Ctl, text: string): Promise<Plan> {
  const subject = await (parseRef(text).adapter.member ? findTarget(ctl, text) : findCluster(ctl, text));
  const own = "role" in subject;
  const targets = own ? [subject as Target] : await objectsOfCluster(ctl, ctl.namespace, subject.object.metadata.name);
  const paused: Record<string, string> = hasAnnotation(subject.object, ANNOTATION.paused)
    ? {}
    : { [ANNOTATION.paused]: "true" };
  return patchPlan(subject as Target, own ? { annotations: paused } : { spec: { paused: true } }, {
    reason: "Suspended",
    summary: `Suspend ${subject.name}: no Job starts, and no deletion goes on.`,
    already: `${subject.name} is suspended`,
    warnings: [
      ...(own ? [] : ["Cluster API stops too: it scales, replaces and upgrades no machine of this cluster."]),
      ...runningWarnings(targets),
    ],
    goals: targets.flatMap((target) => pauseShows(target, "True")),
  });
}

export async function resume(ctl: Ctl, text: string): Promise<Plan> {
  if (parseRef(text).adapter.member) {
    const target = await findTarget(ctl, text);
    const cluster = target.ref.cluster ? await findCluster(ctl, target.ref.cluster).catch(() => undefined) : undefined;
    return resumeOwn(target, cluster?.object.spec?.paused === true);
  }
  const cluster = await findCluster(ctl, text);
  const family = await objectsOfCluster(ctl, ctl.namespace, cluster.object.metadata.name);
  const suspended = family.filter(({ object }) => hasAnnotation(object, ANNOTATION.paused));
  const plan = patchPlan(cluster, cluster.object.spec?.paused ? { spec: { paused: false } } : {}, {
    reason: "Resumed",
    summary: `Resume ${cluster.name}: whatever is due starts at once.`,
    already: `${cluster.name} is not suspended`,
    warnings: suspended.flatMap(({ adapter, name }) =>
      adapter.member ? [`${name} is suspended itself, and stays so.`] : [],
    ),
    goals: family.filter((target) => !suspended.includes(target)).flatMap((target) => pauseShows(target, "False")),
  });
  return inTurn(plan, ...suspended.filter(({ adapter }) => !adapter.member).map((target) => resumeOwn(target, false)));
}
