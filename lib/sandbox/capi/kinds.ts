import type { Workload, WorkloadKind } from "../../api/kinds.ts";
import { type Cluster, clusters, type Member, machinePools, machines } from "../../kinds/capi.ts";
import type { Resource } from "../../kube/builtin.ts";

export type CapiObject = Cluster & Member;

export interface CapiKind {
  resource: Resource<CapiObject>;
  infrastructure: WorkloadKind;
  /** What is copied from provisioned infrastructure. */
  upward(infrastructure: Workload, owner: CapiObject): { spec: object; status: object };
}

export const CAPI_KINDS: CapiKind[] = [
  {
    resource: clusters,
    infrastructure: "TerraformCluster",
    upward: ({ spec, status }, owner) => ({
      spec:
        owner.spec?.controlPlaneEndpoint?.host || !spec.controlPlaneEndpoint?.host
          ? {}
          : { controlPlaneEndpoint: spec.controlPlaneEndpoint },
      status: { failureDomains: status?.failureDomains ?? null },
    }),
  },
  {
    resource: machines,
    infrastructure: "TerraformMachine",
    upward: ({ spec, status }) => ({
      spec: { providerID: spec.providerID },
      status: { addresses: status?.addresses ?? null, failureDomain: status?.failureDomain ?? null },
    }),
  },
  {
    resource: machinePools,
    infrastructure: "TerraformMachinePool",
    upward: ({ spec, status }) => ({
      spec: { providerIDList: spec.providerIDList?.length ? spec.providerIDList : null },
      status: { replicas: status?.replicas },
    }),
  },
];
