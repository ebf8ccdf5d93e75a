import { ANNOTATION } from "../../api/keys.ts";
import { specFingerprint } from "../run/fingerprints.ts";
import type { Snapshot } from "../snapshot.ts";
import { storeWait } from "../store/verdict.ts";
import { type DecisionRule, POLL_INTERVAL, type Start, wait } from "./decision.ts";
import { outcomeUnknownWait, startOrWait } from "./preconditions.ts";
import { restoreDue, restoreRequest, restoreResult } from "./restore.ts";
import { checkDue, checkDuring } from "./schedule.ts";
import { retainedByAnother, stateCondition } from "./state.ts";

/** Editing the spec is the way to fix a destroy that the recorded inputs cannot carry out. */
function destroyInputs({ mutable, record, desired, rotated, object }: Snapshot): Start["inputs"] | undefined {
  const edited = mutable && record.destroySpec !== undefined && record.destroySpec !== specFingerprint(object);
  return (edited ? desired?.rendered : undefined) ?? rotated ?? record.inputs;
}

/** Whether the removal of its Secrets has begun. */
export function cleanupStarted({ metadata }: Snapshot["object"]): boolean {
  return metadata.annotations?.[ANNOTATION.released] === metadata.uid;
}

function nothingToDestroy(snapshot: Snapshot): boolean {
  const { object, state, lock } = snapshot;
  if (state.is === "read" && state.resources > 0) return false;
  if (cleanupStarted(object)) return true;
  // Whoever holds the lock may be creating something at this moment.
  return lock.is !== "foreign" && lock.is !== "running" && stateCondition(snapshot)?.status !== "False";
}

/** The user doubts the empty state, and removing the finalizer would delete the backups. */
function restoreOutstanding(snapshot: Snapshot): boolean {
  const { record, backups } = snapshot;
  const open = restoreRequest(snapshot) !== undefined && !restoreResult(snapshot)?.ok;
  return open && !record.verdicts.destroy?.ok && backups.some(({ resources }) => resources > 0);
}

export const deletionDue: DecisionRule = (snapshot) => {
  const { object, deletionWait, effective, desired, now } = snapshot;
  if (!object.metadata.deletionTimestamp) return undefined;
  if (deletionWait) {
    const waiting = wait(deletionWait.reason, deletionWait.message);
    return stateCondition(snapshot)?.status === "True" ? checkDuring(waiting, checkDue(snapshot, true)) : waiting;
  }
  // An adoption may have removed some of the marks, or be about to.
  if (retainedByAnother(snapshot))
    return { do: "finalize", reason: "Retained", stored: object.spec.adoptRetainedState ? "retain" : "leave" };
  // Half of the Secrets of an empty state are not worth retaining, and would read as a lost one.
  const removing = cleanupStarted(object) && nothingToDestroy(snapshot);
  if (effective.deletionPolicy === "Retain" && !removing)
    return { do: "finalize", reason: "Retained", stored: "retain" };
  const restore = restoreDue(snapshot);
  if (restore) return restore;
  // An empty state proves nothing while the store has a newer one.
  const behind = snapshot.store?.condition.reason === "StoreAhead" && storeWait(snapshot, "destroy");
  if (behind) return behind;
  if (snapshot.store?.mayHaveState) {
    const message =
      "The TerraformStateStore may hold a state of this object, and cannot be used. Wait for it, or set deletionPolicy: Retain.";
    return wait("StateStoreNotReady", message, { until: now + POLL_INTERVAL });
  }
  if (nothingToDestroy(snapshot)) {
    const message = `The state is empty, but the restore that was asked for has not succeeded. Fix or remove the annotation ${ANNOTATION.restoreState}.`;
    return restoreOutstanding(snapshot)
      ? wait("StateUnusable", message)
      : (outcomeUnknownWait(snapshot) ?? { do: "finalize", reason: "NothingToDestroy", stored: "remove" });
  }
  const state = stateCondition(snapshot);
  if (state?.status === "False") return wait("StateUnusable", state.message);
  const inputs = destroyInputs(snapshot);
  if (!inputs) {
    const cause = desired?.problem?.message ?? "";
    const message = `The recorded inputs are gone and cannot be rendered again. ${cause} Restore their sources, or set deletionPolicy: Retain.`;
    return wait("InputsLost", message, { until: now + POLL_INTERVAL });
  }
  if (object.metadata.finalizers?.includes("foregroundDeletion")) {
    return wait("WaitingForCollection", "Waiting for foreground deletion to remove the object's old Jobs.");
  }
  const destroy = startOrWait(snapshot, { op: "destroy", reason: "Deleting", inputs });
  const unchecked = destroy.do === "wait" && snapshot.record.recovered === "unchecked";
  return unchecked ? checkDuring(destroy, checkDue(snapshot)) : destroy;
};
