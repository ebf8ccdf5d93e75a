import { ANNOTATION, finalizerOf } from "../../api/keys.ts";
import { hasAnnotation, isPaused } from "../../kinds/owners.ts";
import type { Snapshot } from "../snapshot.ts";
import { CLAIM_GRACE, runActive, runEnded } from "./active-run.ts";
import { applyDue } from "./apply.ts";
import { type Check, type Decision, wait } from "./decision.ts";
import { deleting } from "./deletion.ts";
import { restoreAsked } from "./restore.ts";
import { checkDue } from "./schedule.ts";
import { judgeState, retainedByAnother } from "./state.ts";

/** One that was CAPTF's before still has the finalizer. Its infrastructure is another's now, and its state is kept. */
const externallyManaged: Check = (snapshot) => {
  const { object, family, run } = snapshot;
  if (!hasAnnotation(object, ANNOTATION.managedBy)) return undefined;
  return object.metadata.deletionTimestamp && !isPaused(object, family) && (!run || run.is === "ended")
    ? { do: "finalize", reason: "Retained", stored: retainedByAnother(snapshot) ? "leave" : "retain" }
    : wait("ExternallyManaged", "Something else manages this object.");
};

const paused: Check = ({ object, family, run }) => {
  if (!isPaused(object, family)) return undefined;
  // Such a Job can never start, and would block a move until its deadline.
  if (run?.is === "starting" && run.secretMissing) return undefined;
  // No watch tells when a claim runs out, and until it has been ended it blocks a move.
  const until = run?.is === "claimed" ? run.run.startedAt + CLAIM_GRACE : undefined;
  return wait("Paused", "Waiting for the pause of the object or its Cluster to end.", { until });
};

/** The finalizer comes first, or a deletion could take the object and leave what it adopted to nobody. */
const adoptionAsked: Check = (snapshot) => {
  const { metadata, spec } = snapshot.object;
  const asked = spec.adoptRetainedState && metadata.finalizers?.includes(finalizerOf(snapshot.role.kind));
  return asked && retainedByAnother(snapshot) ? { do: "adopt", reason: "AdoptingState" } : undefined;
};

const stateUnusable: Check = (snapshot) => {
  const state = judgeState(snapshot);
  return state?.status === "False" ? wait("StateUnusable", state.message) : undefined;
};

/** A wait on an apply does not stop the checks, unless the apply's turn is about to come. */
function applyOrCheck(snapshot: Snapshot): Decision {
  const apply = applyDue(snapshot);
  if (apply && (apply.do === "start" || apply.reason === "WaitingForMachineOperations")) return apply;
  const check = checkDue(snapshot);
  if (!apply) return check;
  if (check.do === "start") return { ...check, also: apply };
  const times = [apply.until, check.until].filter((time) => time !== undefined);
  return { ...apply, also: check, until: times.length > 0 ? Math.min(...times) : undefined };
}

/** The first check to fire wins. */
const CHECKS: Check[] = [
  externallyManaged,
  runEnded,
  paused,
  runActive,
  deleting,
  adoptionAsked,
  restoreAsked,
  stateUnusable,
];

export function decide(snapshot: Snapshot): Decision {
  for (const check of CHECKS) {
    const decision = check(snapshot);
    if (decision) return decision;
  }
  return applyOrCheck(snapshot);
}
