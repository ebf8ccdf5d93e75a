import { secrets } from "../../api/builtin.ts";
import { jobEnd, type Outcome } from "../../core/outcome.ts";
import type { Run } from "../../core/record.ts";
import { runEnded } from "../../core/report/runs.ts";
import { settle } from "../../core/settle.ts";
import { draftRecord } from "../../core/upkeep.ts";
import type { Observation } from "../observe/index.ts";
import { readLive } from "../observe/view.ts";
import { saveRecord, tell } from "./writes.ts";

/** Records how a run ended. The write is conditional, so it happens once, and so do the Events and counts. */
export async function settleRun(observation: Observation, run: Run, outcome: Outcome): Promise<void> {
  const { manager, snapshot } = observation;
  const { ref, record, now } = snapshot;
  await manager.kube.delete(secrets, { namespace: ref.namespace, name: run.job });
  if (!outcome.report) {
    // A Job whose creation was still on its way. Had it come any later, it would lack its Secret and never start.
    const late = await readLive({ manager, ref }, manager.caches.jobs, run.job);
    if (late && !jobEnd(late)) return;
  }
  const draft = draftRecord({ ...snapshot, record: settle(record, run, outcome, now) });
  await saveRecord(observation, draft);
  tell(observation, ...runEnded(ref.kind, run, outcome, record, draft.record));
}
