import { ANNOTATION } from "../../api/keys.ts";
import { notice } from "../../catalog/events.ts";
import { secrets } from "../../kube/builtin.ts";
import { readLive } from "../../observe/context.ts";
import type { Observation } from "../../observe/index.ts";
import { isReleased } from "../../workspace/decide/deletion.ts";
import { isExclusive, requestedRun } from "../../workspace/decide/preconditions.ts";
import { retainedByAnother } from "../../workspace/decide/state.ts";
import { settle } from "../../workspace/record/after-run.ts";
import type { Run } from "../../workspace/record/format.ts";
import { draftRecord } from "../../workspace/record/update.ts";
import { runEnded } from "../../workspace/report/runs.ts";
import { jobEnd, type Outcome } from "../../workspace/run/outcome.ts";
import { release } from "./lease.ts";
import { mayBeLetGo, patchObject, saveRecord, tell } from "./writes.ts";

/** Whether the run is a mere claim whose record has been removed or retained. Its end is no matter for any other record. */
function outlivedRecord({ snapshot, stored }: Observation, run: Run): boolean {
  const { object, record } = snapshot;
  if (record.run) return false;
  return retainedByAnother(snapshot) || run.uid !== object.metadata.uid || (!stored.metadata && isReleased(object));
}

/** Records how a run ended. The write is conditional, so it happens once, and so do the Events and counts. */
export async function settleRun(observation: Observation, run: Run, outcome: Outcome): Promise<void> {
  const { manager, snapshot } = observation;
  const { ref, record } = snapshot;
  if (await mayBeLetGo(observation)) return;
  await manager.kube.delete(secrets, { namespace: ref.namespace, name: run.job });
  if (!outcome.report) {
    // A Job whose creation was still on its way. Had it come any later, it would lack its Secret and never start.
    const late = await readLive({ manager, ref }, manager.caches.jobs, run.job);
    if (late && !jobEnd(late)) return;
  }
  if (observation.lease && outlivedRecord(observation, run)) return release(observation, observation.lease);
  if (!outcome.report && run.uid !== snapshot.object.metadata.uid && isExclusive(run.op)) {
    // The Secrets were copied in mid-run, so the run may have gone on to make things that this state does not list.
    await patchObject(observation, { metadata: { annotations: { [ANNOTATION.hold]: "" } } });
    const note = `The object was moved or restored during its ${run.op}. Compare the infrastructure with the state, then remove the annotation ${ANNOTATION.hold}.`;
    tell(observation, notice("OrphansPossible", note));
  }
  // A retry that was asked for while the apply ran does not answer what became of it.
  else if (outcome.unrecorded && run.op === "apply" && requestedRun(snapshot) === "retry")
    await patchObject(observation, { metadata: { annotations: { [ANNOTATION.run]: null } } });
  const after = await saveRecord(observation, draftRecord({ ...snapshot, record: settle(snapshot, run, outcome) }));
  tell(observation, ...runEnded(after.snapshot, record, run, outcome));
}
