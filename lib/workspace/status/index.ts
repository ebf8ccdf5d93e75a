import type { WorkloadStatus } from "../../api/kinds.ts";
import { type Finding, finding } from "../../catalog/conditions.ts";
import { timestamp } from "../../encoding/text.ts";
import type { Reading } from "../../kinds/adapter.ts";
import { isPaused, ownerProblem } from "../../kinds/owners.ts";
import { waitingPlan } from "../decide/apply.ts";
import type { Start, Wait } from "../decide/decision.ts";
import { judgeState, ownState, wasProvisioned } from "../decide/state.ts";
import { pinFinding } from "../inputs/pin.ts";
import { readOutputs } from "../outputs/read.ts";
import type { Snapshot } from "../snapshot.ts";
import { applyJobFinding, inputsAppliedFinding, progressOf } from "./apply.ts";
import { driftFinding, driftJobFinding, restoreFinding } from "./checks.ts";
import { conditionOf, stamp } from "./conditions.ts";
import { readyFinding } from "./ready.ts";

function healthFinding(snapshot: Snapshot, reading: Reading | undefined, provisioned: boolean): Finding {
  const { object, run, record } = snapshot;
  const say = finding<"InfrastructureHealthy">;
  if (provisioned) {
    const unknown = say("InfrastructureHealthy", "HealthUnknown", "The module's health output has not been read.");
    return reading?.health ?? conditionOf(object.status, "InfrastructureHealthy") ?? unknown;
  }
  const health = reading ? reading.health : conditionOf(object.status, "InfrastructureHealthy");
  if (health?.reason === "InstancePending") return health;
  return run || record.inputs
    ? say("InfrastructureHealthy", "Provisioning", "The infrastructure is being provisioned.")
    : say("InfrastructureHealthy", "WaitingForProvisioning", "Provisioning has not begun.");
}

function findingsOf(
  snapshot: Snapshot,
  decision: Wait | Start,
  reading: Reading | undefined,
  provisioned: boolean,
): Finding[] {
  const { role, object, family, access, desired } = snapshot;
  return [
    ownerProblem(role, object, family) ??
      desired?.problem ??
      access.env ??
      finding("DependenciesReady", "DependenciesReady", "Everything that the inputs come from is there."),
    access.identity,
    access.mirror,
    access.rbac,
    applyJobFinding(snapshot, decision),
    judgeState(snapshot) ??
      conditionOf(object.status, "StateReadable") ??
      finding("StateReadable", "StateNotFound", "The state will be read when the running Job has ended."),
    reading?.validity ??
      conditionOf(object.status, "OutputsValid") ??
      finding("OutputsValid", "OutputsPending", "No outputs have been read yet."),
    healthFinding(snapshot, reading, provisioned),
    inputsAppliedFinding(snapshot, decision),
    driftJobFinding(snapshot, decision),
    driftFinding(snapshot),
    ...restoreFinding(snapshot, decision),
    pinFinding(object),
    isPaused(object, family)
      ? finding("Paused", "Paused", "No Job starts until the object and its Cluster are resumed.")
      : finding("Paused", "NotPaused", "Not paused."),
    object.metadata.deletionTimestamp
      ? finding("Deleting", "Deleting", progressOf(decision))
      : finding("Deleting", "NotDeleting", "Not being deleted."),
    ...(role.conditions?.(snapshot) ?? []),
  ];
}

function planStatus(snapshot: Snapshot): WorkloadStatus["plan"] {
  const plan = waitingPlan(snapshot);
  if (!plan) return undefined;
  const {
    createdAt,
    inputsHash,
    job,
    add,
    change,
    destroy,
    forget,
    recreate,
    unrecognized,
    outputChanges,
    resources,
    truncated,
  } = plan;
  return {
    planHash: plan.approvalHash,
    imageDigest: plan.digest,
    inputsHash,
    job,
    add,
    change,
    destroy,
    forget,
    recreate,
    unrecognized,
    outputChanges,
    resources,
    truncated,
    createdAt: timestamp(createdAt),
  };
}

/**
 * The whole status. What only the state can tell stays as it was while the
 * state cannot be asked. A `setback` is what stopped the last action, and replaces the finding of its type.
 */
export function statusOf(snapshot: Snapshot, decision: Wait | Start, setback?: Finding): WorkloadStatus {
  const { role, object, record, run, ref, backups, now } = snapshot;
  const reading = readOutputs(snapshot);
  const provisioned = reading?.provisioned ?? wasProvisioned(snapshot);
  const findings = findingsOf(snapshot, decision, reading, provisioned).map((found) =>
    found.type === setback?.type ? setback : found,
  );
  const {
    inputs,
    succeededAt: { drift = 0, refresh = 0 },
  } = record;
  return {
    ...object.status,
    ...reading?.status,
    ...role.status?.(snapshot, provisioned),
    conditions: stamp([readyFinding(findings, provisioned, role.readyNeeds), ...findings], object, now),
    initialization: provisioned ? { provisioned } : undefined,
    observedGeneration: object.metadata.generation,
    activeJob:
      run && run.is !== "claimed"
        ? {
            name: run.run.job,
            operation: run.run.op,
            attempt: run.run.attempt,
            startTime: timestamp(run.run.startedAt),
          }
        : undefined,
    lastRun: record.last,
    lastDriftCheck: drift ? timestamp(drift) : undefined,
    lastRefresh: drift || refresh ? timestamp(Math.max(drift, refresh)) : undefined,
    pendingRefreshes: record.samples?.pending || undefined,
    observedStateSerial: ownState(snapshot)?.serial ?? object.status?.observedStateSerial,
    stateSecretSuffix: ref.suffix,
    source: inputs && { image: inputs.image, imageDigest: inputs.digest, runtimeVersion: inputs.runtimeVersion },
    stateBackups:
      backups.length > 0 ? backups.map(({ serial, takenAt, bytes }) => ({ serial, takenAt, bytes })) : undefined,
    plan: planStatus(snapshot),
  };
}
