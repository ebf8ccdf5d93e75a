import { type Condition, type ConditionType, newCondition } from "../../catalog/conditions.ts";

const BEFORE_PROVISIONING: ConditionType[] = [
  "StateStoreReady",
  "DependenciesReady",
  "IdentityAllowed",
  "CredentialsMirrored",
  "RunnerRBACReady",
  "StateReadable",
  "ApplyJobSucceeded",
  "OutputsValid",
  "InfrastructureHealthy",
];

/** What runs is as good as it was. */
const HELD_CHANGES = [
  "DestructivePlanBlocked",
  "PlanAwaitingApproval",
  "PlanChanged",
  "PolicyDenied",
  "PolicyFailed",
  "WaitingForChangeWindow",
  "ApplyRunning",
];

/**
 * Once provisioned, only health and what the kind `needs` count. A MachineHealthCheck replaces machines on Ready, so
 * expired credentials or a failed check must never turn a fleet unready.
 */
export function readyCondition(conditions: Condition[], provisioned: boolean, needs: ConditionType[] = []): Condition {
  const deleting = conditions.find(({ type, status }) => type === "Deleting" && status === "True");
  if (deleting) return newCondition("Ready", "NotReady", `Deleting: ${deleting.message}`);
  const types: ConditionType[] = provisioned ? ["InfrastructureHealthy", ...needs] : BEFORE_PROVISIONING;
  const counted = types.flatMap((type) =>
    conditions.filter((found) => found.type === type && !(provisioned && HELD_CHANGES.includes(found.reason))),
  );
  const worst = counted.find(({ status }) => status === "False") ?? counted.find(({ status }) => status === "Unknown");
  if (!worst) return newCondition("Ready", "Ready", "The infrastructure is provisioned and healthy.");
  return newCondition(
    "Ready",
    worst.status === "False" ? "NotReady" : "ReadyUnknown",
    `${worst.type}: ${worst.message}`,
  );
}
