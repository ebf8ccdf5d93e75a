import type { ObjectMeta, Resource } from "../kube/resource.ts";
import { resource } from "../kube/resource.ts";

export const CAPI_GROUP = "cluster.x-k8s.io";
export const CAPI_API = `${CAPI_GROUP}/v1beta2`;

export interface ContractRef {
  apiGroup?: string;
  kind?: string;
  name?: string;
}

interface CapiStatus {
  conditions?: { type: string; status: string; reason?: string }[];
  initialization?: { infrastructureProvisioned?: boolean; controlPlaneInitialized?: boolean };
  controlPlane?: { versions?: { version: string }[] };
}

export interface Cluster {
  metadata: ObjectMeta;
  spec?: {
    paused?: boolean;
    infrastructureRef?: ContractRef;
    controlPlaneRef?: ContractRef;
    controlPlaneEndpoint?: { host?: string; port?: number };
    topology?: { version?: string };
    clusterNetwork?: {
      pods?: { cidrBlocks?: string[] };
      services?: { cidrBlocks?: string[] };
      serviceDomain?: string;
      apiServerPort?: number;
    };
  };
  status?: CapiStatus;
}

export interface MachineSpec {
  infrastructureRef?: ContractRef;
  bootstrap?: { dataSecretName?: string; configRef?: ContractRef };
  version?: string;
  failureDomain?: string;
}

/** A Machine or a MachinePool: what belongs to a Cluster and owns one of our objects. */
export interface Member {
  metadata: ObjectMeta;
  spec?: MachineSpec & {
    clusterName?: string;
    replicas?: number;
    failureDomains?: string[];
    template?: { metadata?: { labels?: Record<string, string> }; spec?: MachineSpec };
  };
  status?: CapiStatus;
}

export type CapiOwner = Cluster & Member;

export type OwnerResource = Resource<CapiOwner> & { shortName: string };

export const clusters: OwnerResource = { ...resource(CAPI_API, "Cluster"), shortName: "cl" };
export const machines: OwnerResource = { ...resource(CAPI_API, "Machine"), shortName: "ma" };
export const machinePools: OwnerResource = { ...resource(CAPI_API, "MachinePool"), shortName: "mp" };

export function machineSpecOf(member: Member): MachineSpec {
  return member.spec?.template?.spec ?? member.spec ?? {};
}
