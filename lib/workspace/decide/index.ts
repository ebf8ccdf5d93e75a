import { ANNOTATION, finalizerOf } from "../../api/keys.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { outputSecretBlocked } from "../resources/output-secret.ts";
import type { Snapshot } from "../snapshot.ts";
import { takingDue } from "../store/recovery.ts";
import { storeWait } from "../store/verdict.ts";
import { CLAIM_GRACE, runActive, runEnded } from "./active-run.ts";
import { applyDue } from "./apply.ts";
import { type Decision, type DecisionRule, POLL_INTERVAL, wait } from "./decision.ts";
import { deletionDue } from "./deletion.ts";
import { restoreDue } from "./restore.ts";
import { checkDue, checkDuring } from "./schedule.ts";
import { retainedByAnother, stateCondition } from "./state.ts";

/** One that was CAPTF's before still has the finalizer. Its infrastructure is another's now, and its state is kept. */
const externallyManaged: DecisionRule = (snapshot) => {
  const { object, paused, run } = snapshot;
  if (!hasAnnotation(object, ANNOTATION.managedBy)) return undefined;
  return object.metadata.deletionTimestamp && !paused && (!run || run.is === "ended")
    ? { do: "finalize", reason: "Retained", stored: retainedByAnother(snapshot) ? "leave" : "retain" }
    : wait("ExternallyManaged", "Something else manages this object.");
};

const pauseActive: DecisionRule = ({ paused, run }) => {
  if (!paused) return undefined;
  // Such a Job can never start, and would block a move until its deadline.
  if (run?.is === "starting" && run.secretMissing) return undefined;
  // No watch tells when a claim runs out, and until it has been ended it blocks a move.
  const until = run?.is === "claimed" ? run.run.startedAt + CLAIM_GRACE : undefined;
  return wait("Paused", "Waiting for the pause of the object or its Cluster to end.", { until });
};

/** The finalizer comes first, or a deletion could take the object and leave what it adopted to nobody. */
const adoptionDue: DecisionRule = (snapshot) => {
  const { metadata, spec } = snapshot.object;
  const asked = spec.adoptRetainedState && metadata.finalizers?.includes(finalizerOf(snapshot.ref.kind));
  if (!asked || !retainedByAnother(snapshot)) return undefined;
  // The other owner may adopt the same state from the store.
  const elsewhere = snapshot.store?.condition.reason === "OwnedElsewhere";
  return elsewhere ? storeWait(snapshot, "apply") : { do: "adopt", reason: "AdoptingState" };
};

const stateUnusable: DecisionRule = (snapshot) => {
  const state = stateCondition(snapshot);
  return state?.status === "False" ? wait("StateUnusable", state.message) : undefined;
};

/** A wait on an apply does not stop the checks, unless the apply's turn is about to come. */
function applyOrCheck(snapshot: Snapshot): Decision {
  const apply = applyDue(snapshot);
  const check = checkDue(snapshot);
  if (!apply) return check;
  if (apply.do === "start") return check.do === "start" && check.urgent ? check : apply;
  return apply.reason === "WaitingForMachineOperations" ? apply : checkDuring(apply, check);
}

/** The first rule that decides wins. */
const RULES: DecisionRule[] = [
  externallyManaged,
  runEnded,
  pauseActive,
  runActive,
  takingDue,
  deletionDue,
  adoptionDue,
  restoreDue,
  stateUnusable,
];

export function decide(snapshot: Snapshot): Decision {
  for (const rule of RULES) {
    const decision = rule(snapshot);
    if (decision) return decision;
  }
  const decision = applyOrCheck(snapshot);
  if (decision.do !== "wait" || !outputSecretBlocked(snapshot)) return decision;
  return { ...decision, until: Math.min(decision.until ?? Infinity, snapshot.now + POLL_INTERVAL) };
}
