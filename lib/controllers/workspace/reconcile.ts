import { finalizerOf } from "../../api/keys.ts";
import { newCondition } from "../../catalog/conditions.ts";
import { newEvent } from "../../catalog/events.ts";
import { sample } from "../../catalog/metrics.ts";
import type { AdaptedObject } from "../../kinds/adapter.ts";
import { hasCode, messageOf } from "../../kube/errors.ts";
import { keyOf } from "../../kube/resource.ts";
import { findObject, informerOf, workKey } from "../../observe/caches.ts";
import { readLive } from "../../observe/context.ts";
import { isOutdated } from "../../observe/index.ts";
import { passesFilter } from "../../observe/manager-info.ts";
import { invalidateStored, readCacheOf } from "../../observe/observer.ts";
import { StoreError } from "../../store/bucket.ts";
import { DamagedFile } from "../../store/client.ts";
import { type Decision, POLL_INTERVAL, type Start, wait } from "../../workspace/decide/decision.ts";
import { decide } from "../../workspace/decide/index.ts";
import { waitForSlot } from "../../workspace/decide/preconditions.ts";
import { kindStatusOf } from "../../workspace/outputs/read.ts";
import type { Manager, ManagerObservation } from "../manager.ts";
import { adoptFromGo } from "./adopt-from-go.ts";
import { reconcileAuxiliary } from "./auxiliary.ts";
import { cleanUpDeleted } from "./cleanup.ts";
import { finalize } from "./finalize.ts";
import { releaseRunLease } from "./lease.ts";
import { discardLeftovers } from "./leftovers.ts";
import { protectSecrets } from "./protect.ts";
import { recordResult } from "./record-result.ts";
import { nextPoll, observeInShard, observeLive } from "./shard.ts";
import { startRun } from "./start.ts";
import { takeState, withStore } from "./store.ts";
import { ConditionError, clearDefaultStatus, emit, reportReconcileError, saveRecord, writeStatus } from "./writes.ts";

/** Either observe again at once, or rest until a change or the given time. `queued` keeps the place in line for a Job slot. */
type Next = "again" | { until?: number; queued?: boolean };

/** More than any chain of actions needs. Beyond it the key goes to the back of the queue. */
const MAX_ROUNDS = 16;
const MAX_CONFLICTS = 25;
const SOON = 200;
const ERROR_REPORT_INTERVAL = 30_000;

async function tryStart(observation: ManagerObservation, decision: Start): Promise<Next> {
  const { now, record, object } = observation.snapshot;
  // What the last run brought must show before the next one hides the state again.
  if (record.last?.job !== object.status?.lastRun?.job) return writeStatus(observation, decision).then(() => "again");
  try {
    return (await startRun(observation, decision)) ? "again" : { until: now + SOON };
  } catch (error) {
    if (!(error instanceof ConditionError)) throw error;
    // A cluster that cannot start must not go on blocking its machines.
    if (observation.lease) await releaseRunLease(observation, observation.lease);
    await writeStatus(observation, wait("AccessNotReady", error.message), error.condition);
    return { until: now + POLL_INTERVAL };
  }
}

async function tryTakeState(observation: ManagerObservation): Promise<Next> {
  try {
    await takeState(observation);
    return "again";
  } catch (error) {
    if (!(error instanceof StoreError)) throw error;
    if (!(error instanceof DamagedFile)) return { until: observation.snapshot.now + SOON };
    const message = `The store has a state of this object, and nothing is built in its place: ${error.message}.`;
    const condition = newCondition("StateStoreReady", "CopyUnreadable", message);
    await writeStatus(observation, wait("StateStoreNotReady", message), condition);
    return { until: observation.snapshot.now + POLL_INTERVAL };
  }
}

/** Deletes a Job that has not started. Once its pod is gone, it is recorded like any other. */
async function cancelStuckJob(
  observation: ManagerObservation,
  { run: { job }, why, problem }: Extract<Decision, { do: "cancelStuckJob" }>,
): Promise<void> {
  const { manager, snapshot } = observation;
  const { ref, record } = snapshot;
  if (problem && record.run?.job === job)
    await saveRecord(observation, { record: { ...record, obstacle: problem }, blobs: {} });
  const deleted = await manager.jobs.cancel({ namespace: ref.namespace, name: job });
  if (deleted)
    emit(observation, newEvent("StuckJobDeleted", `Deleted the Job ${job}, which had not started, because ${why}.`));
  await readLive({ manager, ref }, manager.caches.jobs, job);
}

async function act(observation: ManagerObservation, decision: Decision): Promise<Next> {
  switch (decision.do) {
    case "wait":
      await writeStatus(observation, decision);
      return { until: Math.min(decision.until ?? Infinity, kindStatusOf(observation.snapshot).changesAt ?? Infinity) };
    case "start":
      return tryStart(observation, decision);
    case "recordResult":
      await recordResult(observation, decision.run, decision.outcome);
      return "again";
    case "cancelStuckJob":
      await cancelStuckJob(observation, decision);
      return {};
    case "adopt":
      // Adopted for an object that only the cache still has, the Secrets would fall to the next of its name.
      if (await isOutdated(observation)) return "again";
      await protectSecrets(observation);
      emit(observation, newEvent("RetainedStateAdopted", "Took over the retained state, its backups and its inputs."));
      return "again";
    case "takeState":
      return tryTakeState(observation);
    case "finalize":
      await finalize(observation, decision);
      return {};
  }
}

