import type { TerraformObject } from "../../api/kinds.ts";
import type { TerraformCluster } from "../../api/schemas/cluster.ts";
import type { TerraformMachine } from "../../api/schemas/machine.ts";
import type { TerraformMachinePool } from "../../api/schemas/pool.ts";
import { type Cluster, clusters, type Member, machinePools, machines } from "../../kinds/capi.ts";
import type { Resource } from "../../kube/resource.ts";

export type CapiObject = Cluster & Member;

export interface CapiKind {
  resource: Resource<CapiObject>;
  infrastructure: string;
  /** What is copied from provisioned infrastructure. */
  copiedToOwner(infrastructure: TerraformObject, owner: CapiObject): { spec: object; status: object };
}

export const CAPI_KINDS: CapiKind[] = [
  {
    resource: clusters,
    infrastructure: "TerraformCluster",
    copiedToOwner: ({ spec, status }: TerraformCluster, owner) => ({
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
    copiedToOwner: ({ spec, status }: TerraformMachine) => ({
      spec: { providerID: spec.providerID },
      status: { addresses: status?.addresses ?? null, failureDomain: status?.failureDomain ?? null },
    }),
  },
  {
    resource: machinePools,
    infrastructure: "TerraformMachinePool",
    copiedToOwner: ({ spec, status }: TerraformMachinePool) => ({
      spec: { providerIDList: spec.providerIDList?.length ? spec.providerIDList : null },
      status: { replicas: status?.replicas },
    }),
  },
];
