import { ANNOTATION } from "../../api/keys.ts";
import type { Workload } from "../../api/kinds.ts";
import { fingerprint } from "../json.ts";
import type { Snapshot } from "../snapshot.ts";
import { judgeState, retainedByAnother } from "../state-verdict.ts";
import { type Check, RECHECK, type Start, wait } from "./decision.ts";
import { launch } from "./launch.ts";
import { restoreAsked } from "./restore.ts";

/** Covers the fields of the spec that go into the inputs. */
export function specPrint({ spec }: Workload): string {
  return fingerprint([spec.source.image, spec.variables, spec.variablesFrom]);
}

/** Editing the spec is the way to mend a destroy that the recorded inputs cannot carry out. */
function destroyInputs({ role, record, desired, object }: Snapshot): Start["inputs"] | undefined {
  const edited = role.mutable && record.destroySpec !== undefined && record.destroySpec !== specPrint(object);
  return (edited ? desired?.rendered : undefined) ?? record.inputs;
}

function nothingToDestroy(snapshot: Snapshot): boolean {
  const { object, state, lock } = snapshot;
  if (state.is === "read" && state.resources > 0) return false;
  if (object.metadata.annotations?.[ANNOTATION.released] === object.metadata.uid) return true;
  // Whoever holds the lock may be creating something at this moment.
  return lock.is !== "foreign" && lock.is !== "running" && judgeState(snapshot)?.status !== "False";
}

export const deleting: Check = (snapshot) => {
  const { object, role, policy, desired, now } = snapshot;
  if (!object.metadata.deletionTimestamp) return undefined;
  const before = role.deletionWait?.(snapshot);
  if (before) return wait(before.reason, before.message);
  if (retainedByAnother(snapshot)) return { do: "finalize", reason: "Retained", stored: "leave" };
  if (policy.deletionPolicy === "Retain") return { do: "finalize", reason: "Retained", stored: "retain" };
  const restore = restoreAsked(snapshot);
  if (restore) return restore;
  if (nothingToDestroy(snapshot)) return { do: "finalize", reason: "NothingToDestroy", stored: "remove" };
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
