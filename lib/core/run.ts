import { basisOf } from "./decide/active.ts";
import { isManual } from "./decide/apply.ts";
import type { Start } from "./decide/decision.ts";
import { specPrint } from "./decide/deletion.ts";
import { isCheck, isForced, retryKey } from "./decide/launch.ts";
import { type Draft, draftRecord, storeInputs } from "./draft.ts";
import { atDigest } from "./image.ts";
import { GRACE_SECONDS } from "./job.ts";
import { jobName } from "./names.ts";
import { imageToRun, pinnedDigest } from "./pin.ts";
import type { InputsRecord, Run } from "./record.ts";
import type { RunRequest } from "./request.ts";
import type { Backup, Snapshot } from "./snapshot.ts";
import { wasProvisioned } from "./state-verdict.ts";

/** A pin wins. Without one, only new inputs run the tag: a moved tag must never change the code that destroys or repairs. */
function sourceFor({ record, object }: Snapshot, { op, inputs }: Start): { image: string; digest?: string } {
  const digest = pinnedDigest(object);
  if (digest) return { image: imageToRun(object), digest };
  const recorded = record.inputs;
  const known = recorded?.hash === inputs.hash || (op === "destroy" && recorded?.image === inputs.image);
  return { image: inputs.image, digest: known ? recorded.digest : undefined };
}

export function describeRun(snapshot: Snapshot, start: Start, runId: string): Run {
  const { ref, record, object, now } = snapshot;
  const { op, inputs } = start;
  const attempt = (record.failures[op]?.total ?? 0) + 1;
  const { image, digest } = sourceFor(snapshot, start);
  return {
    job: jobName(ref, op, attempt, runId),
    op,
    attempt,
    startedAt: now,
    image: atDigest(image, digest),
    inputsHash: inputs.hash,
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
  fresh: { lineage: string; planKey: string },
): Draft {
  const { record, blobs } = draftRecord(snapshot);
  const { op, inputs } = start;
  const pending = op === "apply" && {
    ...("files" in inputs ? storeInputs(blobs, inputs) : inputs),
    ...sourceFor(snapshot, start),
  };
  return {
    blobs,
    record: {
      ...record,
      lineage: fresh.lineage,
      planKey: record.planKey ?? fresh.planKey,
      run,
      // A plan that is made again, or applied without an approval, waits no longer.
      plan: isCheck(op) || start.approval ? record.plan : undefined,
      pending: pending || undefined,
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
  { approval, backup }: Start,
  run: Run,
  record: InputsRecord,
): RunRequest {
  const { role, ref, object, policy, lock, settings } = snapshot;
  const { kind, namespace, name, cluster } = ref;
  return {
    version: 1,
    op: run.op,
    job: run.job,
    object: { kind, namespace, name, cluster, uid: object.metadata.uid },
    image: run.image,
    lineage: record.lineage ?? "",
    inputsHash: run.inputsHash,
    planKey: record.planKey ?? "",
    guard: role.guarded ? { manual: isManual(snapshot) && !isForced(snapshot), approved: approval?.hash } : undefined,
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
