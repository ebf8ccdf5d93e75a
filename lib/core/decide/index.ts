import { ANNOTATION } from "../../api/keys.ts";
import { hasAnnotation, isPaused } from "../family.ts";
import type { Snapshot } from "../snapshot.ts";
import { judgeState, retainedByAnother } from "../state-verdict.ts";
import { runActive, runEnded } from "./active.ts";
import { applyDue } from "./apply.ts";
import { type Check, type Decision, wait } from "./decision.ts";
import { deleting } from "./deletion.ts";

const externallyManaged: Check = ({ object }) =>
  hasAnnotation(object, ANNOTATION.managedBy)
    ? wait("ExternallyManaged", "Something else manages this object.")
    : undefined;

const paused: Check = ({ object, family }) =>
  isPaused(object, family) ? wait("Paused", "Waiting for the pause of the object or its Cluster to end.") : undefined;

const adoptionAsked: Check = (snapshot) =>
  retainedByAnother(snapshot) && snapshot.object.spec.adoptRetainedState
    ? { do: "adopt", reason: "AdoptingState" }
    : undefined;

const stateUnusable: Check = (snapshot) => {
  const state = judgeState(snapshot);
  return state?.status === "False" ? wait("StateUnusable", state.message) : undefined;
};

/** The first check to fire wins. */
const CHECKS: Check[] = [
  externallyManaged,
  runEnded,
  paused,
  runActive,
  deleting,
  adoptionAsked,
  stateUnusable,
  applyDue,
];

export function decide(snapshot: Snapshot): Decision {
  for (const check of CHECKS) {
    const decision = check(snapshot);
    if (decision) return decision;
  }
  return wait("UpToDate", "Nothing is due.");
}
