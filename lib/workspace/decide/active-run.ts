import { ANNOTATION } from "../../api/keys.ts";
import { hasAnnotation } from "../../kinds/owners.ts";
import { UNSCHEDULABLE } from "../run/outcome.ts";
import type { Snapshot } from "../snapshot.ts";
import { type Check, wait } from "./decision.ts";
import { fingerprintWithPin, isCheck, isHeld, requestedRun } from "./preconditions.ts";

/** How long a claim may go without its Job before another manager takes it over. */
export const CLAIM_GRACE = 10_000;
/** A pod that has not started after this long counts as stuck, even if it reports nothing. */
const PATIENCE = 30_000;

/** How long a pod that cannot start keeps its slot, and its side of the cluster gate. A node takes a while to be added. */
const OBSTACLE_LIMIT = { unschedulable: 300_000, other: 30_000 };

export const runEnded: Check = ({ run, record: { obstacle } }) => {
  if (run?.is !== "ended") return undefined;
  // A Job that was deleted because it could not start has failed, so the next one backs off.
  const stuck =
    obstacle &&
    !run.outcome.began &&
    ({ result: "failed", cause: obstacle.reason, summary: obstacle.message } as const);
  return { do: "settle", reason: "JobEnded", run: run.run, outcome: { ...run.outcome, ...stuck } };
};

/** Covers all that a Job is made from. */
export function basisOf(snapshot: Snapshot): string {
  const { object, role, policy, desired } = snapshot;
  const { generation, annotations } = object.metadata;
  return fingerprintWithPin(snapshot, [
    generation,
    policy,
    role.mutable && desired?.rendered?.hash,
    annotations?.[ANNOTATION.restoreState],
  ]);
}

export const runActive: Check = (snapshot) => {
  const { run: view, now, object } = snapshot;
  if (!view) return undefined;
  const { run } = view;
  const active = (until?: number): ReturnType<Check> =>
    wait("JobActive", `Waiting for the ${run.op} Job ${run.job}.`, { until });
  const withdraw = (why: string): ReturnType<Check> => ({ do: "withdraw", reason: "JobStuck", run, why });
  if (view.is === "claimed") return active(run.startedAt + CLAIM_GRACE);
  if (view.is !== "starting") return active();
  if (view.secretMissing) return withdraw("its Secret is missing");
  if (object.metadata.deletionTimestamp && !run.deleting) return withdraw("the object is being deleted");
  if (run.approval && !hasAnnotation(object, run.approval)) return withdraw("its approval was taken back");
  if (isHeld(snapshot, run.op)) return withdraw("the object is held");
  // A check does not always take the request up, and would be withdrawn again and again.
  if (view.problem && !isCheck(run.op) && requestedRun(snapshot) === "retry") return withdraw("a retry was asked for");
  if (run.basis === basisOf(snapshot)) {
    const { problem: obstacle } = view;
    if (!obstacle) return active();
    const until =
      run.startedAt + OBSTACLE_LIMIT[obstacle.message.startsWith(UNSCHEDULABLE) ? "unschedulable" : "other"];
    return now < until
      ? active(until)
      : { do: "withdraw", reason: "JobStuck", run, why: "its pod cannot start", obstacle };
  }
  return view.problem || now >= run.startedAt + PATIENCE
    ? withdraw("the spec has changed")
    : active(run.startedAt + PATIENCE);
};