/** Logs and counts a decision. One to start a Job may have to be taken several times, and is counted with the Job. */
function logDecision(observation: ManagerObservation, decision: Decision): void {
  const { manager } = observation;
  const { ref } = observation.snapshot;
  const { reason } = decision;
  const op = decision.do === "start" ? decision.op : "none";
  const cache = readCacheOf(manager, workKey(ref));
  // A restart would otherwise log a line for every object at rest.
  const news = reason !== (cache.reason ?? "UpToDate");
  cache.reason = reason;
  const object = `${ref.kind}/${keyOf(ref)}`;
  manager.log[news ? "info" : "debug"]("Decided", { object, action: decision.do, op, reason });
  if (op === "none") emit(observation, sample("captf_reconcile_op_decisions_total", { kind: ref.kind, op, reason }));
}

async function round(manager: Manager, found: AdaptedObject, wake: () => void): Promise<Next> {
  const adoption = await adoptFromGo(manager, found);
  if (adoption) return adoption;
  const observed = await observeInShard(manager, found);
  if (!observed) return { until: manager.now() + SOON };
  let observation = await withStore(observed, wake);
  if (await discardLeftovers(observation)) return { until: manager.now() + SOON };
  let decision = decide(observation.snapshot);
  if (decision.reason === "ExternallyManaged") return clearDefaultStatus(observation).then(() => ({}));
  if (decision.do === "finalize") {
    // Removing the finalizer cannot be undone, so it is decided again on live reads.
    observation = await withStore(await observeLive(manager, found), wake, true);
    decision = decide(observation.snapshot);
  }
  if ((decision.do === "wait" || decision.do === "start") && (await reconcileAuxiliary(observation, decision)))
    return "again";
  const cap = decision.do === "start" ? manager.jobs.requestRun(observation.snapshot, decision, wake) : undefined;
  if (cap) decision = waitForSlot(decision as Start, cap);
  logDecision(observation, decision);
  const next = await act(observation, decision);
  return next === "again"
    ? next
    : { until: Math.min(next.until ?? Infinity, nextPoll(observation)), queued: cap !== undefined };
}

function isOurs({ scope }: Manager, { adapter, object }: AdaptedObject): boolean {
  const { deletionTimestamp, finalizers } = object.metadata;
  if (!passesFilter(scope, object.metadata)) return false;
  return !deletionTimestamp || Boolean(finalizers?.includes(finalizerOf(adapter.kind)));
}

async function recover(
  manager: Manager,
  key: string,
  { adapter, object }: AdaptedObject,
  error: unknown,
): Promise<number> {
  const objects = informerOf(manager.caches, adapter.resource);
  const cache = readCacheOf(manager, key);
  invalidateStored(manager, key);
  const fresh = await manager.kube.get(objects.resource, object.metadata).catch(() => undefined);
  if (fresh) objects.put(fresh);
  // Someone else wrote first. That is routine, and the next reconcile starts from their write, unless it never ends.
  cache.conflicts = (cache.conflicts ?? 0) + 1;
  if (hasCode(error, 404, 409) && cache.conflicts <= MAX_CONFLICTS) return SOON;
  manager.jobs.release(key);
  if (fresh && manager.now() - (cache.errorReportedAt ?? 0) > ERROR_REPORT_INTERVAL) {
    cache.errorReportedAt = manager.now();
    await reportReconcileError(manager, { adapter, object: fresh }, messageOf(error)).catch(() => undefined);
  }
  throw new Error(`${adapter.kind}/${keyOf(object.metadata)}: ${messageOf(error)}`, { cause: error });
}

/** Observes, decides and acts until the object is at rest. Resolves to the delay before the next reconcile. */
export async function reconcileWorkspace(manager: Manager, key: string, wake: () => void): Promise<number | undefined> {
  for (let rounds = 0; rounds < MAX_ROUNDS; rounds++) {
    const found = findObject(manager.caches, key);
    if (!found || !isOurs(manager, found)) {
      manager.dependencies.forget(key);
      manager.readCaches.delete(key);
      manager.jobs.release(key);
      manager.metrics.perObject.delete(key);
      return found ? undefined : cleanUpDeleted(manager, key);
    }
    try {
      const next = await round(manager, found, wake);
      if (next === "again") continue;
      readCacheOf(manager, key).conflicts = undefined;
      // A Job that was started has a slot of its own by now.
      if (!next.queued) manager.jobs.release(key);
      return Math.min(manager.scope.syncPeriod, (next.until ?? Number.POSITIVE_INFINITY) - manager.now());
    } catch (error) {
      return recover(manager, key, found, error);
    }
  }
  return SOON;
}
