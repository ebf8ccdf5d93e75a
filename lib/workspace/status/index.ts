import type { TerraformObject, TerraformStatus } from "../../api/kinds.ts";
import { commonStatus } from "../../api/schemas/common.ts";
import { type Condition, newCondition } from "../../catalog/conditions.ts";
import type { EventSpec } from "../../catalog/events.ts";
import type { Sample } from "../../catalog/metrics.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { timestamp } from "../../encoding/text.ts";
import { deniedPlan, waitingPlan } from "../decide/apply.ts";
import type { Start, Wait } from "../decide/decision.ts";
import { ownState, stateCondition, wasProvisioned } from "../decide/state.ts";
import { variablesProblem } from "../decide/variables.ts";
import { pinCondition } from "../inputs/pin.ts";
import { kindStatusOf, readOutputs } from "../outputs/read.ts";
import { approvalHash } from "../plan/counts.ts";
import type { RecordedPlan } from "../record/format.ts";
import { gaugesOf } from "../report/gauges.ts";
import type { Report } from "../report/report.ts";
import { transitionReports } from "../report/transitions.ts";
import type { Snapshot } from "../snapshot.ts";
import { storeCondition } from "../store/verdict.ts";
import type { ParsedOutputs } from "../workspace.ts";
import { applyJobCondition, inputsAppliedCondition, progressOf } from "./apply.ts";
import { driftCondition, driftJobCondition, restoreConditions } from "./checks.ts";
import { conditionOf, withTransitionTimes } from "./conditions.ts";
import { outputsWrittenConditions } from "./outputs-written.ts";
import { progressConditions } from "./progress.ts";
import { readyCondition } from "./ready.ts";

function healthCondition(snapshot: Snapshot, outputs: ParsedOutputs | undefined, provisioned: boolean): Condition {
  const { object, run, record } = snapshot;
  const condition = newCondition<"InfrastructureHealthy">;
  if (provisioned) {
    const unknown = condition(
      "InfrastructureHealthy",
      "HealthUnknown",
      "The module's health output has not been read.",
    );
    return outputs?.health ?? conditionOf(object.status, "InfrastructureHealthy") ?? unknown;
  }
  const health = outputs ? outputs.health : conditionOf(object.status, "InfrastructureHealthy");
  if (health?.reason === "InstancePending") return health;
  return run || record.inputs
    ? condition("InfrastructureHealthy", "Provisioning", "The infrastructure is being provisioned.")
    : condition("InfrastructureHealthy", "WaitingForProvisioning", "Provisioning has not begun.");
}

function conditionsOf(
  snapshot: Snapshot,
  decision: Wait | Start,
  outputs: ParsedOutputs | undefined,
  provisioned: boolean,
): Condition[] {
  const { object, ownerProblem, paused, access, desired } = snapshot;
  return [
    ownerProblem ??
      desired?.problem ??
      variablesProblem(snapshot) ??
      snapshot.heldInput ??
      access.env ??
      newCondition("DependenciesReady", "DependenciesReady", "All sources of the inputs exist."),
    access.identity,
    access.mirror,
    access.rbac,
    applyJobCondition(snapshot, decision),
    stateCondition(snapshot) ??
      conditionOf(object.status, "StateReadable") ??
      newCondition("StateReadable", "StateNotFound", "The state will be read when the running Job has ended."),
    outputs?.validity ??
      conditionOf(object.status, "OutputsValid") ??
      newCondition("OutputsValid", "OutputsPending", "No outputs have been read yet."),
    ...outputsWrittenConditions(snapshot, outputs),
    healthCondition(snapshot, outputs, provisioned),
    inputsAppliedCondition(snapshot, decision),
    driftJobCondition(snapshot, decision),
    driftCondition(snapshot),
    ...restoreConditions(snapshot, decision),
    ...[storeCondition(snapshot) ?? []].flat(),
    pinCondition(object),
    paused
      ? newCondition("Paused", "Paused", "No Job starts until the object and its Cluster are resumed.")
      : newCondition("Paused", "NotPaused", "Not paused."),
    object.metadata.deletionTimestamp
      ? newCondition("Deleting", "Deleting", progressOf(decision))
      : newCondition("Deleting", "NotDeleting", "Not being deleted."),
  ];
}

/** A plan as `status.plan` shows it. */
export function planStatus(plan: RecordedPlan): NonNullable<TerraformStatus["plan"]> {
  const { digest: imageDigest, createdAt } = plan;
  const planHash = approvalHash(plan.hash, imageDigest);
  // The schema drops the fields that only the record has.
  return commonStatus.shape.plan.unwrap().parse({ ...plan, planHash, imageDigest, createdAt: timestamp(createdAt) });
}

/**
 * The whole status, and the kind's Events for when it is written. What only the state can tell stays as it was while the
 * state cannot be asked. An `override` is what stopped the last action, and replaces the condition of its type.
 */
function statusWithEvents(
  snapshot: Snapshot,
  decision: Wait | Start,
  override?: Condition,
): { status: TerraformStatus; events: EventSpec[] } {
  const { object, readyNeeds, record, run, ref, backups, now } = snapshot;
  const outputs = readOutputs(snapshot);
  const provisioned = outputs?.provisioned ?? wasProvisioned(snapshot);
  const own = kindStatusOf(snapshot);
  const conditions = [...conditionsOf(snapshot, decision, outputs, provisioned), ...(own.conditions ?? [])].map(
    (found) => (found.type === override?.type ? override : found),
  );
  const {
    inputs,
    succeededAt: { drift = 0, refresh = 0 },
  } = record;
  const [plan, denied] = [waitingPlan(snapshot), deniedPlan(snapshot)];
  // The plan that follows an adoption may wait or fail, and the infrastructure is as good as it was.
  const ready = readyCondition(conditions, provisioned, record.fromGo ? [] : readyNeeds);
  const progress = progressConditions(snapshot, decision, conditions, provisioned);
  const status = {
    ...object.status,
    ...outputs?.status,
    ...own.status,
    conditions: withTransitionTimes([ready, ...conditions, ...progress], object, now),
    initialization: provisioned ? { ...own.initialization, provisioned } : undefined,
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
    plan: plan && planStatus(plan),
    deniedPlan: denied && planStatus(denied),
  };
  return { status, events: own.events ?? [] };
}

export function statusOf(snapshot: Snapshot, decision: Wait | Start, override?: Condition): TerraformStatus {
  return statusWithEvents(snapshot, decision, override).status;
}

/** The status to write, if it has changed, with the Events and metrics that follow from it. */
export function statusEffects(
  snapshot: Snapshot,
  decision: Wait | Start,
  override: Condition | undefined,
  previousGauges: Sample[] | undefined,
): { status?: TerraformStatus; gauges: Sample[]; reports: Report[] } {
  const { ref, object } = snapshot;
  const { status, events } = statusWithEvents(snapshot, decision, override);
  const gauges = gaugesOf(snapshot, status, previousGauges);
  if (jsonEqual(status, object.status)) return { gauges, reports: [] };
  return { status, gauges, reports: [...transitionReports(ref.kind, object.status, status), ...events] };
}

/** Shows why a reconcile failed, in the message of Ready. Its status stays: a slow API server makes no machine unready. */
export function withReconcileError(object: TerraformObject, message: string, now: number): TerraformStatus {
  const ready = { ...(conditionOf(object.status, "Ready") ?? newCondition("Ready", "ReadyUnknown", "")), message };
  const others = object.status?.conditions?.filter(({ type }) => type !== "Ready") ?? [];
  return { ...object.status, conditions: [...withTransitionTimes([ready], object, now), ...others] };
}
