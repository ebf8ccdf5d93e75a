import { isCheck } from "../../api/contract.ts";
import { ANNOTATION } from "../../api/keys.ts";
import type { Job, Lease, Secret } from "../../kube/builtin.ts";
import { microTime } from "../../kube/resource.ts";
import { currentPlan, guardOf } from "../decide/apply.ts";
import type { Start } from "../decide/decision.ts";
import { isWindowed, policyOfRun } from "../decide/policy.ts";
import { fulfillsRequest, requestedRun } from "../decide/requests.ts";
import { wasProvisioned } from "../decide/state.ts";
import { atDigest } from "../inputs/image.ts";
import { imageToRun, pinnedDigest } from "../inputs/pin.ts";
import { type Run, runCategory, type WorkspaceRecord } from "../record/format.ts";
import { type RecordUpdate, storeInputs, updateRecord } from "../record/update.ts";
import type { Report } from "../report/report.ts";
import { runStartReports } from "../report/runs.ts";
import { buildJob, GRACE_SECONDS, jobSecret, runMeta } from "../resources/job.ts";
import { jobName, runLeaseName } from "../resources/names.ts";
import type { ObjectPatch } from "../resources/object-patch.ts";
import type { Backup, Snapshot } from "../snapshot.ts";
import type { RunRoots } from "./files.ts";
import { runFiles } from "./files.ts";
import { jobFingerprint, retryKey, specFingerprint } from "./fingerprints.ts";
import type { RunRequest } from "./request.ts";
import { REQUEST_FILE } from "./request.ts";

/**
 * A pin wins. Without one, only new inputs run the tag, and only until they are planned: a moved tag must never change
 * the code that destroys, repairs, scales or was approved.
 */
function sourceFor(snapshot: Snapshot, { op, inputs, driven }: Start): { image: string; digest?: string } {
  const { record, object, rotated } = snapshot;
  const recorded = record.inputs;
  const digest = driven ? undefined : pinnedDigest(object);
  if (digest) return { image: imageToRun(object), digest };
  const planned = op === "apply" && !driven && requestedRun(snapshot) !== "retry" && currentPlan(snapshot)?.digest;
  // What differs only in inputs that Cluster API drives is not new.
  const known =
    driven ||
    inputs === rotated ||
    recorded?.hash === inputs.hash ||
    snapshot.driven?.finalHash === inputs.hash ||
    ((op === "destroy" || record.fromGo) && recorded?.image === inputs.image);
  return { image: inputs.image, digest: planned || (known ? recorded?.digest : undefined) };
}

export function describeRun(snapshot: Snapshot, start: Start, runId: string): Run {
  const { ref, record, object, now } = snapshot;
  const { op, inputs } = start;
  const attempt = (record.failures[runCategory(start)]?.total ?? 0) + 1;
  const { image, digest } = sourceFor(snapshot, start);
  return {
    job: jobName(ref, op, attempt, runId),
    op,
    attempt,
    startedAt: now,
    image: atDigest(image, digest),
    inputsHash: inputs.hash,
    baseHash: inputs.baseHash,
    driven: start.driven,
    rollout: start.rollout,
    extraOutputs: snapshot.extraOutputs,
    policyHash: policyOfRun(snapshot, start) && snapshot.policy?.hash,
    retryKey: retryKey(snapshot, inputs.hash),
    basis: jobFingerprint(snapshot),
    reason: start.reason,
    uid: object.metadata.uid,
    approval: start.approval?.key,
    backup: start.backup && { serial: start.backup.serial, lineage: start.backup.lineage },
    deleting: object.metadata.deletionTimestamp !== undefined,
  };
}

/** The record as it must be stored before the run's Job is created. */
function beginRun(
  snapshot: Snapshot,
  start: Start,
  run: Run,
  fresh: { lineage: string; planKey: string; credentials: string },
): RecordUpdate {
  const { record, blobs } = updateRecord(snapshot);
  const { op, inputs, driven } = start;
  const stored = "files" in inputs && (op === "apply" || isCheck(op)) ? storeInputs(blobs, inputs) : inputs;
  const credentials = driven ? record.inputs?.credentials : fresh.credentials;
  const applying = op === "apply" && "blob" in stored && { ...stored, ...sourceFor(snapshot, start), credentials };
  // The hashes stay, since they say what was applied.
  const rotating = isCheck(op) &&
    inputs === snapshot.rotated &&
    "blob" in stored &&
    record.inputs && { ...record.inputs, blob: stored.blob };
  const answered = fulfillsRequest(snapshot, start) ? requestedRun(snapshot) : undefined;
  return {
    blobs,
    record: {
      ...record,
      lineage: fresh.lineage,
      planKey: record.planKey ?? fresh.planKey,
      run,
      // A plan that is made again, or applied without an approval, waits no longer.
      plan: isCheck(op) || driven || start.approval ? record.plan : undefined,
      pending: applying || rotating || undefined,
      drift: answered === "remediate" ? record.drift && { ...record.drift, requested: true } : record.drift,
      outcomeUnknown: answered === "retry" && !isCheck(op) && op !== "restore" ? undefined : record.outcomeUnknown,
      destroySpec: record.destroySpec ?? (op === "destroy" ? specFingerprint(snapshot.object) : undefined),
    },
  };
}

