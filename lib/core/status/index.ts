import type { WorkloadStatus } from "../../api/kinds.ts";
import { type Finding, finding } from "../../catalog/conditions.ts";
import { waitingPlan } from "../decide/apply.ts";
import type { Wait } from "../decide/decision.ts";
import { isPaused, ownerProblem } from "../family.ts";
import { type Reading, readOutputs } from "../reading.ts";
import type { Snapshot } from "../snapshot.ts";
import { judgeState, ownState, wasProvisioned } from "../state-verdict.ts";
import { timestamp } from "../text.ts";
import { applyJobFinding, inputsAppliedFinding } from "./apply.ts";
import { conditionOf, stamp } from "./conditions.ts";
import { readyFinding } from "./ready.ts";

function healthFinding(snapshot: Snapshot, reading: Reading | undefined, provisioned: boolean): Finding {
  const { object, run, record } = snapshot;
  const say = finding<"InfrastructureHealthy">;
  if (provisioned) {
    const unknown = say("InfrastructureHealthy", "HealthUnknown", "The module's health output has not been read.");
    return reading?.health ?? conditionOf(object.status, "InfrastructureHealthy") ?? unknown;
  }
  if (reading?.health?.reason === "InstancePending") return reading.health;
  return run || record.inputs
    ? say("InfrastructureHealthy", "Provisioning", "The infrastructure is being provisioned.")
    : say("InfrastructureHealthy", "WaitingForProvisioning", "Provisioning has not begun.");
}

function findingsOf(snapshot: Snapshot, decision: Wait, reading: Reading | undefined, provisioned: boolean): Finding[] {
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
    isPaused(object, family)
      ? finding("Paused", "Paused", "No Job starts until the object and its Cluster are resumed.")
      : finding("Paused", "NotPaused", "Not paused."),
    object.metadata.deletionTimestamp
      ? finding("Deleting", "Deleting", decision.message)
      : finding("Deleting", "NotDeleting", "Not being deleted."),
    ...(role.conditions?.(snapshot) ?? []),
  ];
}

function planStatus(snapshot: Snapshot): WorkloadStatus["plan"] {
  const plan = waitingPlan(snapshot);
  if (!plan) return undefined;
  const { hash, createdAt, ...rest } = plan;
  return { ...rest, planHash: hash, createdAt: timestamp(createdAt) };
}

/**
 * The whole status, from a snapshot that has come to rest. What only the state can tell stays as it was while the
 * state cannot be asked. A `setback` is what stopped the last action, and replaces the finding of its type.
 */
export function statusOf(snapshot: Snapshot, decision: Wait, setback?: Finding): WorkloadStatus {
  const { object, record, run, ref, backups, now } = snapshot;
  const reading = readOutputs(snapshot);
  const provisioned = reading?.provisioned ?? wasProvisioned(snapshot);
  const findings = findingsOf(snapshot, decision, reading, provisioned).map((found) =>
    found.type === setback?.type ? setback : found,
  );
  const { inputs } = record;
  return {
    ...object.status,
    ...reading?.status,
    conditions: stamp([readyFinding(findings, provisioned), ...findings], object, now),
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
    observedStateSerial: ownState(snapshot)?.serial ?? object.status?.observedStateSerial,
    stateSecretSuffix: ref.suffix,
    source: inputs && { image: inputs.image, imageDigest: inputs.digest, runtimeVersion: inputs.runtimeVersion },
    stateBackups:
      backups.length > 0 ? backups.map(({ serial, takenAt, bytes }) => ({ serial, takenAt, bytes })) : undefined,
    plan: planStatus(snapshot),
  };
}
