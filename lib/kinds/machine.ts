import { z } from "zod";
import { ANNOTATION, LABEL, UNTIL_RECOVERED } from "../api/keys.ts";
import type { TerraformMachine } from "../api/schemas/machine.ts";
import { machineKind } from "../api/schemas/machine.ts";
import { type Condition, newCondition } from "../catalog/conditions.ts";
import { newEvent } from "../catalog/events.ts";
import { sample } from "../catalog/metrics.ts";
import { hasAnnotation } from "../kube/resource.ts";
import { wasProvisioned } from "../workspace/decide/state.ts";
import { OUTPUTS_VALID, validateOutputs } from "../workspace/outputs/validate.ts";
import type { OutputFacts, Snapshot } from "../workspace/snapshot.ts";
import { conditionOf } from "../workspace/status/conditions.ts";
import type { KindOutputs, ParsedOutputs } from "../workspace/workspace.ts";
import type { AdapterStatus, KindAdapter, OwnerChange } from "./adapter.ts";
import { type Member, machines } from "./capi.ts";
import { memberInputs } from "./member.ts";
import { addressList, providerId } from "./output-schemas.ts";
import type { Owners } from "./owners.ts";
import { refersTo } from "./owners.ts";
import starterModule from "./starters/machine.tf" with { type: "text" };

const outputs = z.object({
  provider_id: providerId.nullish(),
  addresses: addressList.nullish(),
  failure_domain: z.string().max(256).nullish(),
  interruptible: z.boolean().nullish(),
});

/** One sample without the instance may be a hiccup of the cloud's API. Two are not. */
function vanishedHealth({ record }: OutputFacts): Condition {
  return (record.samples?.vanished ?? 0) >= 2
    ? newCondition(
        "InfrastructureHealthy",
        "InstanceTerminated",
        "The instance is gone. Delete the Machine to replace it.",
      )
    : newCondition(
        "InfrastructureHealthy",
        "ProviderIDMissing",
        "The output provider_id has vanished; the next refresh will show whether the instance is gone.",
      );
}

function remediationSettings(snapshot: Snapshot): NonNullable<TerraformMachine["spec"]["remediation"]> {
  const object: TerraformMachine = snapshot.object;
  return { ...snapshot.recordedOwners.defaults?.remediation, ...object.spec.remediation };
}

function remediationChange(snapshot: Snapshot, owner: Member, health?: Condition): OwnerChange | undefined {
  const { record } = snapshot;
  const { annotateMachine, unhealthyThreshold = 3 } = remediationSettings(snapshot);
  const requests = (value: string | null): OwnerChange["annotations"] => ({
    [ANNOTATION.remediateMachine]: value,
    [ANNOTATION.remediationRequested]: value,
  });
  if (health?.reason === "Healthy") {
    if (!hasAnnotation(owner, ANNOTATION.remediationRequested)) return undefined;
    const note = `The instance is healthy again, so the Machine ${owner.metadata.name} need not be replaced.`;
    return {
      annotations: requests(null),
      reports: [
        newEvent("RemediationWithdrawn", note),
        sample("captf_remediation_requests_total", { action: "withdrawn" }),
      ],
    };
  }
  const lost = health?.reason === "InstanceTerminated" || (record.samples?.unhealthy ?? 0) >= unhealthyThreshold;
  if (!health || !annotateMachine || !lost || hasAnnotation(owner, ANNOTATION.remediateMachine)) return undefined;
  const note = `Asked for the Machine ${owner.metadata.name} to be replaced. ${health.message}`;
  return {
    annotations: requests(""),
    reports: [
      newEvent("RemediationRequested", note),
      sample("captf_remediation_requests_total", { action: "requested" }),
    ],
  };
}

