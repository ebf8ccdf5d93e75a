import { type ConditionType, type Finding, finding } from "../../catalog/conditions.ts";

const BEFORE_PROVISIONING: ConditionType[] = [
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
const AWAITING_APPROVAL = ["DestructivePlanBlocked", "PlanAwaitingApproval", "PlanChanged"];

/**
 * Once provisioned, only health and what the role `needs` count. A MachineHealthCheck replaces machines on Ready, so expired credentials or a
 * failed check must never turn a fleet unready.
 */
export function readyFinding(findings: Finding[], provisioned: boolean, needs: ConditionType[] = []): Finding {
  const deleting = findings.find(({ type, status }) => type === "Deleting" && status === "True");
  if (deleting) return finding("Ready", "NotReady", `Deleting: ${deleting.message}`);
  const types: ConditionType[] = provisioned ? ["InfrastructureHealthy", ...needs] : BEFORE_PROVISIONING;
  const counted = types.flatMap((type) =>
    findings.filter((found) => found.type === type && !(provisioned && AWAITING_APPROVAL.includes(found.reason))),
  );
  const worst = counted.find(({ status }) => status === "False") ?? counted.find(({ status }) => status === "Unknown");
  if (!worst) return finding("Ready", "Ready", "The infrastructure is provisioned and healthy.");
  return finding("Ready", worst.status === "False" ? "NotReady" : "ReadyUnknown", `${worst.type}: ${worst.message}`);
}
