import type { Operation } from "../../api/contract.ts";
import { ANNOTATION } from "../../api/keys.ts";
import type { Finding } from "../../catalog/conditions.ts";
import { fingerprint } from "../../encoding/json.ts";
import { clip, timestamp } from "../../encoding/text.ts";
import { hasAnnotation } from "../../kinds/owners.ts";
import { pinnedDigest, pinOf } from "../inputs/pin.ts";
import { MAX_INPUT_BYTES } from "../inputs/render.ts";
import { kindOfRun, type Run } from "../record/format.ts";
import type { Snapshot } from "../snapshot.ts";
import { RECHECK, type Start, type Wait, wait } from "./decision.ts";
import { knownLineage } from "./state.ts";

const MAX_BACKOFF = 600_000;

/** The operations that the cluster gate keeps apart. */
export function isExclusive(op: Operation): boolean {
  return op === "apply" || op === "destroy" || op === "restore";
}

export function isCheck(op: Operation): boolean {
  return op === "refresh" || op === "drift";
}

export function isHeld({ object }: Snapshot, op: Operation): boolean {
  return (op === "apply" || op === "destroy") && hasAnnotation(object, ANNOTATION.hold);
}

export function requestedRun({ object }: Snapshot): string | undefined {
  return object.metadata.annotations?.[ANNOTATION.run];
}

/** Whether an apply may have made what no state lists, and nobody has said to go on. */
export function isOutcomeUnknown(snapshot: Snapshot): boolean {
  return snapshot.record.outcomeUnknown !== undefined && requestedRun(snapshot) !== "retry";
}

/** Whether starting the operation answers the annotation captf.io/run. */
export function takesUpRequest(snapshot: Snapshot, { op, driven }: Pick<Run, "op" | "driven">): boolean {
  const request = requestedRun(snapshot);
  if (!isCheck(op))
    return request === "retry" || (request === "remediate" && !driven && (op === "apply" || op === "plan"));
  // A retry is for what has failed, and not for a check that happens to be due.
  return request === op || (request === "retry" && snapshot.record.failures[op] !== undefined);
}

/** Whether the next apply may pass its backoff and `Manual`. */
export function isForced({ object }: Snapshot): boolean {
  return hasAnnotation(object, ANNOTATION.forceAdmit) && pinOf(object)?.is !== "outdated";
}

/** Stored fingerprints cover a pin only where there is one, so that those of other objects stay what they were. */
export function fingerprintWithPin({ object }: Snapshot, parts: unknown[]): string {
  const digest = pinnedDigest(object);
  return fingerprint(digest ? [...parts, digest] : parts);
}

export function retryKey(snapshot: Snapshot, inputsHash: string): string {
  const { identity, jobs } = snapshot.policy;
  return fingerprintWithPin(snapshot, [inputsHash, identity, jobs]);
}

function accessProblem({ access }: Snapshot): Finding | undefined {
  if (access.identity.status !== "True") return access.identity;
  return access.rbac.status === "False" ? access.rbac : access.env;
}

type Brake = (snapshot: Snapshot, start: Start) => Wait | undefined;

const held: Brake = (snapshot, { op }) =>
  isHeld(snapshot, op)
    ? wait("Held", `The ${op} is held. Remove the annotation ${ANNOTATION.hold} to let it run.`)
    : undefined;

// For a management cluster that is rebuilt from Git, and must not build the fleet a second time.
const firstApplyHeld: Brake = (snapshot, { op }) =>
  op === "apply" && snapshot.settings.holdFirstApply && !knownLineage(snapshot) && requestedRun(snapshot) !== "retry"
    ? wait(
        "Held",
        `The manager holds first applies. Restore this object's state, or build it anew with the annotation ${ANNOTATION.run}=retry.`,
      )
    : undefined;

