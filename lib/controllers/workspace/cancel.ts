import { notice } from "../../catalog/events.ts";
import { jobs } from "../../kube/builtin.ts";
import { readLive } from "../../observe/context.ts";
import type { Observation } from "../../observe/index.ts";
import type { Decision } from "../../workspace/decide/decision.ts";
import { saveRecord, tell } from "./writes.ts";

/** Deletes a Job that has not started. It stays in sight until its pod is gone, and is then recorded like any other. */
export async function withdraw(
  observation: Observation,
  { run: { job }, why, obstacle }: Extract<Decision, { do: "withdraw" }>,
): Promise<void> {
  const {
    manager,
    snapshot: { ref, record },
  } = observation;
  if (obstacle && record.run?.job === job)
    await saveRecord(observation, { record: { ...record, obstacle }, blobs: {} });
  const deleted = await manager.kube.delete(
    jobs,
    { namespace: ref.namespace, name: job },
    { propagationPolicy: "Foreground" },
  );
  if (deleted)
    tell(observation, notice("StuckJobDeleted", `Deleted the Job ${job}, which had not started, because ${why}.`));
  await readLive({ manager, ref }, manager.caches.jobs, job);
}
