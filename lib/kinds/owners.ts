import { LABEL } from "../api/keys.ts";
import { GROUP, type TerraformObject } from "../api/kinds.ts";
import type { TerraformCluster } from "../api/schemas/cluster.ts";
import { clusterKind } from "../api/schemas/cluster.ts";
import type { TerraformControlPlane } from "../api/schemas/control-plane.ts";
import { controlPlaneKind } from "../api/schemas/control-plane.ts";
import { type Condition, newCondition } from "../catalog/conditions.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import type { WorkspaceRecord } from "../workspace/record/format.ts";
import { labelValue } from "../workspace/resources/names.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { AdaptedObject, KindAdapter, ObjectReader } from "./adapter.ts";
import type { CapiOwner } from "./capi.ts";
import { CAPI_GROUP, type Cluster, type ContractRef, clusters, machineSpecOf } from "./capi.ts";

/** The objects around one of ours, as far as they exist. */
export interface Owners {
  clusterName?: string;
  cluster?: Cluster;
  /** What the owner reference names: the Cluster, a Machine or a MachinePool. */
  owner?: CapiOwner;
  /** The TerraformCluster of a member. */
  infraCluster?: TerraformCluster;
  controlPlane?: TerraformControlPlane;
  /** The cluster's objects that must be gone before this one, counted only while it is being deleted. */
  dependents?: number;
}

export interface OwnedObject extends AdaptedObject {
  owners: Owners;
}

export function ownerReference(meta: ObjectMeta, kind: string): { name: string; uid: string } | undefined {
  return meta.ownerReferences?.find((owner) => owner.kind === kind && owner.apiVersion.startsWith(`${CAPI_GROUP}/`));
}

/** The name that a reference gives, if it is to the given kind of ours. */
export function referredName(ref: ContractRef | undefined, kind: string): string | undefined {
  return ref?.apiGroup === GROUP && ref.kind === kind ? ref.name : undefined;
}

type Referred = Pick<KindAdapter, "kind" | "ownerField">;

export const ownerFieldOf = ({ ownerField }: Referred): string => ownerField ?? "infrastructureRef";

/** The name of the owner's object of this kind, if it has one. */
export function ownedName(owner: CapiOwner, { kind, ownerField }: Referred): string | undefined {
  return referredName(ownerField ? owner.spec?.[ownerField] : machineSpecOf(owner).infrastructureRef, kind);
}

export function refersTo(owner: CapiOwner, referred: Referred, object: TerraformObject): boolean {
  return ownedName(owner, referred) === object.metadata.name;
}

export async function readOwners(
  reader: ObjectReader,
  adapter: KindAdapter,
  object: TerraformObject,
  { family: recorded }: WorkspaceRecord,
): Promise<Owners> {
  const ownerName = ownerReference(object.metadata, adapter.owner.kind)?.name;
  const owner = await reader.get(adapter.owner, ownerName);
  const ownedByCluster = adapter.owner === clusters;
  const clusterName =
    (ownedByCluster ? ownerName : owner?.spec?.clusterName) ??
    recorded.cluster ??
    object.metadata.labels?.[LABEL.clusterName];
  const cluster = ownedByCluster && ownerName ? owner : await reader.get(clusters, clusterName);
  // The machines of a Cluster that names another object are not this one's.
  const counted =
    ownedByCluster && object.metadata.deletionTimestamp && (!cluster || refersTo(cluster, adapter, object));
  const owners = {
    clusterName,
    owner,
    cluster,
    dependents: counted ? await reader.countMembers(clusterName, adapter.kind) : 0,
  };
  if (!adapter.member) return owners;
  const { infrastructureRef, controlPlaneRef } = cluster?.spec ?? {};
  const infraName = cluster ? referredName(infrastructureRef, clusterKind.kind) : recorded.infraCluster;
  return {
    ...owners,
    infraCluster: await reader.get(clusterKind.resource, infraName),
    controlPlane: await reader.get(controlPlaneKind.resource, referredName(controlPlaneRef, controlPlaneKind.kind)),
  };
}

export function dependentsWait({ dependents }: Owners, what = "machines and pools"): Workspace["deletionWait"] {
  const message = `Waiting until the cluster's ${what} are gone; ${dependents} left.`;
  return dependents ? { reason: "DependentsExist", message } : undefined;
}

export function deletionBlockedCondition({ deletionWait }: Workspace): Condition {
  return deletionWait?.reason === "DependentsExist"
    ? newCondition("DeletionBlocked", "DependentsExist", deletionWait.message)
    : newCondition("DeletionBlocked", "NotBlocked", "No deletion waits for machines or pools.");
}

/** Why the owner does not count, if it does not. */
export function ownerProblem(
  adapter: KindAdapter,
  object: TerraformObject,
  { owner, cluster, clusterName }: Owners,
): Condition | undefined {
  const kind = adapter.owner.kind;
  const reference = ownerReference(object.metadata, kind);
  if (!reference) {
    const message = `Waiting for a ${kind} whose ${ownerFieldOf(adapter)} names this object to take ownership of it.`;
    return newCondition("DependenciesReady", "WaitingForOwner", message);
  }
  const missing = (what: string): Condition =>
    newCondition("DependenciesReady", "OwnerNotFound", `The ${what} does not exist. Create it, or delete this object.`);
  const mismatch = (fault: string): Condition =>
    newCondition("DependenciesReady", "OwnerMismatch", `The ${kind} ${reference.name} ${fault}.`);
  if (!owner) return missing(`${kind} ${reference.name}`);
  if (owner.metadata.uid !== reference.uid)
    return mismatch("has another UID than the owner reference; remove that reference");
  if (!refersTo(owner, adapter, object)) return mismatch(`does not name this object; fix its ${ownerFieldOf(adapter)}`);
  const label = object.metadata.labels?.[LABEL.clusterName];
  if (label !== undefined && label !== labelValue(clusterName ?? "")) {
    return mismatch(`belongs to the cluster ${clusterName}; fix this object's label ${LABEL.clusterName}`);
  }
  return cluster ? undefined : missing(`Cluster ${clusterName}`);
}

/** Why a member cannot be built in its cluster yet, if it cannot. */
export function clusterProblem(cluster: Cluster, infraCluster: TerraformObject | undefined): Condition | undefined {
  const { name } = cluster.metadata;
  const ref = cluster.spec?.infrastructureRef;
  if (ref && !referredName(ref, clusterKind.kind)) {
    const message = `The infrastructure of the Cluster ${name} is not a TerraformCluster. Use that provider's kinds.`;
    return newCondition("DependenciesReady", "ClusterNotTerraform", message);
  }
  if (infraCluster && cluster.status?.initialization?.infrastructureProvisioned) return undefined;
  const message = `Waiting for the infrastructure of the Cluster ${name} to be provisioned.`;
  return newCondition("DependenciesReady", "WaitingForClusterInfrastructure", message);
}
