import type { RunView, Snapshot } from "../snapshot.ts";
import { type Check, wait } from "./decision.ts";
import { retryKey } from "./launch.ts";

/** How long a claim may go without its Job before another manager takes it over. */
export const CLAIM_GRACE = 10_000;
/** A pod that has not started after this long counts as stuck, even if it reports nothing. */
const PATIENCE = 30_000;

export const runEnded: Check = ({ run }) =>
  run?.is === "ended" ? { do: "settle", reason: "JobEnded", run: run.run, outcome: run.outcome } : undefined;

function outdated(snapshot: Snapshot, { run }: RunView): boolean {
  const wanted = run.op === "apply" ? snapshot.desired?.rendered?.hash : undefined;
  return (
    run.generation !== snapshot.object.metadata.generation ||
    run.retryKey !== retryKey(snapshot, wanted ?? run.inputsHash)
  );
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
  if (!outdated(snapshot, view)) return active();
  return view.problem || now >= run.startedAt + PATIENCE
    ? withdraw("the spec has changed")
    : active(run.startedAt + PATIENCE);
};
