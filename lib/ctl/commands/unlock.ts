import { classifyLock, readLock, unlockState } from "../../state/lock.ts";
import { span } from "../../term/layout.ts";
import { lockName } from "../../workspace/resources/names.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import type { Goal } from "../mutation/goal.ts";
import { type Mutation, nothingToDo } from "../mutation/mutation.ts";
import { ChangedSincePlan } from "../mutation/writer.ts";
import { getTarget } from "../refs.ts";

export async function planUnlock(ctl: Ctl, text: string): Promise<Mutation> {
  const target = await getTarget(ctl, text);
  const { name, ref } = target;
  const lock = await classifyLock(ctl.kube, ref, await readLock(ctl.kube, ref));
  if (lock.is === "free") return nothingToDo("Unlocked", `the state of ${name} is not locked`);
  if (lock.is === "running")
    throw new Error(
      `the pod ${lock.who} holds the lock and still runs; wait, or stop it: ${ctl.suggest(ref.namespace).ctl("cancel", name)}`,
    );
  const age = ctl.now() - Date.parse(lock.since ?? "");
  const check: Goal["check"] = ({ status }) =>
    conditionOf(status, "StateReadable")?.reason === "StateLocked" ? undefined : { ok: true, message: "Unlocked." };
  return {
    reason: "Unlocked",
    summary: `Remove the lock that ${lock.who} took on the state of ${name}${Number.isNaN(age) ? "" : ` ${span(age)} ago`}.`,
    changes: [{ object: `lease/${lockName(ref)}`, field: "spec.holderIdentity", before: lock.id }],
    warnings:
      lock.is === "foreign"
        ? ["CAPTF cannot tell whether that run is dead. If it is not, two runs will write one state."]
        : [],
    goals: [{ target, check }],
    async apply(writer) {
      await writer.verify(target);
      if (!(await unlockState(ctl.kube, ref, lock.id))) throw new ChangedSincePlan("the lock");
      writer.markWritten(target);
    },
  };
}
