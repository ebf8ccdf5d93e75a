import { type Meta, resource } from "../kube/builtin.ts";

export const CAPI_GROUP = "cluster.x-k8s.io";
export const CAPI_API = `${CAPI_GROUP}/v1beta2`;

export interface InfrastructureRef {
  apiGroup?: string;
  kind?: string;
  name?: string;
}

interface CapiStatus {
  conditions?: { type: string; status: string; reason?: string }[];
  initialization?: { infrastructureProvisioned?: boolean; controlPlaneInitialized?: boolean };
}

export interface Cluster {
  metadata: Meta;
  spec?: {
    paused?: boolean;
    infrastructureRef?: InfrastructureRef;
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
  infrastructureRef?: InfrastructureRef;
  bootstrap?: { dataSecretName?: string };
  version?: string;
  failureDomain?: string;
}

/** A Machine or a MachinePool: what belongs to a Cluster and owns one of our objects. */
export interface Member {
  metadata: Meta;
  spec?: MachineSpec & {
    clusterName?: string;
    replicas?: number;
    failureDomains?: string[];
    template?: { metadata?: { labels?: Record<string, string> }; spec?: MachineSpec };
  };
  status?: CapiStatus;
}

export const clusters = resource<Cluster>(CAPI_API, "Cluster");
export const machines = resource<Member>(CAPI_API, "Machine");
export const machinePools = resource<Member>(CAPI_API, "MachinePool");

export function machineSpecOf(member: Member): MachineSpec {
  return member.spec?.template?.spec ?? member.spec ?? {};
}
