import { isExclusive } from "../../api/contract.ts";
import { ANNOTATION } from "../../api/keys.ts";
import type { Condition } from "../../catalog/conditions.ts";
import { timestamp, truncate } from "../../encoding/text.ts";
import { backoff } from "../../kube/backoff.ts";
import { MAX_INPUT_BYTES } from "../inputs/render.ts";
import { runCategory } from "../record/format.ts";
import { retryKey } from "../run/fingerprints.ts";
import { MAX_BACKOFF } from "../settings.ts";
import type { Snapshot } from "../snapshot.ts";
import { storeWait } from "../store/verdict.ts";
import { POLL_INTERVAL, type Start, type Wait, wait } from "./decision.ts";
import { isWindowed, policyOfRun, tooManyRulesWait, windowWait } from "./policy.ts";
import { fulfillsRequest, isForced, isHeld, isOutcomeUnknown, requestedRun } from "./requests.ts";
import { knownLineage } from "./state.ts";

export function accessProblem({ access }: Snapshot): Condition | undefined {
  if (access.identity.status !== "True") return access.identity;
  return access.rbac.status === "False" ? access.rbac : access.env;
}

type Precondition = (snapshot: Snapshot, start: Start) => Wait | undefined;

const held: Precondition = (snapshot, { op }) =>
  isHeld(snapshot, op)
    ? wait("Held", `The ${op} is held. Remove the annotation ${ANNOTATION.hold} to let it run.`)
    : undefined;

// For infrastructure that exists already: under a management cluster that is rebuilt from Git, or a Cluster that adopts.
const firstApplyHeld: Precondition = (snapshot, { op }) => {
  const { settings, firstApplyHeldBy } = snapshot;
  if (op !== "apply" || knownLineage(snapshot) || requestedRun(snapshot) === "retry") return undefined;
  const otherwise = `or create it from scratch with the annotation ${ANNOTATION.run}=retry.`;
  if (firstApplyHeldBy)
    return wait(
      "Held",
      `${firstApplyHeldBy} has the annotation ${ANNOTATION.holdFirstApply}. Push this object's state, ${otherwise}`,
    );
  return settings.holdFirstApply
    ? wait("Held", `The manager holds first applies. Restore this object's state, ${otherwise}`)
    : undefined;
};

/** A deletion waits too, since the object is the only trace of those resources. */
export function outcomeUnknownWait(snapshot: Snapshot): Wait | undefined {
  if (!isOutcomeUnknown(snapshot)) return undefined;
  const { job, unrecorded = [] } = snapshot.record.outcomeUnknown ?? {};
  const known = unrecorded.length > 0 ? `, such as ${truncate(unrecorded.join(", "), 8000)}` : "";
  const message = `The apply Job ${job} ended before its state was stored, so it may have made resources that the state lacks${known}. Import or delete them, and then set the annotation ${ANNOTATION.run}=retry.`;
  return wait("ApplyOutcomeUnknown", message, { wanted: "apply" });
}

const outcomeUnknown: Precondition = (snapshot, { op }) =>
  op === "apply" || op === "destroy" ? outcomeUnknownWait(snapshot) : undefined;

const protectedCluster: Precondition = ({ protectedBy }, { op }) =>
  op === "destroy" && protectedBy
    ? wait(
        "Protected",
        `The cluster is protected. To have it destroyed, remove the annotation ${ANNOTATION.protect} from ${protectedBy}.`,
      )
    : undefined;

const noAccess: Precondition = (snapshot) => {
  const problem = accessProblem(snapshot);
  return problem && wait("AccessNotReady", problem.message);
};

const tooManyRules: Precondition = (snapshot, start) =>
  policyOfRun(snapshot, start) ? tooManyRulesWait(snapshot) : undefined;

const outsideWindow: Precondition = (snapshot, start) =>
  isWindowed(snapshot, start) ? windowWait(snapshot) : undefined;

const tooLarge: Precondition = (snapshot, start) => {
  const policy = policyOfRun(snapshot, start);
  // They share the Job's Secret.
  const bytes = start.inputs.bytes + (policy ? Buffer.byteLength(JSON.stringify(policy)) : 0);
  return bytes > MAX_INPUT_BYTES
    ? wait(
        "InputsTooLarge",
        `The inputs${policy ? " and the policies' rules" : ""} take ${bytes} bytes, and the limit is ${MAX_INPUT_BYTES}. Shrink the variables or the bootstrap data.`,
      )
    : undefined;
};

const backingOff: Precondition = (snapshot, start) => {
  const { op, inputs } = start;
  const failed = snapshot.record.failures[runCategory(start)];
  const forced = fulfillsRequest(snapshot, start) || (runCategory(start) === "apply" && isForced(snapshot));
  if (failed?.retryKey !== retryKey(snapshot, inputs.hash) || forced) return undefined;
  const until = failed.at + backoff(failed.count, snapshot.settings.retryBaseDelay, MAX_BACKOFF);
  return snapshot.now < until
    ? wait("Backoff", `The ${op} failed and will be tried again at ${timestamp(until)}.`, { until })
    : undefined;
};

const podStillRuns: Precondition = ({ lock, now }) =>
  lock.is === "running"
    ? wait("WaitingForRunLease", `Waiting for the pod of an earlier run to end (${lock.who}).`, {
        until: now + POLL_INTERVAL,
      })
    : undefined;

// This comes last: a cluster that waits here blocks its machines, so nothing else may be holding it up.
const gateBusy: Precondition = ({ settings, gateClosed, gate }, { op }) => {
  if (!settings.clusterOperationGate || !gateClosed || !isExclusive(op)) return undefined;
  return gate.shared
    ? wait("WaitingForClusterOperation", "Waiting for the cluster's own operation to end.")
    : wait(
        "WaitingForMachineOperations",
        "Waiting for the running operations of the cluster's control plane, machines and pools to end.",
      );
};

const storeNotReady: Precondition = (snapshot, { op }) => storeWait(snapshot, op);

const PRECONDITIONS = [
  storeNotReady,
  held,
  firstApplyHeld,
  outcomeUnknown,
  protectedCluster,
  noAccess,
  tooManyRules,
  tooLarge,
  backingOff,
  outsideWindow,
  podStillRuns,
  gateBusy,
];

/** Starts the operation, unless something stands in its way. */
export function startOrWait(snapshot: Snapshot, wanted: Omit<Start, "do">): Start | Wait {
  const start: Start = { do: "start", ...wanted };
  for (const precondition of PRECONDITIONS) {
    const waiting = precondition(snapshot, start);
    if (waiting) return { ...waiting, wanted: start.op };
  }
  return start;
}

export function waitForSlot({ op, also }: Start, cap: string): Wait {
  const waiting = wait("WaitingForJobSlot", `The ${op} waits for a free slot under ${cap}.`, { wanted: op });
  return also ? { ...also, also: waiting } : waiting;
}
