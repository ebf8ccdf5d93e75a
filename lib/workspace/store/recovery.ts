import { finalizerOf } from "../../api/keys.ts";
import type { DecisionRule } from "../decide/decision.ts";
import { wait } from "../decide/decision.ts";
import { cleanupStarted } from "../decide/deletion.ts";
import { requestedRun } from "../decide/requests.ts";
import { requestedBackup } from "../decide/restore.ts";
import { ownState } from "../decide/state.ts";
import type { WorkspaceRecord } from "../record/format.ts";
import { EMPTY_RECORD } from "../record/format.ts";
import type { Snapshot } from "../snapshot.ts";
import type { StateIndex } from "./format.ts";

/** The record of a state that comes from the store. It has no run, and an apply that was running has an unknown outcome. */
export function recoveredRecord(
  copied: WorkspaceRecord | undefined,
  { lineage, applying }: StateIndex,
): WorkspaceRecord {
  const record = copied ?? EMPTY_RECORD;
  const known = record.outcomeUnknown?.job === applying ? record.outcomeUnknown : undefined;
  return {
    ...record,
    lineage,
    recovered: "unchecked",
    restored: true,
    unverified: true,
    unsaved: record.unsaved || (applying ? true : undefined),
    outcomeUnknown: applying ? (known ?? { job: applying, unrecorded: [] }) : undefined,
    inputs: record.inputs ?? record.pending,
    run: undefined,
    pending: undefined,
    obstacle: undefined,
    plan: undefined,
    drift: undefined,
    summary: undefined,
    failures: {},
  };
}

/**
 * How far a recovered state is trusted by now. The old manager may have applied inputs after the copy was taken,
 * so a change that was pending at the recovery waits for approval, unless it is only new bootstrap data.
 */
export function recoveryProgress(snapshot: Snapshot): Pick<WorkspaceRecord, "recovered" | "restored"> {
  const { record, mutable, desired } = snapshot;
  const { recovered, restored, inputs } = record;
  const state = ownState(snapshot);
  if (!recovered || !state) return { recovered, restored };
  // A state whose first apply never finished cannot be checked. Its next plan waits if it changes anything.
  if (!state.inputsHash || !inputs || (record.drift && requestedRun(snapshot) === "retry"))
    return { recovered: undefined, restored };
  if (recovered === "unchecked" || (mutable && !desired?.rendered)) return { recovered, restored };
  const applied = inputs.hash === state.inputsHash && record.verdicts.apply?.ok !== false && !record.outcomeUnknown;
  const settled = applied && (!mutable || desired?.rendered?.baseHash === inputs.baseHash);
  return { recovered: undefined, restored: settled ? undefined : restored };
}

/** The finalizer comes first, or a deletion could remove the object and orphan its state. */
export const takingDue: DecisionRule = (snapshot) => {
  const { store, object, ref } = snapshot;
  if (!store?.take || cleanupStarted(object) || requestedBackup(snapshot)) return undefined;
  return object.metadata.finalizers?.includes(finalizerOf(ref.kind))
    ? { do: "takeState", reason: "TakingState" }
    : wait("TakingState", "The state is about to be taken from the store.");
};
