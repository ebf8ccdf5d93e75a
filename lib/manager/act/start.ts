import { jobs, type Lease, type Secret, secrets } from "../../api/builtin.ts";
import { ANNOTATION } from "../../api/keys.ts";
import type { Start } from "../../core/decide/decision.ts";
import type { RootFiles } from "../../core/inputs.ts";
import { buildJob, runMeta } from "../../core/job.ts";
import { obstacle } from "../../core/outcome.ts";
import type { Run } from "../../core/record.ts";
import { runStarted } from "../../core/report/runs.ts";
import { REQUEST_FILE } from "../../core/request.ts";
import { beginRun, describeRun, requestFor } from "../../core/run.ts";
import { knownLineage } from "../../core/state-verdict.ts";
import { type ApiError, hasCode } from "../../kube/errors.ts";
import { emptyState, pack } from "../../state/codec.ts";
import { partSecret, statePartMeta } from "../../state/parts.ts";
import { readBlob } from "../../state/records.ts";
import { cachesOf } from "../caches.ts";
import type { Observation } from "../observe/index.ts";
import { readLive } from "../observe/view.ts";
import { equipAccount, equipCredentials } from "./equip.ts";
import { claim, gateIsClosed, release, reserve } from "./lease.ts";
import { settleRun } from "./settle.ts";
import { patchObject, saveRecord, tell } from "./writes.ts";

/** From here on, a missing state is a lost one. */
async function createEmptyState({ manager, snapshot }: Observation): Promise<string> {
  const lineage = crypto.randomUUID();
  const secret = partSecret(statePartMeta(snapshot.ref, 0), await pack(emptyState(lineage)));
  manager.caches.stateSecrets.put(await manager.kube.create(secrets, secret));
  return lineage;
}

/** Whether the run may go ahead, now that the Lease is held. If not, the Lease is given up. */
async function clearedToStart(observation: Observation, run: Run, lease: Lease, lineage: string): Promise<boolean> {
  const { manager, snapshot } = observation;
  const { role, ref, family } = snapshot;
  if (await gateIsClosed(observation, run.op)) {
    await (role.member ? release(observation, lease) : reserve(observation, run.op, lease));
    return false;
  }
  await patchObject(observation, {
    metadata: { annotations: { [ANNOTATION.blockMove]: "true", [ANNOTATION.lineage]: lineage } },
  });
  // clusterctl pauses and then looks for block-move; we set that and then look for the pause. One of us sees the other.
  const cluster =
    family.cluster &&
    (await readLive(
      { manager, ref },
      cachesOf(manager.caches, "TerraformCluster").owners,
      family.cluster.metadata.name,
    ));
  if (cluster?.spec?.paused) await release(observation, lease);
  return !cluster?.spec?.paused;
}

function runSecret({ snapshot }: Observation, run: Run, files: RootFiles, request: object): Secret {
  const entries = Object.entries({ ...files, [REQUEST_FILE]: JSON.stringify(request) });
  const data = Object.fromEntries(entries.map(([name, text]) => [name, Buffer.from(text).toString("base64")]));
  return { metadata: runMeta(snapshot.ref, run.job, run), type: "Opaque", immutable: true, data };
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
  const { inputs } = decision;
  const mirror = await equipCredentials(observed);
  await equipAccount(observed);
  const files: RootFiles = "files" in inputs ? inputs.files : JSON.parse(await readBlob(kube, ref, inputs.blob));
  const lineage = knownLineage(snapshot) ?? (await createEmptyState(observed));
  const run = describeRun({ ...snapshot, now: observed.manager.now() }, decision, crypto.randomUUID());
  const draft = beginRun(snapshot, decision, run, {
    lineage,
    planKey: crypto.getRandomValues(Buffer.alloc(32)).toString("hex"),
  });

  const lease = await claim(observed, run);
  let observation = { ...observed, lease };
  try {
    if (!(await clearedToStart(observation, run, lease, lineage))) return false;
    caches.ownSecrets.put(
      await kube.create(secrets, runSecret(observation, run, files, requestFor(snapshot, run, draft.record))),
    );
    observation = { ...(await saveRecord(observation, draft)), lease };
    const job = buildJob({ owner: ref, object, run, jobs: policy.jobs, runnerImage: settings.runnerImage, mirror });
    caches.jobs.put(await kube.create(jobs, job));
  } catch (error) {
    if (hasCode(error, 400, 403, 422)) return rejected(observation, run, error).then(() => true);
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
