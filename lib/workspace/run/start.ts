import { basisOf } from "../decide/active-run.ts";
import { currentPlan, guardOf } from "../decide/apply.ts";
import type { Start } from "../decide/decision.ts";
import { specPrint } from "../decide/deletion.ts";
import { isCheck, requestedRun, retryKey, takesUpRequest } from "../decide/preconditions.ts";
import { wasProvisioned } from "../decide/state.ts";
import { atDigest } from "../inputs/image.ts";
import { imageToRun, pinnedDigest } from "../inputs/pin.ts";
import { type InputsRecord, kindOfRun, type Run } from "../record/format.ts";
import { type Draft, draftRecord, storeInputs } from "../record/update.ts";
import { GRACE_SECONDS } from "../resources/job.ts";
import { jobName } from "../resources/names.ts";
import type { Backup, Snapshot } from "../snapshot.ts";
import type { RunRequest } from "./request.ts";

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
    (op === "destroy" && recorded?.image === inputs.image);
  return { image: inputs.image, digest: planned || (known ? recorded?.digest : undefined) };
}

export function describeRun(snapshot: Snapshot, start: Start, runId: string): Run {
  const { ref, record, object, now } = snapshot;
  const { op, inputs } = start;
  const attempt = (record.failures[kindOfRun(start)]?.total ?? 0) + 1;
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
    retryKey: retryKey(snapshot, inputs.hash),
    basis: basisOf(snapshot),
    reason: start.reason,
    uid: object.metadata.uid,
    approval: start.approval?.key,
    backup: start.backup && { serial: start.backup.serial, lineage: start.backup.lineage },
    deleting: object.metadata.deletionTimestamp !== undefined,
  };
}

/** The record as it must be stored before the run's Job is created. */
export function beginRun(
  snapshot: Snapshot,
  start: Start,
  run: Run,
  fresh: { lineage: string; planKey: string; credentials: string },
): Draft {
  const { record, blobs } = draftRecord(snapshot);
  const { op, inputs, driven } = start;
  const stored = "files" in inputs && (op === "apply" || isCheck(op)) ? storeInputs(blobs, inputs) : inputs;
  const credentials = driven ? record.inputs?.credentials : fresh.credentials;
  const applying = op === "apply" && "blob" in stored && { ...stored, ...sourceFor(snapshot, start), credentials };
  // The hashes stay, since they say what was applied.
  const rotating = isCheck(op) &&
    inputs === snapshot.rotated &&
    "blob" in stored &&
    record.inputs && { ...record.inputs, blob: stored.blob };
  const answered = takesUpRequest(snapshot, start) ? requestedRun(snapshot) : undefined;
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
      destroySpec: record.destroySpec ?? (op === "destroy" ? specPrint(snapshot.object) : undefined),
    },
  };
}

function restoreRequest(snapshot: Snapshot, { checksum, inputsHash }: Backup): RunRequest["restore"] {
  const { record, backups, object } = snapshot;
  return {
    checksum,
    above: Math.max(record.serial ?? 0, backups[0]?.serial ?? 0, object.status?.observedStateSerial ?? 0),
    // A provisioned object's state without a hash would read as lost. No inputs have this one.
    inputsHash: inputsHash ?? (wasProvisioned(snapshot) ? "unknown" : undefined),
  };
}

export function requestFor(
  snapshot: Snapshot,
  start: Start,
  run: Run,
  record: InputsRecord,
  credentials: string,
): RunRequest {
  const { ref, object, policy, lock, settings } = snapshot;
  const { backup, driven } = start;
  const { kind, namespace, name, cluster } = ref;
  return {
    version: 1,
    op: run.op,
    job: run.job,
    object: { kind, namespace, name, cluster, uid: object.metadata.uid },
    image: run.image,
    lineage: record.lineage ?? "",
    inputsHash: run.inputsHash,
    baseHash: run.baseHash,
    planKey: record.planKey ?? "",
    guard:
      run.op === "apply" && !driven ? guardOf(snapshot, start, credentials === record.inputs?.credentials) : undefined,
    driven,
    restore: backup && restoreRequest(snapshot, backup),
    forceUnlock: lock.is === "stale" ? lock.id : undefined,
    lockTimeoutSeconds: policy.jobs.lockTimeoutSeconds ?? 300,
    graceSeconds: GRACE_SECONDS,
    secretEnv: (policy.jobs.env ?? [])
      .filter(({ valueFrom }) => valueFrom?.secretKeyRef)
      .map((variable) => variable.name),
    events: settings.runnerEvents,
  };
}