function restoreRequest(snapshot: Snapshot, { checksum, inputsHash }: Backup): RunRequest["restore"] {
  const { record, backups, object } = snapshot;
  return {
    checksum,
    above: Math.max(record.serial ?? 0, backups[0]?.serial ?? 0, object.status?.observedStateSerial ?? 0),
    // A provisioned object's state without a hash would read as lost. "unknown" matches no real inputs.
    inputsHash: inputsHash ?? (wasProvisioned(snapshot) ? "unknown" : undefined),
  };
}

export function requestFor(
  snapshot: Snapshot,
  start: Start,
  run: Run,
  record: WorkspaceRecord,
  credentials: string,
): RunRequest {
  const { ref, object, effective, lock, settings } = snapshot;
  const { backup, driven } = start;
  const { kind, namespace, name, cluster, shard } = ref;
  const policy = policyOfRun(snapshot, run);
  const window = isWindowed(snapshot, run) ? snapshot.policy?.window : undefined;
  const notAfter = window?.is === "open" && window.until < Infinity ? window.until : undefined;
  return {
    version: policy || notAfter ? 2 : 1,
    op: run.op,
    job: run.job,
    object: { kind, namespace, name, cluster, shard, uid: object.metadata.uid },
    image: run.image,
    lineage: record.lineage ?? "",
    inputsHash: run.inputsHash,
    baseHash: run.baseHash,
    planKey: record.planKey ?? "",
    guard:
      run.op === "apply" && !driven ? guardOf(snapshot, start, credentials === record.inputs?.credentials) : undefined,
    driven,
    unfinished: driven && record.previous?.driven,
    policy,
    notAfter,
    volatileOutputs: snapshot.volatileOutputs,
    extraOutputs: run.extraOutputs,
    restore: backup && restoreRequest(snapshot, backup),
    forceUnlock: lock.is === "stale" ? lock.id : undefined,
    lockTimeoutSeconds: effective.jobs.lockTimeoutSeconds ?? 300,
    graceSeconds: GRACE_SECONDS,
    secretEnv: (effective.jobs.env ?? [])
      .filter(({ valueFrom }) => valueFrom?.secretKeyRef)
      .map((variable) => variable.name),
    events: settings.runnerEvents,
  };
}

/** What the manager has read, generated or created for a run. */
interface RunMaterials extends RunRoots {
  runId: string;
  lineage: string;
  planKey: string;
  /** A fingerprint of all that may decide which account the Job works in. */
  credentials: string;
  /** The Secret with the credentials, unless the identity has none. */
  mirror?: string;
  /** The Secrets of the backup to restore, in order. */
  backup?: string[];
}

/** The writes that start a run, in order. */
export interface StartEffects {
  run: Run;
  lease: Lease;
  patch: ObjectPatch;
  secret: Secret;
  update: RecordUpdate;
  job: Job;
  reports: Report[];
}

export function startEffects(snapshot: Snapshot, start: Start, materials: RunMaterials): StartEffects {
  const { ref, object, effective, settings } = snapshot;
  const { runId, lineage, credentials, mirror, backup } = materials;
  const run = describeRun(snapshot, start, runId);
  const update = beginRun(snapshot, start, run, materials);
  const request = requestFor(snapshot, start, run, update.record, credentials);
  const annotations = {
    [ANNOTATION.blockMove]: "true",
    [ANNOTATION.lineage]: lineage,
    [ANNOTATION.run]: fulfillsRequest(snapshot, run) ? null : undefined,
    [ANNOTATION.forceAdmit]: run.op === "apply" && !run.driven ? null : undefined,
  };
  const files = { ...runFiles(start, materials), [REQUEST_FILE]: JSON.stringify(request) };
  return {
    run,
    lease: {
      metadata: runMeta(ref, runLeaseName(ref), run),
      spec: { holderIdentity: run.job, acquireTime: microTime(run.startedAt) },
    },
    patch: { metadata: { annotations }, events: [] },
    secret: { ...jobSecret(runMeta(ref, run.job, run), files), immutable: true },
    update,
    job: buildJob({ owner: ref, object, run, jobs: effective.jobs, settings, mirror, backup }),
    reports: runStartReports(snapshot, start, run),
  };
}
