import { ANNOTATION } from "../api/keys.ts";
import type { TerraformObject } from "../api/kinds.ts";
import { type ConditionType, needsAttention } from "../catalog/conditions.ts";
import type { KindAdapter } from "../kinds/adapter.ts";
import { clusters } from "../kinds/capi.ts";
import { hasAnnotation } from "../kube/resource.ts";
import { withoutKubectlAdvice } from "../workspace/decide/apply.ts";
import { conditionOf, isObserved } from "../workspace/status/conditions.ts";

/** `cluster`, `members` and `addon` are objects of ours. A `controller` is another provider's, or Cluster API's. */
export type WaitsFor = "person" | "cluster" | "members" | "addon" | "controller" | "manager" | "time";

export interface Cause {
  reason: string;
  condition?: ConditionType;
  message: string;
  waitsFor: WaitsFor;
}

/** What each reason waits for. One that is not listed waits for a person if its condition needs attention. */
export const WAITS_FOR: Record<string, WaitsFor | undefined> = {
  Paused: "person",
  Held: "person",
  Protected: "person",
  EndpointChanged: "person",
  ProviderIDMissing: "person",
  StateNotStored: "time",
  JobTerminating: "time",
  MembersMissing: "time",
  PlanAwaitingApproval: "person",
  PlanChanged: "person",
  AutoscalingAnnotationsInvalid: "person",
  WaitingForClusterInfrastructure: "cluster",
  WaitingForClusterExports: "cluster",
  WaitingForControlPlane: "cluster",
  WaitingForClusterOperation: "cluster",
  WaitingForMachineOperations: "members",
  DependentsExist: "members",
  WaitingForOwner: "controller",
  WaitingForBootstrapData: "controller",
  WaitingForEndpoint: "controller",
  WaitingForStateStore: "time",
  WaitingForHandover: "time",
  Verifying: "time",
  WaitingForChangeWindow: "time",
  WaitingForRunLease: "time",
  WaitingForJobSlot: "time",
  InstancePending: "time",
  DriftPending: "time",
  DriftRemediating: undefined,
  Provisioning: undefined,
};

/** The waits of a deletion that no condition has a reason for, by how the message of `Deleting` begins. */
const DELETION_WAITS: [reason: string, start: string, WaitsFor][] = [
  ["WaitingForDrain", "Waiting for the Machine ", "controller"],
  ["WaitingForOwnerDeletion", "Waiting for the MachinePool ", "person"],
  ["WaitingForOwnerDeletion", "Waiting for the Cluster ", "person"],
  ["InputsLost", "The recorded inputs are gone", "person"],
  ["RestoreOutstanding", "The state is empty, but the restore", "person"],
];

/** In the order in which the manager checks them. */
const BEFORE_A_JOB: ConditionType[] = [
  "IdentityAllowed",
  "CredentialsMirrored",
  "RunnerRBACReady",
  "ApplyJobSucceeded",
];
const AFTER_AN_APPLY: ConditionType[] = [
  "OutputsValid",
  "DriftJobSucceeded",
  "KubeconfigAvailable",
  "InfrastructureHealthy",
  "DriftDetected",
  "AutoscalingActive",
  "MembersComplete",
];
const JOB_CONDITIONS: ConditionType[] = ["ApplyJobSucceeded", "DriftJobSucceeded", "RestoreJobSucceeded"];

export const NOT_OBSERVED: Cause = {
  reason: "NotObserved",
  message: "The manager has not reconciled the current spec yet.",
  waitsFor: "manager",
};

function firstCause({ status }: TerraformObject, types: ConditionType[]): Cause | undefined {
  for (const type of types) {
    const found = conditionOf(status, type);
    if (!found) continue;
    const { reason } = found;
    const waitsFor = Object.hasOwn(WAITS_FOR, reason) ? WAITS_FOR[reason] : needsAttention(found) && "person";
    if (waitsFor) return { reason, condition: type, message: withoutKubectlAdvice(found.message), waitsFor };
  }
  return undefined;
}

function deletionWait({ status }: TerraformObject): Cause | undefined {
  const { message = "" } = conditionOf(status, "Deleting") ?? {};
  const [reason, , waitsFor] = DELETION_WAITS.find(([, start]) => message.startsWith(start)) ?? [];
  return reason && waitsFor ? { reason, condition: "Deleting", message, waitsFor } : undefined;
}

/** A Job that cannot start, stop or store its state is named in its condition. */
function activeJobProblem(object: TerraformObject, job: string): Cause | undefined {
  const named = new RegExp(`Job ${RegExp.escape(job)}[ )]`);
  return JOB_CONDITIONS.map((type) => firstCause(object, [type])).find((cause) => named.test(cause?.message ?? ""));
}

/** The first thing that blocks an object. It uses only the status, so the user needs no permission to read Secrets. */
export function causeOf(adapter: KindAdapter, object: TerraformObject): Cause | undefined {
  const { metadata, status } = object;
  if (hasAnnotation(object, ANNOTATION.managedBy)) return undefined;
  if (!isObserved(object)) return NOT_OBSERVED;
  const paused = firstCause(object, ["Paused"]);
  if (paused) return paused;
  if (status?.activeJob) return activeJobProblem(object, status.activeJob.name);
  const state: ConditionType[] = [
    ...(hasAnnotation(object, ANNOTATION.restoreState) ? (["RestoreJobSucceeded"] as const) : []),
    "StateStoreReady",
    "StateReadable",
  ];
  if (metadata.deletionTimestamp)
    return (
      firstCause(object, ["DeletionBlocked"]) ?? deletionWait(object) ?? firstCause(object, [...state, ...BEFORE_A_JOB])
    );
  const endpoint: ConditionType[] =
    adapter.owner === clusters && status?.initialization?.provisioned ? ["EndpointAvailable"] : [];
  return firstCause(object, [
    ...state,
    "DependenciesReady",
    ...BEFORE_A_JOB,
    ...AFTER_AN_APPLY,
    ...endpoint,
    "OutputsWritten",
  ]);
}
