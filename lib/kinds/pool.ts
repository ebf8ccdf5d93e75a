import { z } from "zod";
import type { WorkloadStatus } from "../api/kinds.ts";
import { type Finding, finding } from "../catalog/conditions.ts";
import { notice } from "../catalog/events.ts";
import { same } from "../encoding/json.ts";
import { compareText } from "../encoding/text.ts";
import { isCheck } from "../workspace/decide/preconditions.ts";
import { wasProvisioned } from "../workspace/decide/state.ts";
import { outputsTrusted } from "../workspace/outputs/read.ts";
import { addressList, checkOutputs, invalidOutput, OUTPUTS_VALID, providerId } from "../workspace/outputs/validate.ts";
import type { OutputFacts, Snapshot } from "../workspace/snapshot.ts";
import type { InputSources, Reading, Role, RoleReading } from "./adapter.ts";
import { machinePools } from "./capi.ts";
import { memberInputs } from "./member.ts";
import { pointsBack } from "./owners.ts";
import { type Autoscaling, autoscalingFinding, autoscalingOf, replicasPatch } from "./pool-autoscaling.ts";

const MAX_IDS = 10_000;
const MAX_INSTANCES = 1000;
/** Together these keep the object within what etcd stores. */
const MAX_ID_BYTES = 1_000_000;
const MAX_INSTANCE_BYTES = 400_000;
const SETTLING_SECONDS = 30;

const instance = z.object({
  provider_id: providerId.nullish(),
  instance_id: z.string().max(256).nullish(),
  addresses: addressList.nullish(),
  failure_domain: z.string().max(256).nullish(),
  state: z.string().max(64).nullish(),
});

const outputs = z.object({
  provider_id: providerId.nullish(),
  // A null in this list is refused, not skipped: Cluster API deletes the Node of an ID that leaves it.
  provider_id_list: z.array(providerId.min(1)).nullish(),
  replicas: z.int32().min(0).nullish(),
  instances: z.array(instance.nullable()).nullish(),
});

function instancesOf(given: z.infer<typeof outputs>["instances"]): {
  instances: WorkloadStatus["instances"];
  truncated: boolean;
} {
  const all = (given ?? []).flatMap((entry) =>
    entry?.provider_id
      ? {
          providerID: entry.provider_id,
          instanceID: entry.instance_id || undefined,
          addresses: entry.addresses?.length ? entry.addresses : undefined,
          failureDomain: entry.failure_domain || undefined,
          state: entry.state || undefined,
        }
      : [],
  );
  let bytes = 0;
  const kept = all
    .sort((a, b) => compareText(a.providerID, b.providerID))
    .slice(0, MAX_INSTANCES)
    .filter((entry) => {
      bytes += JSON.stringify(entry).length;
      return bytes <= MAX_INSTANCE_BYTES;
    });
  return { instances: kept.length > 0 ? kept : undefined, truncated: kept.length < all.length };
}

/** What a failed apply wrote, or a restore brought back, may lack instances that run, until a refresh has looked. */
function membersKnown(snapshot: OutputFacts): boolean {
  const { last } = snapshot.record;
  return outputsTrusted(snapshot) || (last?.operation !== undefined && isCheck(last.operation) && !last.error);
}

function observedReplicas(snapshot: Snapshot, reading?: Reading): number | undefined {
  return reading?.provisioned && membersKnown(snapshot) ? reading.status?.replicas : undefined;
}

