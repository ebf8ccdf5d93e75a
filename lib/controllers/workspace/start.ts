import { isApplyOrPlan } from "../../api/contract.ts";
import { newCondition } from "../../catalog/conditions.ts";
import { type Lease, secrets } from "../../kube/builtin.ts";
import { type ApiError, hasCode } from "../../kube/errors.ts";
import { isForbiddenByOwners } from "../../observe/index.ts";
import { confirmPolicies } from "../../observe/policies.ts";
import { backupSecretNames } from "../../state/backup.ts";
import { emptyState, packState } from "../../state/codec.ts";
import { classifyLock, readLock } from "../../state/lock.ts";
import { partSecret, statePartMeta } from "../../state/parts.ts";
import { readBlob, readRoot } from "../../state/records.ts";
import type { Start } from "../../workspace/decide/decision.ts";
import { knownLineage } from "../../workspace/decide/state.ts";
import type { Run } from "../../workspace/record/format.ts";
import type { RunRoots } from "../../workspace/run/files.ts";
import { startProblem } from "../../workspace/run/outcome.ts";
import { type StartEffects, startEffects } from "../../workspace/run/start.ts";
import type { ObservedLock } from "../../workspace/snapshot.ts";
import type { ManagerObservation } from "../manager.ts";
import { ensureCredentials, ensureRunnerRbac } from "./credentials.ts";
import { acquireRunLease, gateIsClosed, releaseRunLease, reserveGate } from "./lease.ts";
import { recordResult } from "./record-result.ts";
import { clearedByStore, storeIsCurrent } from "./store.ts";
import { ConditionError, emit, patchObject, saveRecord } from "./writes.ts";

/** From here on, a missing state is a lost one. */
async function createEmptyState({ manager, snapshot }: ManagerObservation): Promise<string> {
  const lineage = crypto.randomUUID();
  const secret = partSecret(statePartMeta(snapshot.ref, 0), await packState(emptyState(lineage)));
  manager.caches.stateSecrets.put(await manager.kube.create(secrets, secret));
  return lineage;
}

/** The cache may not show yet that the last run died holding the lock, and a Job that is not told so waits in vain. */
async function currentLock({ manager: { kube }, snapshot }: ManagerObservation): Promise<ObservedLock> {
  const { ref, record, lock } = snapshot;
  return record.last ? classifyLock(kube, ref, await readLock(kube, ref)) : lock;
}

async function readRoots(
  { manager: { kube }, snapshot: { ref, record } }: ManagerObservation,
  { inputs, backup, driven }: Start,
): Promise<RunRoots> {
  if (backup) return {};
  if ("blob" in inputs) return { root: JSON.parse(await readBlob(kube, ref, inputs.blob)) };
  // A damaged record must not stand in the way of the apply that replaces it.
  const former = record.inputs && (await readRoot(kube, ref, record.inputs));
  const previous = former && driven && record.previous && (await readRoot(kube, ref, record.previous));
  return { root: inputs.files, former, previous };
}

async function prepareRun(observation: ManagerObservation, decision: Start): Promise<StartEffects> {
  const { manager, snapshot } = observation;
  const { backup } = decision;
  const credentials = await ensureCredentials(observation);
  await ensureRunnerRbac(observation);
  const roots = await readRoots(observation, decision);
  const lock = await currentLock(observation);
  const lineage = knownLineage(snapshot) ?? backup?.lineage ?? (await createEmptyState(observation));
  return startEffects({ ...snapshot, lock, now: manager.now() }, decision, {
    ...credentials,
    ...roots,
    lineage,
    runId: crypto.randomUUID(),
    planKey: crypto.getRandomValues(Buffer.alloc(32)).toString("hex"),
    backup: backup && backupSecretNames(snapshot.ref, backup),
  });
}

/** Whether the run may go ahead, now that the Lease is held. If not, the Lease is given up. */
async function confirmStart(
  observation: ManagerObservation,
  { run, patch }: StartEffects,
  lease: Lease,
): Promise<boolean> {
  if (await gateIsClosed(observation, run.op)) {
    const { shared } = observation.snapshot.gate;
    await (shared ? releaseRunLease(observation, lease) : reserveGate(observation, run.op, lease));
    return false;
  }
  // Conditional, so the run is of the current spec. It comes before the read of the pause, which a move sets first.
  await patchObject(observation, patch);
  if (!(await isForbiddenByOwners(observation, run.op))) return true;
  await releaseRunLease(observation, lease);
  return false;
}

function recordRejection(observation: ManagerObservation, run: Run, { detail }: ApiError): Promise<void> {
  const { reason, message } = startProblem("JobRejected", "The API server refused it", detail);
  return recordResult(observation, run, { result: "failed", began: false, cause: reason, summary: message });
}

async function policiesAreCurrent({ manager, snapshot }: ManagerObservation): Promise<boolean> {
  return confirmPolicies(manager, snapshot).catch((error) => {
    if (!hasCode(error, 403, 404)) throw error;
    const message = `No apply or plan starts while the TerraformPolicies cannot be read: ${error.detail}`;
    throw new ConditionError(newCondition("ApplyJobSucceeded", "JobRejected", message));
  });
}

/**
 * Starts a Job, and returns whether it got that far. The order is Lease, Secret, record, Job. Whoever takes over a claim
 * deletes the Secret and rewrites the record, so a manager that wakes up late either fails on the record or creates a
 * Job whose pod can never start.
 */
export async function startRun(observed: ManagerObservation, decision: Start): Promise<boolean> {
  const { kube, jobs } = observed.manager;
  if (!(await storeIsCurrent(observed))) return false;
  const effects = await prepareRun(observed, decision);
  if (isApplyOrPlan(decision.op) && !(await policiesAreCurrent(observed))) return false;
  const lease = await acquireRunLease(observed, effects.lease);
  let observation = { ...observed, lease };
  try {
    if (!(await confirmStart(observation, effects, lease))) return false;
    await jobs.createSecret(effects.secret);
    observation = { ...(await saveRecord(observation, effects.update)), lease };
    // The claim then runs out, as if the manager had died here.
    if (!(await clearedByStore(observation, effects.run))) return false;
    await jobs.create(effects.job);
  } catch (error) {
    if (hasCode(error, 400, 403, 422, 500)) return recordRejection(observation, effects.run, error).then(() => true);
    // After any other failure the write may still land, so the claim stays until its grace is over.
    if (hasCode(error, 409) && !observation.snapshot.record.run) {
      await kube.delete(secrets, effects.secret.metadata);
      await releaseRunLease(observation, lease);
    }
    throw error;
  }
  emit(observation, ...effects.reports);
  return true;
}
