import type { EventReason, EventSpec } from "../../catalog/events.ts";
import { newEvent } from "../../catalog/events.ts";
import type { Finalize } from "../decide/decision.ts";
import { stateName } from "../resources/names.ts";
import type { Snapshot } from "../snapshot.ts";
import { conditionOf } from "../status/conditions.ts";

/** The Events of a deletion. Those of `cleanup` come from the record, so they are emitted before that is removed. */
export function finalizeEvents(snapshot: Snapshot, { stored }: Finalize): Record<"cleanup" | "removal", EventSpec[]> {
  const { record, ref, object, state } = snapshot;
  const when = (holds: unknown, reason: EventReason, note: string): EventSpec[] =>
    holds ? [newEvent(reason, note)] : [];
  const orphans = `An apply was killed before it could save its state. Look for leftover resources tagged captf.io/namespace=${ref.namespace} and captf.io/name=${ref.name}.`;
  const retained = `The infrastructure is left running, and its state stays in the Secret ${stateName(ref)}.`;
  return {
    cleanup: [
      ...when(record.verdicts.destroy?.ok, "Destroyed", "The infrastructure is destroyed, and its state is removed."),
      ...when(record.unsaved, "OrphansPossible", orphans),
    ],
    removal: [
      ...when(conditionOf(object.status, "Deleting")?.status !== "True", "DeletionStarted", "No Job is needed."),
      ...when(stored === "retain" && state.is !== "missing", "StateRetained", retained),
      newEvent("FinalizerRemoved", "CAPTF has removed its finalizer."),
    ],
  };
}
