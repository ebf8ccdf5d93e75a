import { isCheck } from "../../api/contract.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { jobFingerprint } from "../run/fingerprints.ts";
import { startTimeout } from "../run/outcome.ts";
import { type DecisionRule, wait } from "./decision.ts";
import { isPolicyOutdated, isWindowed, policyOfRun, windowWait } from "./policy.ts";
import { isHeld, requestedRun } from "./requests.ts";

/** How long a claim may go without its Job before another manager takes it over. */
export const CLAIM_GRACE = 10_000;
/** A pod that has not started after this long counts as stuck, even if it reports nothing. */
const START_TIMEOUT = 30_000;

export const runEnded: DecisionRule = ({ run, record: { obstacle } }) => {
  if (run?.is !== "ended") return undefined;
  // A Job that was deleted because it could not start has failed, so the next one backs off.
  const stuck =
    obstacle &&
    !run.outcome.began &&
    ({ result: "failed", cause: obstacle.reason, summary: obstacle.message } as const);
  return { do: "recordResult", reason: "JobEnded", run: run.run, outcome: { ...run.outcome, ...stuck } };
};

export const runActive: DecisionRule = (snapshot) => {
  const { run: view, now, object } = snapshot;
  if (!view) return undefined;
  const { run } = view;
  const active = (until?: number): ReturnType<DecisionRule> =>
    wait("JobActive", `Waiting for the ${run.op} Job ${run.job}.`, { until });
  const cancel = (why: string): ReturnType<DecisionRule> => ({ do: "cancelStuckJob", reason: "JobStuck", run, why });
  if (view.is === "claimed") return active(run.startedAt + CLAIM_GRACE);
  if (view.is !== "starting") return active();
  if (view.secretMissing) return cancel("its Secret is missing");
  if (object.metadata.deletionTimestamp && !run.deleting) return cancel("the object is being deleted");
  if (run.approval && !hasAnnotation(object, run.approval)) return cancel("its approval was removed");
  if (isHeld(snapshot, run.op)) return cancel("the object is held");
  if (isWindowed(snapshot, run) && windowWait(snapshot)) return cancel("no change is allowed now");
  if (policyOfRun(snapshot, run) && isPolicyOutdated(snapshot, run))
    return cancel("its policies or what they see have changed");
  // A check does not always fulfill the request, and would be cancelled again and again.
  if (view.problem && !isCheck(run.op) && requestedRun(snapshot) === "retry") return cancel("a retry was asked for");
  if (run.basis === jobFingerprint(snapshot)) {
    const { problem } = view;
    if (!problem) return active();
    const until = run.startedAt + startTimeout(problem);
    return now < until
      ? active(until)
      : { do: "cancelStuckJob", reason: "JobStuck", run, why: "its pod cannot start", problem };
  }
  return view.problem || now >= run.startedAt + START_TIMEOUT
    ? cancel("the spec has changed")
    : active(run.startedAt + START_TIMEOUT);
};
