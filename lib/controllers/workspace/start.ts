import { ANNOTATION } from "../../api/keys.ts";
import { jobs, type Lease, secrets } from "../../kube/builtin.ts";
import { type ApiError, hasCode } from "../../kube/errors.ts";
import { cachesOf } from "../../observe/caches.ts";
import { readLive } from "../../observe/context.ts";
import type { Observation } from "../../observe/index.ts";
import { backupSecretNames } from "../../state/backup.ts";
import { emptyState, pack } from "../../state/codec.ts";
import { judgeLock, readLock } from "../../state/lock.ts";
import { partSecret, statePartMeta } from "../../state/parts.ts";
import type { Start } from "../../workspace/decide/decision.ts";
import { takesUpRequest } from "../../workspace/decide/preconditions.ts";
import { knownLineage } from "../../workspace/decide/state.ts";
import { resolvePolicy } from "../../workspace/inputs/effective-spec.ts";
import type { Run } from "../../workspace/record/format.ts";
import { inheritedDefaults } from "../../workspace/record/update.ts";
import { runStarted } from "../../workspace/report/runs.ts";
import { buildJob } from "../../workspace/resources/job.ts";
import { runFiles, runSecret } from "../../workspace/run/files.ts";
import { obstacle } from "../../workspace/run/outcome.ts";
import { beginRun, describeRun, requestFor } from "../../workspace/run/start.ts";
import type { LockView } from "../../workspace/snapshot.ts";
import { equipAccount, equipCredentials } from "./credentials.ts";
import { claim, gateIsClosed, release, reserve } from "./lease.ts";
import { settleRun } from "./record-result.ts";
import { patchObject, saveRecord, tell } from "./writes.ts";

/** From here on, a missing state is a lost one. */
async function createEmptyState({ manager, snapshot }: Observation): Promise<string> {
  const lineage = crypto.randomUUID();
  const secret = partSecret(statePartMeta(snapshot.ref, 0), await pack(emptyState(lineage)));
  manager.caches.stateSecrets.put(await manager.kube.create(secrets, secret));
  return lineage;
}

/** The cache may not show yet that the last run died holding the lock, and a Job that is not told so waits in vain. */
async function currentLock({ manager: { kube }, snapshot: { ref, record, lock } }: Observation): Promise<LockView> {
  return record.last ? judgeLock(kube, ref, await readLock(kube, ref)) : lock;
}

/** Whether the Cluster has been paused, or a destroy turned into Retain, in a way that the caches do not show yet. */
async function overtaken({ manager, snapshot }: Observation, { op }: Run): Promise<boolean> {
  const { ref, object, record, family } = snapshot;
  const { owners, objects } = cachesOf(manager.caches, "TerraformCluster");
  const cluster = family.cluster && (await readLive({ manager, ref }, owners, family.cluster.metadata.name));
  if (cluster?.spec?.paused) return true;
  if (op !== "destroy" || !family.infraCluster) return false;
  const infraCluster = await readLive({ manager, ref }, objects, family.infraCluster.metadata.name);
  return (
    resolvePolicy(object.spec, inheritedDefaults({ record, family: { cluster, infraCluster } })).deletionPolicy ===
    "Retain"
  );
}

/** Whether the run may go ahead, now that the Lease is held. If not, the Lease is given up. */
async function clearedToStart(observation: Observation, run: Run, lease: Lease, lineage: string): Promise<boolean> {
  const { snapshot } = observation;
  if (await gateIsClosed(observation, run.op)) {
    await (snapshot.role.member ? release(observation, lease) : reserve(observation, run.op, lease));
    return false;
  }
  const request = takesUpRequest(snapshot, run) ? null : undefined;
  const annotations = {
    [ANNOTATION.blockMove]: "true",
    [ANNOTATION.lineage]: lineage,
    [ANNOTATION.run]: request,
    [ANNOTATION.forceAdmit]: run.op === "apply" && !run.driven ? null : undefined,
  };
  // Conditional, so the run is of the current spec. It comes before the look at the pause, which a move sets first.
  await patchObject(observation, { metadata: { annotations } });
  if (!(await overtaken(observation, run))) return true;
  await release(observation, lease);
  return false;
}

function rejected(observation: Observation, run: Run, { detail }: ApiError): Promise<void> {
  const { reason, message } = obstacle("JobRejected", "The API server refused it", detail);
  return settleRun(observation, run, { result: "failed", began: false, cause: reason, summary: message });
}

/**
 * Starts a Job, and tells whether it got that far. The order is Lease, Secret, record, Job. Whoever takes over a claim
 * deletes the Secret and rewrites the record, so a manager that wakes up late either fails on the record or creates a
 * Job whose pod can never start.
 */
export async function start(observed: Observation, decision: Start): Promise<boolean> {
  const {
    manager: { kube, caches, settings },
    snapshot,
  } = observed;
  const { ref, object, policy } = snapshot;
  const { backup } = decision;
  const { mirror, credentials } = await equipCredentials(observed);
  await equipAccount(observed);
  const files = await runFiles(observed, decision);
  const lock = await currentLock(observed);
  const lineage = knownLineage(snapshot) ?? backup?.lineage ?? (await createEmptyState(observed));
  const run = describeRun({ ...snapshot, now: observed.manager.now() }, decision, crypto.randomUUID());
  const draft = beginRun(snapshot, decision, run, {
    lineage,
    planKey: crypto.getRandomValues(Buffer.alloc(32)).toString("hex"),
    credentials,
  });

  const lease = await claim(observed, run);
  let observation = { ...observed, lease };
  try {
    if (!(await clearedToStart(observation, run, lease, lineage))) return false;
    const request = requestFor({ ...snapshot, lock }, decision, run, draft.record, credentials);
    caches.ownSecrets.put(await kube.create(secrets, runSecret(ref, run, files, request)));
    observation = { ...(await saveRecord(observation, draft)), lease };
    const job = buildJob({
      owner: ref,
      object,
      run,
      jobs: policy.jobs,
      runnerImage: settings.runnerImage,
      mirror,
      backup: backup && backupSecretNames(ref, backup),
    });
    caches.jobs.put(await kube.create(jobs, job));
  } catch (error) {
    if (hasCode(error, 400, 403, 422, 500)) return rejected(observation, run, error).then(() => true);
    // After any other failure the write may still land, so the claim stays until its grace is over.
    if (hasCode(error, 409) && !observation.snapshot.record.run) {
      await kube.delete(secrets, { namespace: ref.namespace, name: run.job });
      await release(observation, lease);
    }
    throw error;
  }
  tell(observation, ...runStarted(ref.kind, decision, run));
  return true;
}
