import { z } from "zod";
import { ANNOTATION, LABEL } from "../api/keys.ts";
import { type Finding, finding } from "../catalog/conditions.ts";
import { notice } from "../catalog/events.ts";
import { sample } from "../catalog/metrics.ts";
import { wasProvisioned } from "../workspace/decide/state.ts";
import { addressList, checkOutputs, OUTPUTS_VALID, providerId } from "../workspace/outputs/validate.ts";
import type { OutputFacts, Snapshot } from "../workspace/snapshot.ts";
import type { OwnerPatch, Reading, Role, RoleReading } from "./adapter.ts";
import { type Member, machines } from "./capi.ts";
import { memberInputs } from "./member.ts";
import { hasAnnotation, pointsBack } from "./owners.ts";

const outputs = z.object({
  provider_id: providerId.nullish(),
  addresses: addressList.nullish(),
  failure_domain: z.string().max(256).nullish(),
  interruptible: z.boolean().nullish(),
});

/** One sample without the instance may be a hiccup of the cloud's API. Two are not. */
function vanishedHealth({ record }: OutputFacts): Finding {
  return (record.samples?.vanished ?? 0) >= 2
    ? finding("InfrastructureHealthy", "InstanceTerminated", "The instance is gone. Delete the Machine to replace it.")
    : finding(
        "InfrastructureHealthy",
        "ProviderIDMissing",
        "The output provider_id has vanished; the next sample will tell whether the instance is gone.",
      );
}

function remediation({ object, record }: Snapshot, owner: Member, reading?: Reading): OwnerPatch | undefined {
  const { annotateMachine, unhealthyThreshold = 3 } = object.spec.remediation ?? {};
  const marks = (value: string | null): OwnerPatch["annotations"] => ({
    [ANNOTATION.remediateMachine]: value,
    [ANNOTATION.remediationRequested]: value,
  });
  const health = reading?.health;
  if (health?.reason === "Healthy") {
    if (!hasAnnotation(owner, ANNOTATION.remediationRequested)) return undefined;
    const note = `The instance is healthy again, so the Machine ${owner.metadata.name} need not be replaced.`;
    return {
      annotations: marks(null),
      reports: [
        notice("RemediationWithdrawn", note),
        sample("captf_remediation_requests_total", { action: "withdrawn" }),
      ],
    };
  }
  const lost = health?.reason === "InstanceTerminated" || (record.samples?.unhealthy ?? 0) >= unhealthyThreshold;
  if (!health || !annotateMachine || !lost || hasAnnotation(owner, ANNOTATION.remediateMachine)) return undefined;
  const note = `Asked for the Machine ${owner.metadata.name} to be replaced. ${health.message}`;
  return {
    annotations: marks(""),
    reports: [
      notice("RemediationRequested", note),
      sample("captf_remediation_requests_total", { action: "requested" }),
    ],
  };
}

function read(values: Record<string, unknown>, snapshot: OutputFacts): RoleReading {
  const { object, family } = snapshot;
  const { data, problem } = checkOutputs(outputs, values);
  const provisioned = wasProvisioned(snapshot);
  if (provisioned && !values.provider_id)
    return { validity: problem ?? OUTPUTS_VALID, health: vanishedHealth(snapshot), vanished: true };
  if (problem) return { validity: problem };
  const id = data.provider_id;
  if (!id)
    return {
      validity: finding("OutputsValid", "OutputsPending", "Waiting for the module to give the output provider_id."),
    };
  if (object.spec.providerID && object.spec.providerID !== id) {
    const message = "The output provider_id differs from spec.providerID, which cannot change. Replace the Machine.";
    return { validity: finding("OutputsValid", "ProviderIDChanged", message) };
  }
  const requested = family.owner?.spec?.failureDomain;
  if (requested && data.failure_domain !== requested && (data.failure_domain || !provisioned)) {
    const message = `The Machine asks for the failure domain ${requested}, and the output failure_domain is not that. Mend the module.`;
    return { validity: finding("OutputsValid", "FailureDomainMismatch", message) };
  }
  return {
    validity: OUTPUTS_VALID,
    status: {
      addresses: data.addresses?.length ? data.addresses : undefined,
      failureDomain: data.failure_domain || undefined,
      interruptible: data.interruptible ?? undefined,
    },
    ...(!object.spec.providerID && {
      writeBack: { spec: { providerID: id }, notice: notice("ProviderIDSet", `The provider ID is ${id}.`) },
    }),
  };
}

export const machineRole: Role = {
  kind: "TerraformMachine",
  owner: machines,
  member: true,
  mutable: false,
  outputs: ["health", ...Object.keys(outputs.shape)],
  read,
  ownerPatch: remediation,
  status: ({ record }) => ({ unhealthySamples: record.samples?.unhealthy || undefined }),
  gauges: ({ record, ref: { namespace, name } }) => [
    sample("captf_unhealthy_samples", { namespace, name }, record.samples?.unhealthy ?? 0),
  ],

  refresh({ object }) {
    const { annotateMachine, healthCheckIntervalSeconds = 300 } = object.spec.remediation ?? {};
    return annotateMachine ? { reason: "HealthCheckDue", seconds: healthCheckIntervalSeconds } : undefined;
  },

  inputs: (sources) => ({
    ...memberInputs(sources),
    machine_name: sources.owner.metadata.name,
    failure_domain: sources.owner.spec?.failureDomain ?? null,
    control_plane: sources.owner.metadata.labels?.[LABEL.controlPlane] !== undefined,
  }),

  // The UID is not compared: after a restore it differs, and the node must still be drained.
  deletionWait({ role, object, family: { owner } }) {
    if (!owner || !pointsBack(owner, role, object)) return undefined;
    const drained = owner.status?.conditions?.some(
      ({ type, reason }) => type === "Deleting" && reason === "WaitingForInfrastructureDeletion",
    );
    const message = `Waiting for the Machine ${owner.metadata.name} to be drained. Delete it, if you have not.`;
    return drained ? undefined : { reason: "WaitingForDrain", message };
  },
};
