import { z } from "zod";
import { isCheck } from "../api/contract.ts";
import type { TerraformMachinePool } from "../api/schemas/pool.ts";
import { poolKind } from "../api/schemas/pool.ts";
import { type Condition, newCondition } from "../catalog/conditions.ts";
import { newEvent } from "../catalog/events.ts";
import { jsonEqual } from "../encoding/json.ts";
import { compareText } from "../encoding/text.ts";
import { wasProvisioned } from "../workspace/decide/state.ts";
import { outputsTrusted } from "../workspace/outputs/read.ts";
import { invalidOutput, OUTPUTS_VALID, validateOutputs } from "../workspace/outputs/validate.ts";
import type { OutputFacts, Snapshot } from "../workspace/snapshot.ts";
import type { KindOutputs, ParsedOutputs } from "../workspace/workspace.ts";
import type { AdapterStatus, InputSources, KindAdapter } from "./adapter.ts";
import type { Member } from "./capi.ts";
import { machinePools, machineSpecOf } from "./capi.ts";
import { memberInputs } from "./member.ts";
import { addressList, providerId } from "./output-schemas.ts";
import type { Owners } from "./owners.ts";
import { refersTo } from "./owners.ts";
import { type Autoscaling, autoscalingCondition, autoscalingOf, replicasPatch } from "./pool-autoscaling.ts";
import { poolSteps } from "./pool-steps.ts";
import starterModule from "./starters/machinepool.tf" with { type: "text" };
import { controlPlaneWait } from "./versions.ts";

export const MAX_IDS = 10_000;
export const MAX_INSTANCES = 1000;
/** Together these keep the object within what etcd stores. */
export const MAX_ID_BYTES = 1_000_000;
export const MAX_INSTANCE_BYTES = 400_000;
const SCALING_REFRESH_SECONDS = 30;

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
  instances: NonNullable<TerraformMachinePool["status"]>["instances"];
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

/** What a failed apply wrote, or a restore brought back, may lack instances that run, until the next refresh. */
function membersKnown(snapshot: OutputFacts): boolean {
  const { last } = snapshot.record;
  return outputsTrusted(snapshot) || (last?.operation !== undefined && isCheck(last.operation) && !last.error);
}

function parseOutputs(values: Record<string, unknown>, snapshot: OutputFacts): KindOutputs {
  const { spec }: TerraformMachinePool = snapshot.object;
  const { data, problem } = validateOutputs(outputs, values);
  if (problem) return { validity: problem };
  if (!data.provider_id_list) {
    const message = wasProvisioned(snapshot)
      ? "The output provider_id_list has vanished, so the last list is kept."
      : "The module has no output provider_id_list. Add it.";
    return { validity: newCondition("OutputsValid", "OutputsMissing", message) };
  }
  const kept = membersKnown(snapshot) ? [] : (spec.providerIDList ?? []);
  const providerIDList = [...new Set([...data.provider_id_list, ...kept])].sort();
  if (providerIDList.length > MAX_IDS || providerIDList.join().length > MAX_ID_BYTES) {
    return { validity: invalidOutput("provider_id_list", `it may hold ${MAX_IDS} IDs and ${MAX_ID_BYTES} bytes`) };
  }

  const { instances, truncated } = instancesOf(data.instances);
  const providerID = data.provider_id || spec.providerID;
  const current = providerID === spec.providerID && jsonEqual(providerIDList, spec.providerIDList ?? []);
  return {
    validity: truncated
      ? newCondition("OutputsValid", "InstancesTruncated", "status.instances lists only the first instances.")
      : OUTPUTS_VALID,
    status: { replicas: data.replicas ?? providerIDList.length, instances },
    ...(!current && {
      writeBack: {
        spec: { providerID, providerIDList },
        event:
          providerID === spec.providerID ? undefined : newEvent("ProviderIDSet", `The provider ID is ${providerID}.`),
      },
    }),
  };
}

function inputValues(sources: InputSources): Record<string, unknown> {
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

function membersCondition(object: TerraformMachinePool, owner: Member | undefined): Condition {
  const [members, wanted] = [object.spec.providerIDList?.length ?? 0, owner?.spec?.replicas ?? 1];
  return members < wanted
    ? newCondition(
        "MembersComplete",
        "MembersMissing",
        `The module lists ${members} instances, and the MachinePool asks for ${wanted}.`,
      )
    : newCondition(
        "MembersComplete",
        "MembersComplete",
        "The module lists as many instances as the MachinePool asks for.",
      );
}

function describe(snapshot: Snapshot, parsed: ParsedOutputs | undefined, owners: Owners): AdapterStatus {
  const { owner, controlPlane } = owners;
  const { memory } = snapshot.record;
  const version =
    controlPlane && owner && !controlPlaneWait(owners) ? (machineSpecOf(owner).version ?? "") : memory.version;
  const object: TerraformMachinePool = snapshot.object;
  const { providerIDList = [] } = object.spec;
  const seconds =
    object.spec.membershipRefreshIntervalSeconds ??
    snapshot.recordedOwners.defaults?.membershipRefreshIntervalSeconds ??
    60;
  const replicas = parsed?.status?.replicas as number | undefined;
  const observed = parsed?.provisioned && membersKnown(snapshot) ? replicas : undefined;
  const scaling = replicas !== undefined && replicas !== providerIDList.length;
  return {
    memory: { replicas: observed ?? memory.replicas, version },
    conditions: [autoscalingCondition(owner), membersCondition(object, owner)],
    // Cluster API 1.14 reads only this field of a pool.
    status: { ready: parsed?.provisioned ?? wasProvisioned(snapshot) },
    refresh: { reason: "MembershipDue", seconds: scaling ? Math.min(seconds, SCALING_REFRESH_SECONDS) : seconds },
    ownerChange: owner && replicasPatch(owner, observed),
  };
}

export const poolAdapter: KindAdapter = {
  ...poolKind,
  owner: machinePools,
  member: true,
  mutable: true,
  optional: true,
  alwaysChecked: true,
  inheritsDriftAction: true,
  readyNeeds: ["ApplyJobSucceeded"],
  starterModule,
  outputs: ["health", ...Object.keys(outputs.shape)],
  inputValues,
  unhashed: ({ autoscaling }) => ((autoscaling as Autoscaling).enabled ? ["replicas"] : []),
  drivenSteps: (applied, current, unfinished) => poolSteps(poolAdapter, applied, current, unfinished),
  parseOutputs,
  describe,
  deletionWait(object, { owner }) {
    if (!owner || owner.metadata.deletionTimestamp || !refersTo(owner, poolKind, object)) return undefined;
    const message = `Waiting for the MachinePool ${owner.metadata.name} to be deleted. Delete it, if you mean to end its instances.`;
    return { reason: "WaitingForOwnerDeletion", message };
  },
};
