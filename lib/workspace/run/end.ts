import { isExclusive } from "../../api/contract.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { newEvent } from "../../catalog/events.ts";
import { cleanupStarted } from "../decide/deletion.ts";
import { requestedRun } from "../decide/requests.ts";
import { retainedByAnother } from "../decide/state.ts";
import { recordAfterRun } from "../record/after-run.ts";
import type { Run } from "../record/format.ts";
import type { RecordUpdate } from "../record/update.ts";
import { updateRecord } from "../record/update.ts";
import type { Report } from "../report/report.ts";
import { runEndReports } from "../report/runs.ts";
import type { ObjectPatch } from "../resources/object-patch.ts";
import type { Snapshot } from "../snapshot.ts";
import type { RunOutcome } from "./outcome.ts";

/** The writes that record the end of a run, in order. */
interface EndEffects {
  /** Only the Lease knows of the run, and the record was removed, retained or is another object's. It must not be written. */
  abandoned: boolean;
  patch?: ObjectPatch;
  update: RecordUpdate;
  reports: Report[];
}

function patchAfter(snapshot: Snapshot, run: Run, { report, unrecorded }: RunOutcome): ObjectPatch | undefined {
  if (!report && run.uid !== snapshot.object.metadata.uid && isExclusive(run.op)) {
    // The Secrets were copied in mid-run, so the run may have gone on to make things that this state does not list.
    const note = `The object was moved or restored during its ${run.op}. Compare the infrastructure with the state, then remove the annotation ${ANNOTATION.hold}.`;
    return { metadata: { annotations: { [ANNOTATION.hold]: "" } }, events: [newEvent("OrphansPossible", note)] };
  }
  // A retry that was asked for while the apply ran was not a response to its outcome.
  return unrecorded && run.op === "apply" && requestedRun(snapshot) === "retry"
    ? { metadata: { annotations: { [ANNOTATION.run]: null } }, events: [] }
    : undefined;
}

export function endEffects(snapshot: Snapshot, run: Run, outcome: RunOutcome, recordExists: boolean): EndEffects {
  const { object, record } = snapshot;
  const update = updateRecord({ ...snapshot, record: recordAfterRun(snapshot, run, outcome) });
  return {
    abandoned:
      !record.run &&
      (retainedByAnother(snapshot) || run.uid !== object.metadata.uid || (!recordExists && cleanupStarted(object))),
    patch: patchAfter(snapshot, run, outcome),
    update,
    reports: runEndReports({ ...snapshot, record: update.record }, record, run, outcome),
  };
}