function read(values: Record<string, unknown>, snapshot: OutputFacts): RoleReading {
  const { spec } = snapshot.object;
  const { data, problem } = checkOutputs(outputs, values);
  if (problem) return { validity: problem };
  if (!data.provider_id_list) {
    const message = wasProvisioned(snapshot)
      ? "The output provider_id_list has vanished, so the last one stands."
      : "The module gives no output provider_id_list. Add it.";
    return { validity: finding("OutputsValid", "OutputsMissing", message) };
  }
  const kept = membersKnown(snapshot) ? [] : (spec.providerIDList ?? []);
  const providerIDList = [...new Set([...data.provider_id_list, ...kept])].sort();
  if (providerIDList.length > MAX_IDS || providerIDList.join().length > MAX_ID_BYTES) {
    return { validity: invalidOutput("provider_id_list", `it may hold ${MAX_IDS} IDs and ${MAX_ID_BYTES} bytes`) };
  }

  const { instances, truncated } = instancesOf(data.instances);
  const providerID = data.provider_id || spec.providerID;
  const current = providerID === spec.providerID && same(providerIDList, spec.providerIDList ?? []);
  return {
    validity: truncated
      ? finding("OutputsValid", "InstancesTruncated", "status.instances lists only the first instances.")
      : OUTPUTS_VALID,
    status: { replicas: data.replicas ?? providerIDList.length, instances },
    ...(!current && {
      writeBack: {
        spec: { providerID, providerIDList },
        notice:
          providerID === spec.providerID ? undefined : notice("ProviderIDSet", `The provider ID is ${providerID}.`),
      },
    }),
  };
}

function inputs(sources: InputSources): Record<string, unknown> {
  const { owner, member, memory } = sources;
  const autoscaling = autoscalingOf(owner);
  const wanted = owner.spec?.replicas ?? 1;
  return {
    ...memberInputs(sources),
    machinepool_name: owner.metadata.name,
    failure_domains: owner.spec?.failureDomains ?? [],
    node_labels: owner.spec?.template?.metadata?.labels ?? {},
    cluster_failure_domains: member?.failureDomains ?? [],
    autoscaling,
    replicas: autoscaling.enabled
      ? Math.min(autoscaling.max, Math.max(autoscaling.min, memory.replicas ?? wanted))
      : wanted,
  };
}

function membersFinding({ object, family: { owner } }: Snapshot): Finding {
  const [members, wanted] = [object.spec.providerIDList?.length ?? 0, owner?.spec?.replicas ?? 1];
  return members < wanted
    ? finding(
        "MembersComplete",
        "MembersMissing",
        `The module lists ${members} instances, and the MachinePool asks for ${wanted}.`,
      )
    : finding("MembersComplete", "MembersComplete", "The module lists as many instances as the MachinePool asks for.");
}

export const poolRole: Role = {
  kind: "TerraformMachinePool",
  owner: machinePools,
  member: true,
  mutable: true,
  driven: true,
  optional: true,
  alwaysChecked: true,
  readyNeeds: ["ApplyJobSucceeded"],
  outputs: ["health", ...Object.keys(outputs.shape)],
  inputs,
  read,
  unhashed: ({ autoscaling }) => ((autoscaling as Autoscaling).enabled ? ["replicas"] : []),
  remember: (snapshot, reading) => ({
    memory: { replicas: observedReplicas(snapshot, reading) ?? snapshot.record.memory.replicas },
  }),
  conditions: (snapshot) => [autoscalingFinding(snapshot.family.owner), membersFinding(snapshot)],
  // Cluster API 1.14 reads only this field of a pool.
  status: (_snapshot, provisioned) => ({ ready: provisioned }),
  ownerPatch: (snapshot, owner, reading) => replicasPatch(owner, observedReplicas(snapshot, reading)),

  deletionWait({ role, object, family: { owner } }) {
    if (!owner || owner.metadata.deletionTimestamp || !pointsBack(owner, role, object)) return undefined;
    const message = `Waiting for the MachinePool ${owner.metadata.name} to be deleted. Delete it, if you mean to end its instances.`;
    return { reason: "WaitingForOwnerDeletion", message };
  },

  refresh({ object: { spec } }, reading) {
    const seconds = spec.membershipRefreshIntervalSeconds ?? 60;
    const settling = reading?.status && reading.status.replicas !== (spec.providerIDList?.length ?? 0);
    return { reason: "MembershipDue", seconds: settling ? Math.min(seconds, SETTLING_SECONDS) : seconds };
  },
};
