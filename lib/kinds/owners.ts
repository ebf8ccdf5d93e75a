import { ANNOTATION, LABEL } from "../api/keys.ts";
import { GROUP, type Workload } from "../api/kinds.ts";
import { type Finding, finding } from "../catalog/conditions.ts";
import type { Meta } from "../kube/builtin.ts";
import { labelValue } from "../workspace/resources/names.ts";
import type { Role } from "./adapter.ts";
import { CAPI_GROUP, type Cluster, type InfrastructureRef, type Member, machineSpecOf } from "./capi.ts";

/** The objects around one of ours, as far as they exist. */
export interface Family {
  clusterName?: string;
  cluster?: Cluster;
  /** What the owner reference names: the Cluster, a Machine or a MachinePool. */
  owner?: Cluster & Member;
  /** The TerraformCluster of a machine or pool. */
  infraCluster?: Workload;
}

export function ownerReference(meta: Meta, kind: string): { name: string; uid: string } | undefined {
  return meta.ownerReferences?.find((owner) => owner.kind === kind && owner.apiVersion.startsWith(`${CAPI_GROUP}/`));
}

/** The name that a reference gives, if it is to the given kind of ours. */
export function referredName(ref: InfrastructureRef | undefined, kind: string): string | undefined {
  return ref?.apiGroup === GROUP && ref.kind === kind ? ref.name : undefined;
}

export function pointsBack(owner: Member, role: Role, object: Workload): boolean {
  return referredName(machineSpecOf(owner).infrastructureRef, role.kind) === object.metadata.name;
}

export function hasAnnotation({ metadata }: { metadata: Meta }, key: string): boolean {
  return metadata.annotations?.[key] !== undefined;
}

export function isPaused(object: Workload, { cluster }: Family): boolean {
  return (
    Boolean(cluster?.spec?.paused) ||
    [ANNOTATION.paused, ANNOTATION.deleteForMove].some((key) => hasAnnotation(object, key))
  );
}

/** Why the owner does not count, if it does not. */
export function ownerProblem(
  role: Role,
  object: Workload,
  { owner, cluster, clusterName }: Family,
): Finding | undefined {
  const kind = role.owner.kind;
  const reference = ownerReference(object.metadata, kind);
  if (!reference) {
    const message = `Waiting for a ${kind} whose infrastructureRef names this object to take ownership of it.`;
    return finding("DependenciesReady", "WaitingForOwner", message);
  }
  const missing = (what: string): Finding =>
    finding("DependenciesReady", "OwnerNotFound", `The ${what} does not exist. Create it, or delete this object.`);
  const mismatch = (fault: string): Finding =>
    finding("DependenciesReady", "OwnerMismatch", `The ${kind} ${reference.name} ${fault}.`);
  if (!owner) return missing(`${kind} ${reference.name}`);
  if (owner.metadata.uid !== reference.uid)
    return mismatch("has another UID than the owner reference; remove that reference");
  if (!pointsBack(owner, role, object)) return mismatch("does not name this object; mend its infrastructureRef");
  const label = object.metadata.labels?.[LABEL.clusterName];
  if (label !== undefined && label !== labelValue(clusterName ?? "")) {
    return mismatch(`belongs to the cluster ${clusterName}; mend this object's label ${LABEL.clusterName}`);
  }
  return cluster ? undefined : missing(`Cluster ${clusterName}`);
}

/** Why a machine or pool cannot be built in its cluster yet, if it cannot. */
export function clusterProblem(cluster: Cluster, infraCluster: Workload | undefined): Finding | undefined {
  const { name } = cluster.metadata;
  const ref = cluster.spec?.infrastructureRef;
  if (ref && !referredName(ref, "TerraformCluster")) {
    const message = `The infrastructure of the Cluster ${name} is not a TerraformCluster. Use that provider's machines.`;
    return finding("DependenciesReady", "ClusterNotTerraform", message);
  }
  if (infraCluster && cluster.status?.initialization?.infrastructureProvisioned) return undefined;
  const message = `Waiting for the infrastructure of the Cluster ${name} to be provisioned.`;
  return finding("DependenciesReady", "WaitingForClusterInfrastructure", message);
}
