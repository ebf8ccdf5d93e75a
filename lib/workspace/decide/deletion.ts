import { ANNOTATION } from "../../api/keys.ts";
import type { Workload } from "../../api/kinds.ts";
import { fingerprint } from "../../encoding/json.ts";
import type { Snapshot } from "../snapshot.ts";
import { type Check, RECHECK, type Start, wait } from "./decision.ts";
import { launch, outcomeUnknownWait } from "./preconditions.ts";
import { restoreAnswer, restoreAsked, restoreRequest } from "./restore.ts";
import { judgeState, retainedByAnother } from "./state.ts";

/** Covers the fields of the spec that go into the inputs. */
export function specPrint({ spec }: Workload): string {
  return fingerprint([spec.source.image, spec.variables, spec.variablesFrom]);
}

/** Editing the spec is the way to mend a destroy that the recorded inputs cannot carry out. */
function destroyInputs({ role, record, desired, rotated, object }: Snapshot): Start["inputs"] | undefined {
  const edited = role.mutable && record.destroySpec !== undefined && record.destroySpec !== specPrint(object);
  return (edited ? desired?.rendered : undefined) ?? rotated ?? record.inputs;
}

/** Whether the removal of its Secrets has begun. */
export function isReleased({ metadata }: Snapshot["object"]): boolean {
  return metadata.annotations?.[ANNOTATION.released] === metadata.uid;
}

function nothingToDestroy(snapshot: Snapshot): boolean {
  const { object, state, lock } = snapshot;
  if (state.is === "read" && state.resources > 0) return false;
  if (isReleased(object)) return true;
  // Whoever holds the lock may be creating something at this moment.
  return lock.is !== "foreign" && lock.is !== "running" && judgeState(snapshot)?.status !== "False";
}

/** The user doubts the empty state, and letting go would take the backups along. */
function restoreOutstanding(snapshot: Snapshot): boolean {
  const { record, backups } = snapshot;
  const open = restoreRequest(snapshot) !== undefined && !restoreAnswer(snapshot)?.ok;
  return open && !record.verdicts.destroy?.ok && backups.some(({ resources }) => resources > 0);
}

export const deleting: Check = (snapshot) => {
  const { object, role, policy, desired, now } = snapshot;
  if (!object.metadata.deletionTimestamp) return undefined;
  const before = role.deletionWait?.(snapshot);
  if (before) return wait(before.reason, before.message);
  // An adoption may have removed some of the marks, or be about to.
  if (retainedByAnother(snapshot))
    return { do: "finalize", reason: "Retained", stored: object.spec.adoptRetainedState ? "retain" : "leave" };
  // Half of the Secrets of an empty state are not worth retaining, and would read as a lost one.
  const removing = isReleased(object) && nothingToDestroy(snapshot);
  if (policy.deletionPolicy === "Retain" && !removing) return { do: "finalize", reason: "Retained", stored: "retain" };
  const restore = restoreAsked(snapshot);
  if (restore) return restore;
  if (nothingToDestroy(snapshot)) {
    const message = `The state is empty, but the restore that was asked for has not succeeded. Mend or remove the annotation ${ANNOTATION.restoreState}.`;
    return restoreOutstanding(snapshot)
      ? wait("StateUnusable", message)
      : (outcomeUnknownWait(snapshot) ?? { do: "finalize", reason: "NothingToDestroy", stored: "remove" });
  }
  const state = judgeState(snapshot);
  if (state?.status === "False") return wait("StateUnusable", state.message);
  const inputs = destroyInputs(snapshot);
  if (!inputs) {
    const cause = desired?.problem?.message ?? "";
    const message = `The recorded inputs are gone and cannot be rendered again. ${cause} Restore their sources, or set deletionPolicy: Retain.`;
    return wait("InputsLost", message, { until: now + RECHECK });
  }
  if (object.metadata.finalizers?.includes("foregroundDeletion")) {
    return wait("WaitingForCollection", "Waiting for foreground deletion to collect the object's old Jobs.");
  }
  return launch(snapshot, { op: "destroy", reason: "Deleting", inputs });
};
