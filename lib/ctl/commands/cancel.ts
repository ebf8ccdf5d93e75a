import { ANNOTATION } from "../../api/keys.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { jobs } from "../../kube/builtin.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { GRACE_SECONDS } from "../../workspace/resources/job.ts";
import type { Ctl } from "../context.ts";
import { editOf } from "../mutation/edit.ts";
import { type Goal, isBusy } from "../mutation/goal.ts";
import { type Mutation, nothingToDo } from "../mutation/mutation.ts";
import { getTarget } from "../refs.ts";

const jobOf = ({ status }: TerraformObject): string | undefined => status?.activeJob?.name;

export async function planCancel(ctl: Ctl, text: string): Promise<Mutation> {
  const target = await getTarget(ctl, text);
  const { name, object, ref } = target;
  const active = object.status?.activeJob;
  const job = active && (await ctl.kube.get(jobs, { namespace: ref.namespace, name: active.name }));
  const running = job && !job.metadata.deletionTimestamp ? job : undefined;
  const hold = editOf(target, {
    annotations: hasAnnotation(object, ANNOTATION.hold) ? {} : { [ANNOTATION.hold]: "true" },
  });
  const stillRuns = (now: TerraformObject): boolean => (active ? jobOf(now) === active.name : isBusy(now));
  const goals: Goal[] = [{ target, check: (now) => (stillRuns(now) ? undefined : { ok: true, message: "Stopped." }) }];
  if (!running && hold.changes.length === 0)
    return nothingToDo("Cancelled", `${name} is held, and has no Job to stop`, { goals });
  const changing = active?.operation === "apply" || active?.operation === "destroy";
  const stop = changing
    ? `The ${active.operation} stops part-way. It has ${GRACE_SECONDS / 60} minutes to finish what it has begun and save its state.`
    : `A hold stops only applies and destroys, so the ${active?.operation} will run again.`;
  return {
    reason: "Cancelled",
    summary: running ? `Hold ${name}, and stop its ${active?.operation}.` : `Hold ${name}. No Job is running.`,
    changes: [
      ...hold.changes,
      ...(running
        ? [{ object: `job/${running.metadata.name}`, field: "state", before: "running", after: "deleted" }]
        : []),
    ],
    warnings: [
      running && stop,
      `Nothing is applied or destroyed until you run: ${ctl.suggest(ref.namespace).ctl("run", name, "retry")}`,
      ...hold.warnings,
    ],
    goals,
    async apply(writer) {
      // The hold comes first, since an interrupted Job is started again at once.
      await (hold.changes.length > 0 ? writer.patch(target, () => hold.patch, jobOf) : writer.verify(target, jobOf));
      if (!running) return;
      // In the foreground, so that the Job stays visible to the manager until its pod has ended.
      const options = { propagationPolicy: "Foreground", preconditions: { uid: running.metadata.uid } } as const;
      if (await ctl.kube.delete(jobs, running.metadata, options)) writer.markWritten(target);
    },
  };
}