/** A deletion waits too, since the object is all that still tells of those resources. */
export function outcomeUnknownWait(snapshot: Snapshot): Wait | undefined {
  if (!isOutcomeUnknown(snapshot)) return undefined;
  const { job, unrecorded = [] } = snapshot.record.outcomeUnknown ?? {};
  const known = unrecorded.length > 0 ? `, such as ${clip(unrecorded.join(", "), 8000)}` : "";
  const message = `The apply Job ${job} ended before its state was stored, so it may have made resources that the state lacks${known}. Import or delete them, and then set the annotation ${ANNOTATION.run}=retry.`;
  return wait("ApplyOutcomeUnknown", message, { wanted: "apply" });
}

const outcomeUnknown: Brake = (snapshot, { op }) =>
  op === "apply" || op === "destroy" ? outcomeUnknownWait(snapshot) : undefined;

/** Admission refuses such a deletion, but not one that came before the annotation, or that deletes the CRD. */
const protectedCluster: Brake = ({ role, object, family }, { op }) => {
  const parts = Object.entries({
    cluster: family.cluster,
    terraformcluster: role.member ? family.infraCluster : object,
  });
  const [kind, marked] = parts.find(([, part]) => part?.metadata.annotations?.[ANNOTATION.protect] === "true") ?? [];
  return op === "destroy" && marked && parts.some(([, part]) => part?.metadata.deletionTimestamp)
    ? wait(
        "Protected",
        `The cluster is protected. To have it destroyed, remove the annotation ${ANNOTATION.protect} from ${kind}/${marked.metadata.name}.`,
      )
    : undefined;
};

const noAccess: Brake = (snapshot) => {
  const problem = accessProblem(snapshot);
  return problem && wait("AccessNotReady", problem.message);
};

const tooLarge: Brake = (_snapshot, { inputs: { bytes } }) =>
  bytes > MAX_INPUT_BYTES
    ? wait(
        "InputsTooLarge",
        `The inputs take ${bytes} bytes, and the limit is ${MAX_INPUT_BYTES}. Shrink the variables or the bootstrap data.`,
      )
    : undefined;

const backingOff: Brake = (snapshot, start) => {
  const { op, inputs } = start;
  const failed = snapshot.record.failures[kindOfRun(start)];
  const urged = takesUpRequest(snapshot, start) || (kindOfRun(start) === "apply" && isForced(snapshot));
  if (failed?.retryKey !== retryKey(snapshot, inputs.hash) || urged) return undefined;
  const until = failed.at + Math.min(MAX_BACKOFF, snapshot.settings.retryBaseDelay * 2 ** (failed.count - 1));
  return snapshot.now < until
    ? wait("Backoff", `The ${op} failed and will be tried again at ${timestamp(until)}.`, { until })
    : undefined;
};

const podStillRuns: Brake = ({ lock, now }) =>
  lock.is === "running"
    ? wait("WaitingForRunLease", `Waiting for the pod of an earlier run to end (${lock.who}).`, {
        until: now + RECHECK,
      })
    : undefined;

// The last brake: a cluster that waits here shuts out its machines, so nothing else may be holding it up.
const gate: Brake = ({ settings, gateClosed, role }, { op }) => {
  if (!settings.clusterOperationGate || !gateClosed || !isExclusive(op)) return undefined;
  return role.member
    ? wait("WaitingForClusterOperation", "Waiting for the cluster's own operation to end.")
    : wait(
        "WaitingForMachineOperations",
        "Waiting for the running operations of the cluster's machines and pools to end.",
      );
};

const BRAKES = [
  held,
  firstApplyHeld,
  outcomeUnknown,
  protectedCluster,
  noAccess,
  tooLarge,
  backingOff,
  podStillRuns,
  gate,
];

/** Starts the operation, unless something stands in its way. */
export function launch(snapshot: Snapshot, wanted: Omit<Start, "do">): Start | Wait {
  const start: Start = { do: "start", ...wanted };
  for (const brake of BRAKES) {
    const waiting = brake(snapshot, start);
    if (waiting) return { ...waiting, wanted: start.op };
  }
  return start;
}

export function waitForSlot({ op, also }: Start): Wait {
  const waiting = wait("WaitingForJobSlot", `The ${op} waits for its turn under --max-active-jobs.`, { wanted: op });
  return also ? { ...also, also: waiting } : waiting;
}
