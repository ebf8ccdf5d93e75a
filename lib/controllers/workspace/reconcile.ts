import { finalizerOf } from "../../api/keys.ts";
import type { Workload } from "../../api/kinds.ts";
import { notice } from "../../catalog/events.ts";
import { sample } from "../../catalog/metrics.ts";
import type { Role } from "../../kinds/adapter.ts";
import { hasCode, messageOf } from "../../kube/errors.ts";
import { keyOf } from "../../kube/resource.ts";
import { cachesOf, findObject, workKey } from "../../observe/caches.ts";
import { type Observation, observe, outdated } from "../../observe/index.ts";
import { type Decision, RECHECK, type Start, wait } from "../../workspace/decide/decision.ts";
import { decide } from "../../workspace/decide/index.ts";
import { waitForSlot } from "../../workspace/decide/preconditions.ts";
import { forgetStored, type Manager, memoOf, passesFilter } from "../manager.ts";
import { upkeep } from "./auxiliary.ts";
import { withdraw } from "./cancel.ts";
import { sweep } from "./cleanup.ts";
import { finalize } from "./finalize.ts";
import { release } from "./lease.ts";
import { discardLeftovers } from "./leftovers.ts";
import { protect } from "./protect.ts";
import { settleRun } from "./record-result.ts";
import { start } from "./start.ts";
import { complain, writeStatus } from "./status.ts";
import { Setback, tell } from "./writes.ts";

/** Either observe again at once, or rest until a change or the given time. `queued` keeps the place in line for a Job slot. */
type Next = "again" | { until?: number; queued?: boolean };

/** More than any honest chain of actions needs. Beyond it the key goes to the back of the queue. */
const MAX_ROUNDS = 16;
const MAX_CONFLICTS = 25;
const SOON = 200;
const COMPLAINT_INTERVAL = 30_000;

async function tryStart(observation: Observation, decision: Start): Promise<Next> {
  const { now, record, object } = observation.snapshot;
  // What the last run brought must show before the next one hides the state again.
  if (record.last?.job !== object.status?.lastRun?.job) return writeStatus(observation, decision).then(() => "again");
  try {
    return (await start(observation, decision)) ? "again" : { until: now + SOON };
  } catch (error) {
    if (!(error instanceof Setback)) throw error;
    // A cluster that cannot start must not go on shutting out its machines.
    if (observation.lease) await release(observation, observation.lease);
    await writeStatus(observation, wait("AccessNotReady", error.message), error.finding);
    return { until: now + RECHECK };
  }
}

async function act(observation: Observation, decision: Decision): Promise<Next> {
  switch (decision.do) {
    case "wait":
      await writeStatus(observation, decision);
      return decision;
    case "start":
      return tryStart(observation, decision);
    case "settle":
      await settleRun(observation, decision.run, decision.outcome);
      return "again";
    case "withdraw":
      await withdraw(observation, decision);
      return {};
    case "adopt":
      // Adopted for an object that only the cache still has, the Secrets would fall to the next of its name.
      if (await outdated(observation)) return "again";
      await protect(observation);
      tell(observation, notice("RetainedStateAdopted", "Took over the retained state, its backups and its inputs."));
      return "again";
    case "finalize":
      await finalize(observation, decision);
      return {};
  }
}

/** Logs and counts a decision. One to start a Job may have to be taken several times, and is counted with the Job. */
function account(observation: Observation, decision: Decision): void {
  const {
    manager,
    snapshot: { ref },
  } = observation;
  const { reason } = decision;
  const op = decision.do === "start" ? decision.op : "none";
  const memo = memoOf(manager, workKey(ref));
  // A restart would otherwise log a line for every object at rest.
  const news = reason !== (memo.reason ?? "UpToDate");
  memo.reason = reason;
  manager.log[news ? "info" : "debug"]("Decided", {
    object: `${ref.kind}/${keyOf(ref)}`,
    action: decision.do,
    op,
    reason,
  });
  if (op === "none") tell(observation, sample("captf_reconcile_op_decisions_total", { kind: ref.kind, op, reason }));
}

async function round(manager: Manager, role: Role, object: Workload): Promise<Next> {
  let observation = await observe(manager, role, object);
  if (await discardLeftovers(observation)) return { until: manager.now() + SOON };
  let decision = decide(observation.snapshot);
  if (decision.reason === "ExternallyManaged") return {};
  if (decision.do === "finalize") {
    // Letting go cannot be undone, so it is decided again on live reads.
    observation = await observe(manager, role, object, true);
    decision = decide(observation.snapshot);
  }
  if ((decision.do === "wait" || decision.do === "start") && (await upkeep(observation, decision))) return "again";
  const queued = decision.do === "start" && !manager.slots.request(workKey(observation.snapshot.ref), decision.op);
  if (queued) decision = waitForSlot(decision as Start);
  account(observation, decision);
  const next = await act(observation, decision);
  return next === "again" ? next : { until: next.until, queued };
}

function isOurs({ scope }: Manager, role: Role, object: Workload): boolean {
  const { deletionTimestamp, finalizers } = object.metadata;
  if (!passesFilter(scope, object.metadata)) return false;
  return !deletionTimestamp || Boolean(finalizers?.includes(finalizerOf(role.kind)));
}

async function recover(manager: Manager, key: string, role: Role, object: Workload, error: unknown): Promise<number> {
  const { objects } = cachesOf(manager.caches, role.kind);
  const memo = memoOf(manager, key);
  forgetStored(manager, key);
  const fresh = await manager.kube.get(objects.resource, object.metadata).catch(() => undefined);
  if (fresh) objects.put(fresh);
  // Someone else wrote first. That is routine, and the next look starts from their write, unless it never ends.
  memo.conflicts = (memo.conflicts ?? 0) + 1;
  if (hasCode(error, 404, 409) && memo.conflicts <= MAX_CONFLICTS) return SOON;
  manager.slots.leave(key);
  if (fresh && manager.now() - (memo.complainedAt ?? 0) > COMPLAINT_INTERVAL) {
    memo.complainedAt = manager.now();
    await complain(manager, role, fresh, messageOf(error)).catch(() => undefined);
  }
  throw new Error(`${role.kind}/${keyOf(object.metadata)}: ${messageOf(error)}`, {
    cause: error,
  });
}

/** Observes, decides and acts until the object is at rest. Resolves to the delay before the next look. */
export async function reconcile(manager: Manager, key: string): Promise<number | undefined> {
  for (let rounds = 0; rounds < MAX_ROUNDS; rounds++) {
    const found = findObject(manager.caches, key);
    if (!found || !isOurs(manager, found.role, found.object)) {
      manager.interests.forget(key);
      manager.memos.delete(key);
      manager.slots.leave(key);
      manager.metrics.perObject.delete(key);
      return found ? undefined : sweep(manager, key);
    }
    const { role, object } = found;
    try {
      const next = await round(manager, role, object);
      if (next === "again") continue;
      memoOf(manager, key).conflicts = undefined;
      // A Job that was started has a slot of its own by now.
      if (!next.queued) manager.slots.leave(key);
      return Math.min(manager.scope.syncPeriod, (next.until ?? Number.POSITIVE_INFINITY) - manager.now());
    } catch (error) {
      return recover(manager, key, role, object, error);
    }
  }
  return SOON;
}
