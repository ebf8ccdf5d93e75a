import type { Operation } from "../api/contract.ts";
import { ANNOTATION, LABEL } from "../api/keys.ts";
import type { TerraformObject } from "../api/kinds.ts";
import type { TerraformCluster } from "../api/schemas/cluster.ts";
import { clusterKind } from "../api/schemas/cluster.ts";
import type { JobPolicy } from "../api/schemas/jobs.ts";
import { hasAnnotation } from "../kube/resource.ts";
import type { MemberDefaults } from "../workspace/inputs/effective-spec.ts";
import { effectiveSpec } from "../workspace/inputs/effective-spec.ts";
import { extraOutputsOf } from "../workspace/outputs/chosen.ts";
import type { WorkspaceRecord } from "../workspace/record/format.ts";
import { labelValue, runLeaseName, workspaceRef } from "../workspace/resources/names.ts";
import type { Snapshot } from "../workspace/snapshot.ts";
import type { Gate, Workspace } from "../workspace/workspace.ts";
import type { KindAdapter, ObjectReader } from "./adapter.ts";
import { clusters } from "./capi.ts";
import { hasNodes } from "./member.ts";
import type { Owners } from "./owners.ts";
import { ownerProblem } from "./owners.ts";
import { controlPlaneWait } from "./versions.ts";

/** Admission refuses the deletion of a protected cluster, but not one that came before the annotation, or of the CRD. */
function protectedBy({ member }: KindAdapter, object: TerraformObject, owners: Owners): string | undefined {
  const parts = Object.entries({
    cluster: owners.cluster,
    terraformcluster: member ? owners.infraCluster : object,
    terraformcontrolplane: owners.controlPlane,
  });
  const [kind, marked] = parts.find(([, part]) => part?.metadata.annotations?.[ANNOTATION.protect] === "true") ?? [];
  const deleting = parts.some(([, part]) => part?.metadata.deletionTimestamp);
  return marked && deleting ? `${kind}/${marked.metadata.name}` : undefined;
}

function gateFor({ member }: KindAdapter, { infraCluster }: Owners): Gate {
  // Nobody would release the Lease of a cluster that is externally managed.
  const managed = infraCluster && !hasAnnotation(infraCluster, ANNOTATION.managedBy);
  return {
    shared: member,
    exclusiveLease: managed ? runLeaseName(workspaceRef(clusterKind, infraCluster.metadata)) : undefined,
  };
}

export function inheritedDefaults(
  { cluster, infraCluster }: Owners,
  record: WorkspaceRecord,
): MemberDefaults | undefined {
  if (!infraCluster) return record.family.defaults;
  const { defaults, identityRef, deletionPolicy } = infraCluster.spec;
  // A standing Retain would leave the old instances of every rollout running, so it is inherited only in a deletion.
  const deleting = !cluster || cluster.metadata.deletionTimestamp !== undefined;
  return {
    ...defaults,
    identityRef: defaults?.identityRef ?? identityRef,
    deletionPolicy: defaults?.deletionPolicy ?? (deleting ? deletionPolicy : undefined),
  };
}

/** The workspace of an object, without its inputs, which are rendered only when they are needed. */
export function resolveWorkspace(
  adapter: KindAdapter,
  object: TerraformObject,
  owners: Owners,
  record: WorkspaceRecord,
  jobDefaults?: JobPolicy,
): Workspace {
  const { owner, cluster, clusterName, infraCluster } = owners;
  const defaults = inheritedDefaults(owners, record);
  const problem = ownerProblem(adapter, object, owners);
  const patchable = owner && !problem && !owner.metadata.deletionTimestamp && !object.metadata.deletionTimestamp;
  // The cluster's own action is not inherited: it would let every pool under it apply without having been told to.
  const driftAction = object.spec.drift?.action ?? (adapter.inheritsDriftAction ? defaults?.drift?.action : undefined);
  const capped: TerraformCluster | undefined = adapter.member ? infraCluster : object;
  return {
    ref: { ...workspaceRef(adapter, object.metadata), cluster: clusterName },
    object,
    clusterUid: cluster?.metadata.uid,
    effective: effectiveSpec(object.spec, defaults, jobDefaults),
    labels: problem ? {} : { [LABEL.clusterName]: labelValue(clusterName ?? "") },
    recordedOwners: {
      cluster: clusterName,
      infraCluster: infraCluster?.metadata.name ?? record.family.infraCluster,
      defaults,
    },
    gate: gateFor(adapter, owners),
    mutable: adapter.mutable,
    remediatesDrift: driftAction === "Remediate",
    maxActiveJobs: capped?.spec.maxActiveJobs,
    alwaysChecked: adapter.alwaysChecked,
    refreshAfterApply: adapter.member,
    readyNeeds: adapter.readyNeeds,
    paused:
      Boolean(cluster?.spec?.paused) ||
      [ANNOTATION.paused, ANNOTATION.deleteForMove].some((key) => hasAnnotation(object, key)),
    ownerProblem: problem,
    heldInput: hasNodes(adapter) && record.memory.version !== undefined ? controlPlaneWait(owners) : undefined,
    volatileOutputs: adapter.volatileOutputs,
    exportedOutputs: adapter.exportedOutputs,
    outputSecret: clusterName && !problem ? adapter.outputSecret?.(clusterName) : undefined,
    extraOutputs: extraOutputsOf(object.spec, adapter.outputs),
    deletionWait: adapter.deletionWait(object, owners),
    protectedBy: protectedBy(adapter, object, owners),
    firstApplyHeldBy:
      cluster && hasAnnotation(cluster, ANNOTATION.holdFirstApply) ? `cluster/${cluster.metadata.name}` : undefined,
    parseOutputs: (values, facts) => adapter.parseOutputs(values, facts, owners),
    describe(snapshot, outputs) {
      const { ownerChange, ...status } = adapter.describe(snapshot, outputs, owners);
      if (!ownerChange || !patchable) return status;
      return { ...status, ownerPatch: { ...ownerChange, resource: adapter.owner, metadata: owner.metadata } };
    },
  };
}

/** Whether a `live` read shows that the Cluster has been paused, or edited before an apply, or that a destroy has turned into Retain. */
export async function ownersForbid(
  live: Pick<ObjectReader, "get">,
  { object, record }: Pick<Snapshot, "object" | "record">,
  owners: Owners,
  op: Operation,
): Promise<boolean> {
  const cluster = await live.get(clusters, owners.cluster?.metadata.name);
  if (cluster?.spec?.paused) return true;
  if (op === "apply") return cluster?.metadata.generation !== owners.cluster?.metadata.generation;
  if (op !== "destroy" || !owners.infraCluster) return false;
  const infraCluster = await live.get(clusterKind.resource, owners.infraCluster.metadata.name);
  return effectiveSpec(object.spec, inheritedDefaults({ cluster, infraCluster }, record)).deletionPolicy === "Retain";
}