/** Gives a recovered Machine back to its MachineHealthChecks, once its conditions tell of the instance again. */
function recoveryEnded({ object: { status } }: Snapshot, owner: Member): OwnerChange | undefined {
  if (owner.metadata.annotations?.[ANNOTATION.skipRemediation] !== UNTIL_RECOVERED) return undefined;
  const stored = conditionOf(status, "StateStoreReady")?.status ?? "True";
  const mirrored = owner.status?.conditions?.find(({ type }) => type === "InfrastructureReady")?.status ?? "True";
  const ready = conditionOf(status, "Ready")?.status === "True" && mirrored === "True";
  const known = ready || conditionOf(status, "InfrastructureHealthy")?.status === "False";
  return stored === "True" && known ? { annotations: { [ANNOTATION.skipRemediation]: null }, reports: [] } : undefined;
}

function parseOutputs(values: Record<string, unknown>, facts: OutputFacts, { owner }: Owners): KindOutputs {
  const object: TerraformMachine = facts.object;
  const { data, problem } = validateOutputs(outputs, values);
  const provisioned = wasProvisioned(facts);
  if (provisioned && !values.provider_id)
    return { validity: problem ?? OUTPUTS_VALID, health: vanishedHealth(facts), vanished: true };
  if (problem) return { validity: problem };
  const id = data.provider_id;
  if (!id)
    return {
      validity: newCondition("OutputsValid", "OutputsPending", "Waiting for the module to set the output provider_id."),
    };
  if (object.spec.providerID && object.spec.providerID !== id) {
    const message = "The output provider_id differs from spec.providerID, which cannot change. Replace the Machine.";
    return { validity: newCondition("OutputsValid", "ProviderIDChanged", message) };
  }
  const requested = owner?.spec?.failureDomain;
  if (requested && data.failure_domain !== requested && (data.failure_domain || !provisioned)) {
    const message = `The Machine asks for the failure domain ${requested}, but the output failure_domain differs. Fix the module.`;
    return { validity: newCondition("OutputsValid", "FailureDomainMismatch", message) };
  }
  return {
    validity: OUTPUTS_VALID,
    status: {
      addresses: data.addresses?.length ? data.addresses : undefined,
      failureDomain: data.failure_domain || undefined,
      interruptible: data.interruptible ?? undefined,
    },
    ...(!object.spec.providerID && {
      writeBack: { spec: { providerID: id }, event: newEvent("ProviderIDSet", `The provider ID is ${id}.`) },
    }),
  };
}

function describe(snapshot: Snapshot, parsed: ParsedOutputs | undefined, { owner }: Owners): AdapterStatus {
  const { namespace, name } = snapshot.ref;
  const { annotateMachine, healthCheckIntervalSeconds = 300 } = remediationSettings(snapshot);
  const { unhealthy = 0 } = snapshot.record.samples ?? {};
  return {
    status: { unhealthySamples: unhealthy || undefined },
    gauges: [sample("captf_unhealthy_samples", { namespace, name }, unhealthy)],
    refresh: annotateMachine ? { reason: "HealthCheckDue", seconds: healthCheckIntervalSeconds } : undefined,
    ownerChange: owner && (recoveryEnded(snapshot, owner) ?? remediationChange(snapshot, owner, parsed?.health)),
  };
}

export const machineAdapter: KindAdapter = {
  ...machineKind,
  owner: machines,
  member: true,
  mutable: false,
  starterModule,
  outputs: ["health", ...Object.keys(outputs.shape)],
  inputValues: (sources) => ({
    ...memberInputs(sources),
    machine_name: sources.owner.metadata.name,
    failure_domain: sources.owner.spec?.failureDomain ?? null,
    control_plane: sources.owner.metadata.labels?.[LABEL.controlPlane] !== undefined,
  }),
  parseOutputs,
  describe,
  // The UID is not compared: after a restore it differs, and the node must still be drained.
  deletionWait(object, { owner }) {
    if (!owner || !refersTo(owner, machineKind, object)) return undefined;
    const drained = owner.status?.conditions?.some(
      ({ type, reason }) => type === "Deleting" && reason === "WaitingForInfrastructureDeletion",
    );
    const message = `Waiting for the Machine ${owner.metadata.name} to be drained. Delete it, if you have not.`;
    return drained ? undefined : { reason: "WaitingForDrain", message };
  },
};
