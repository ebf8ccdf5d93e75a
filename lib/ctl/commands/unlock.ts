import { classifyLock, readLock, unlockState as removeLock } from "../../state/lock.ts";
import { span } from "../../term/layout.ts";
import { lockName } from "../../workspace/resources/names.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import type { Goal } from "../mutation/goal.ts";
import { changedSincePlan } from "../mutation/journal.ts";
import { nothingToDo, type Plan } from "../mutation/plan.ts";
import { findTarget } from "../refs.ts";

export async function unlock(ctl: Ctl, text: string): Promise<Plan> {
  const target = await findTarget(ctl, text);
  const { name, ref } = target;
  const lock = await classifyLock(ctl.kube, ref, await readLock(ctl.kube, ref));
  if (lock.is === "free") return nothingToDo("Unlocked", `the state of ${name} is not locked`);
  if (lock.is === "running")
    throw new Error(
      `the pod ${lock.who} holds the lock and still runs; wait, or stop it: ${ctl.suggest(ref.namespace).ctl("cancel", name)}`,
    );
  const age = ctl.now() - Date.parse(lock.since ?? "");
  const judge: Goal["judge"] = ({ status }) =>
    conditionOf(status, "StateReadable")?.reason === "StateLocked" ? undefined : { ok: true, message: "Unlocked." };
  return {
    reason: "Unlocked",
    summary: `Remove the lock that ${lock.who} took on the state of ${name}${Number.isNaN(age) ? "" : ` ${span(age)} ago`}.`,
    details: [],
    changes: [{ object: `lease/${lockName(ref)}`, field: "spec.holderIdentity", before: lock.id }],
    warnings:
      lock.is === "foreign"
        ? ["CAPTF cannot tell whether that run is dead. If it is not, two runs will write one state."]
        : [],
    goals: [{ target, judge }],
    async apply(journal) {
      await journal.check(target);
      if (!(await removeLock(ctl.kube, ref, lock.id))) throw changedSincePlan("the lock");
      journal.note(target);
    },
  };
}
