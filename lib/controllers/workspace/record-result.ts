import { secrets } from "../../kube/builtin.ts";
import { readLive } from "../../observe/context.ts";
import type { Run } from "../../workspace/record/format.ts";
import { endEffects } from "../../workspace/run/end.ts";
import { jobEnd, type RunOutcome } from "../../workspace/run/outcome.ts";
import type { ManagerObservation } from "../manager.ts";
import { releaseRunLease } from "./lease.ts";
import { emit, mayBeDeleted, patchObject, saveRecord } from "./writes.ts";

/** Records how a run ended. The write is conditional, so it happens once, and so do the Events and counts. */
export async function recordResult(observation: ManagerObservation, run: Run, outcome: RunOutcome): Promise<void> {
  const { manager, snapshot, stored, lease } = observation;
  const { ref } = snapshot;
  const { abandoned, patch, update, reports } = endEffects(snapshot, run, outcome, stored.metadata !== undefined);
  if (await mayBeDeleted(observation)) return;
  await manager.kube.delete(secrets, { namespace: ref.namespace, name: run.job });
  if (!outcome.report) {
    // A Job whose creation was still on its way. Had it come any later, it would lack its Secret and never start.
    const late = await readLive({ manager, ref }, manager.caches.jobs, run.job);
    if (late && !jobEnd(late)) return;
  }
  if (lease && abandoned) return releaseRunLease(observation, lease);
  if (patch) await patchObject(observation, patch);
  await saveRecord(observation, update);
  emit(observation, ...reports);
}
