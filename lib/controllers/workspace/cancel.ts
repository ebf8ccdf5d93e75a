import { newEvent } from "../../catalog/events.ts";
import { readLive } from "../../observe/context.ts";
import type { Decision } from "../../workspace/decide/decision.ts";
import type { ManagerObservation } from "../manager.ts";
import { emit, saveRecord } from "./writes.ts";

/** Deletes a Job that has not started. Once its pod is gone, it is recorded like any other. */
export async function cancelStuckJob(
  observation: ManagerObservation,
  { run: { job }, why, problem }: Extract<Decision, { do: "cancelStuckJob" }>,
): Promise<void> {
  const {
    manager,
    snapshot: { ref, record },
  } = observation;
  if (problem && record.run?.job === job)
    await saveRecord(observation, { record: { ...record, obstacle: problem }, blobs: {} });
  const deleted = await manager.jobs.cancel({ namespace: ref.namespace, name: job });
  if (deleted)
    emit(observation, newEvent("StuckJobDeleted", `Deleted the Job ${job}, which had not started, because ${why}.`));
  await readLive({ manager, ref }, manager.caches.jobs, job);
}
