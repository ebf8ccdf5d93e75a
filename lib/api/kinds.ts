import type { z } from "zod";
import { type Meta, type Resource, resource } from "../kube/builtin.ts";
import type { RoleName } from "./contract.ts";
import type { clusterSpec, clusterStatus } from "./schemas/cluster.ts";
import type { commonSpec } from "./schemas/common.ts";
import type { identitySpec, identityStatus } from "./schemas/identity.ts";
import type { machineSpec, machineStatus, machineTemplateStatus } from "./schemas/machine.ts";
import type { poolSpec, poolStatus } from "./schemas/pool.ts";

export const GROUP = "infrastructure.cluster.x-k8s.io";
export const API_VERSION = `${GROUP}/v1alpha1`;

export type WorkloadKind = "TerraformCluster" | "TerraformMachine" | "TerraformMachinePool";

export type WorkloadSpec = z.infer<typeof commonSpec> &
  Partial<z.infer<typeof clusterSpec> & z.infer<typeof machineSpec> & z.infer<typeof poolSpec>>;
export type WorkloadStatus = z.infer<typeof clusterStatus> & z.infer<typeof machineStatus> & z.infer<typeof poolStatus>;

/** An object that runs a module: a cluster, a machine or a pool. Each has only its own kind's fields. */
export interface Workload {
  metadata: Meta & { namespace: string };
  spec: WorkloadSpec;
  status?: WorkloadStatus;
}

export interface Identity {
  metadata: Meta;
  spec?: z.infer<typeof identitySpec>;
  status?: z.infer<typeof identityStatus>;
}

export interface MachineTemplate {
  metadata: Meta;
  spec: { template: { spec: z.infer<typeof machineSpec> } };
  status?: z.infer<typeof machineTemplateStatus>;
}

interface KindFacts {
  /** Stands for the kind in derived names. */
  code: string;
  role: RoleName;
  resource: Resource<Workload>;
}

export const WORKLOADS: Record<WorkloadKind, KindFacts> = {
  TerraformCluster: { code: "c", role: "cluster", resource: resource(API_VERSION, "TerraformCluster") },
  TerraformMachine: { code: "m", role: "machine", resource: resource(API_VERSION, "TerraformMachine") },
  TerraformMachinePool: { code: "mp", role: "machinepool", resource: resource(API_VERSION, "TerraformMachinePool") },
};

export const identities = resource<Identity>(API_VERSION, "TerraformClusterIdentity");
export const machineTemplates = resource<MachineTemplate>(API_VERSION, "TerraformMachineTemplate");
