import { LABEL } from "../api/keys.ts";
import { GROUP, type TerraformObject } from "../api/kinds.ts";
import type { TerraformCluster } from "../api/schemas/cluster.ts";
import { clusterKind } from "../api/schemas/cluster.ts";
import { type Condition, newCondition } from "../catalog/conditions.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import type { WorkspaceRecord } from "../workspace/record/format.ts";
import { labelValue } from "../workspace/resources/names.ts";
import type { AdaptedObject, KindAdapter, ObjectReader } from "./adapter.ts";
import type { CapiOwner } from "./capi.ts";
import { CAPI_GROUP, type Cluster, type ContractRef, clusters, type Member, machineSpecOf } from "./capi.ts";

/** The objects around one of ours, as far as they exist. */
export interface Owners {
  clusterName?: string;
  cluster?: Cluster;
  /** What the owner reference names: the Cluster, a Machine or a MachinePool. */
  owner?: CapiOwner;
  /** The TerraformCluster of a machine or pool. */
  infraCluster?: TerraformCluster;
  /** A cluster's machines and pools, counted only while it is being deleted. */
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

export function refersTo(owner: Member, kind: string, object: TerraformObject): boolean {
  return referredName(machineSpecOf(owner).infrastructureRef, kind) === object.metadata.name;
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
  if (adapter.member) {
    const name = cluster ? referredName(cluster.spec?.infrastructureRef, clusterKind.kind) : recorded.infraCluster;
    return { clusterName, owner, cluster, infraCluster: await reader.get(clusterKind.resource, name) };
  }
  // The machines of a Cluster that names another TerraformCluster are not this one's.
  const counted = object.metadata.deletionTimestamp && (!cluster || refersTo(cluster, adapter.kind, object));
  return { clusterName, owner, cluster, dependents: counted ? reader.countMembers(clusterName) : 0 };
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
    const message = `Waiting for a ${kind} whose infrastructureRef names this object to take ownership of it.`;
    return newCondition("DependenciesReady", "WaitingForOwner", message);
  }
  const missing = (what: string): Condition =>
    newCondition("DependenciesReady", "OwnerNotFound", `The ${what} does not exist. Create it, or delete this object.`);
  const mismatch = (fault: string): Condition =>
    newCondition("DependenciesReady", "OwnerMismatch", `The ${kind} ${reference.name} ${fault}.`);
  if (!owner) return missing(`${kind} ${reference.name}`);
  if (owner.metadata.uid !== reference.uid)
    return mismatch("has another UID than the owner reference; remove that reference");
  if (!refersTo(owner, adapter.kind, object)) return mismatch("does not name this object; fix its infrastructureRef");
  const label = object.metadata.labels?.[LABEL.clusterName];
  if (label !== undefined && label !== labelValue(clusterName ?? "")) {
    return mismatch(`belongs to the cluster ${clusterName}; fix this object's label ${LABEL.clusterName}`);
  }
  return cluster ? undefined : missing(`Cluster ${clusterName}`);
}

/** Why a machine or pool cannot be built in its cluster yet, if it cannot. */
export function clusterProblem(cluster: Cluster, infraCluster: TerraformObject | undefined): Condition | undefined {
  const { name } = cluster.metadata;
  const ref = cluster.spec?.infrastructureRef;
  if (ref && !referredName(ref, clusterKind.kind)) {
    const message = `The infrastructure of the Cluster ${name} is not a TerraformCluster. Use that provider's machines.`;
    return newCondition("DependenciesReady", "ClusterNotTerraform", message);
  }
  if (infraCluster && cluster.status?.initialization?.infrastructureProvisioned) return undefined;
  const message = `Waiting for the infrastructure of the Cluster ${name} to be provisioned.`;
  return newCondition("DependenciesReady", "WaitingForClusterInfrastructure", message);
}
