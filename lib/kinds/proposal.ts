import { ANNOTATION } from "../api/keys.ts";
import type { TerraformObject } from "../api/kinds.ts";
import type { Proposal } from "../api/schemas/preview.ts";
import type { KindAdapter } from "./adapter.ts";
import type { Cluster, Member } from "./capi.ts";
import { clusters, machinePools, machineSpecOf } from "./capi.ts";
import type { Owners } from "./owners.ts";

/** All that a module gets from a Cluster and that people edit. */
export function clusterProposal({ spec }: Cluster): NonNullable<Proposal["cluster"]> {
  const { topology, clusterNetwork, controlPlaneEndpoint } = spec ?? {};
  return { version: topology?.version, clusterNetwork, controlPlaneEndpoint };
}

/** The same of a MachinePool. The name of the bootstrap data is left out, since it could name any Secret. */
export function machinePoolProposal({ metadata, spec }: Member): NonNullable<Proposal["machinePool"]> {
  return {
    replicas: spec?.replicas,
    failureDomains: spec?.failureDomains,
    version: spec?.template?.spec?.version,
    nodeLabels: spec?.template?.metadata?.labels,
    minSize: metadata.annotations?.[ANNOTATION.autoscalerMin],
    maxSize: metadata.annotations?.[ANNOTATION.autoscalerMax],
  };
}

function proposedCluster(
  cluster: Cluster,
  { version, clusterNetwork, controlPlaneEndpoint }: NonNullable<Proposal["cluster"]>,
): Cluster {
  return { ...cluster, spec: { ...cluster.spec, topology: { version }, clusterNetwork, controlPlaneEndpoint } };
}

function proposedMachinePool(
  { metadata, spec, status }: Member,
  proposed: NonNullable<Proposal["machinePool"]>,
): Member {
  const { replicas, failureDomains, version, nodeLabels, minSize = "", maxSize = "" } = proposed;
  const sizes = { [ANNOTATION.autoscalerMin]: minSize, [ANNOTATION.autoscalerMax]: maxSize };
  const template = { metadata: { labels: nodeLabels }, spec: { ...spec?.template?.spec, version } };
  return {
    metadata: { ...metadata, annotations: { ...metadata.annotations, ...sizes } },
    spec: { ...spec, replicas, failureDomains, template },
    status,
  };
}

export function proposedObject(object: TerraformObject, { spec, labels }: Proposal): TerraformObject {
  return {
    ...object,
    metadata: { ...object.metadata, labels: labels ?? object.metadata.labels },
    spec: spec ?? object.spec,
  };
}

/** The owners as they would be. A pool's new version waits for the control plane, and is planned as it is after that. */
export function proposedOwners(adapter: KindAdapter, owners: Owners, proposal: Proposal): Owners {
  const { owner, controlPlane } = owners;
  const cluster =
    owners.cluster && proposal.cluster ? proposedCluster(owners.cluster, proposal.cluster) : owners.cluster;
  if (adapter.owner === clusters) return { ...owners, cluster, owner: owner && cluster };
  if (adapter.owner !== machinePools || !owner || !proposal.machinePool) return { ...owners, cluster };
  const { version } = proposal.machinePool;
  const upgraded = controlPlane?.status?.version && version !== machineSpecOf(owner).version;
  return {
    ...owners,
    cluster,
    owner: proposedMachinePool(owner, proposal.machinePool),
    controlPlane: upgraded ? { ...controlPlane, status: { ...controlPlane.status, version } } : controlPlane,
  };
}
