import { ANNOTATION } from "../api/keys.ts";
import type { TerraformCluster } from "../api/schemas/cluster.ts";
import { clusterKind } from "../api/schemas/cluster.ts";
import { noBootstraps } from "../api/schemas/no-bootstrap.ts";
import type { Condition, ReasonOf } from "../catalog/conditions.ts";
import { newCondition } from "../catalog/conditions.ts";
import { hasAnnotation } from "../kube/resource.ts";
import type { ContractInputs } from "../workspace/inputs/render.ts";
import type { WorkspaceRecord } from "../workspace/record/format.ts";
import { workspaceRef } from "../workspace/resources/names.ts";
import type { MissingInput } from "../workspace/workspace.ts";
import type { ClusterExports, InputSources, KindAdapter, MemberSources, ObjectReader } from "./adapter.ts";
import type { Cluster, Member } from "./capi.ts";
import { machineSpecOf } from "./capi.ts";
import { hasNodes } from "./member.ts";
import type { OwnedObject } from "./owners.ts";
import { clusterProblem, ownerProblem } from "./owners.ts";
import { controlPlaneWait } from "./versions.ts";

export async function readExports(
  reader: Pick<ObjectReader, "exported">,
  infraCluster: TerraformCluster,
): Promise<ClusterExports | undefined> {
  if (hasAnnotation(infraCluster, ANNOTATION.managedBy))
    return { exports: {}, failureDomains: (infraCluster.status?.failureDomains ?? []).map(({ name }) => name).sort() };
  return (await reader.exported(workspaceRef(clusterKind, infraCluster.metadata))) as ClusterExports | undefined;
}

type NodeSources = Pick<MemberSources, "bootstrap" | "heldVersion">;

async function readBootstrap(
  reader: ObjectReader,
  owner: Member,
  cluster: Cluster,
): Promise<NodeSources | MissingInput> {
  const waiting = (reason: ReasonOf<"DependenciesReady">, message: string): MissingInput => ({
    problem: newCondition("DependenciesReady", reason, message),
  });
  const { dataSecretName: name, configRef } = machineSpecOf(owner).bootstrap ?? {};
  // That is how a managed node group says that it needs none. No bootstrap provider then waits for the control plane.
  if (name === "" && (!configRef || configRef.kind === noBootstraps.kind))
    return cluster.spec?.controlPlaneRef && !cluster.status?.initialization?.controlPlaneInitialized
      ? waiting(
          "WaitingForControlPlane",
          `Waiting for the control plane of the Cluster ${cluster.metadata.name} to be initialized.`,
        )
      : { bootstrap: { data: "", format: "" } };
  if (!name)
    return waiting("WaitingForBootstrapData", "Waiting for the bootstrap provider to set bootstrap.dataSecretName.");
  const { value, format = "" } = (await reader.bootstrapSecret(name))?.data ?? {};
  if (value === undefined)
    return {
      ...waiting("WaitingForBootstrapData", `Waiting for the Secret ${name} with the key value.`),
      recheck: true,
    };
  return { bootstrap: { data: value, format: Buffer.from(format, "base64").toString().trim() || "cloud-config" } };
}

/** What a kind needs whose instances join the cluster. One that has been given inputs keeps its version, so that it can still scale. */
async function readNodeSources(
  reader: ObjectReader,
  { adapter, owners }: OwnedObject,
  { version }: WorkspaceRecord["memory"],
): Promise<NodeSources | MissingInput> {
  if (!hasNodes(adapter) || !owners.owner || !owners.cluster) return {};
  const problem = controlPlaneWait(owners);
  if (problem && version === undefined) return { problem };
  return { ...(await readBootstrap(reader, owners.owner, owners.cluster)), heldVersion: problem && version };
}

async function readMemberSources(
  reader: ObjectReader,
  owned: OwnedObject,
  infraCluster: TerraformCluster,
  memory: WorkspaceRecord["memory"],
): Promise<MemberSources | MissingInput> {
  const exports = await readExports(reader, infraCluster);
  if (exports) return { ...exports, ...(await readNodeSources(reader, owned, memory)) };
  const message = `Waiting for the exports of the TerraformCluster ${infraCluster.metadata.name}.`;
  return { problem: newCondition("DependenciesReady", "WaitingForClusterExports", message) };
}

export function contractInputs(adapter: KindAdapter, sources: InputSources): ContractInputs {
  return {
    object: sources.object,
    cluster: sources.cluster.metadata.name,
    values: adapter.inputValues(sources),
    plainExports: sources.member?.plainExports,
  };
}

/** What the module contract gives to the object's module, or what is still missing for that. */
export async function readContractInputs(
  reader: ObjectReader,
  owned: OwnedObject,
  { memory }: WorkspaceRecord,
): Promise<ContractInputs | MissingInput> {
  const { adapter, object, owners } = owned;
  const { owner, cluster, infraCluster } = owners;
  const problem =
    ownerProblem(adapter, object, owners) ??
    (adapter.member && cluster ? clusterProblem(cluster, infraCluster) : undefined);
  if (problem || !owner || !cluster) return { problem: problem as Condition };
  const member = infraCluster && (await readMemberSources(reader, owned, infraCluster, memory));
  return member && "problem" in member ? member : contractInputs(adapter, { object, cluster, owner, member, memory });
}

/** The values that Cluster API drives. They need neither the exports nor the variables, so they wait for neither. */
export async function readDrivenValues(
  reader: ObjectReader,
  owned: OwnedObject,
  { memory }: WorkspaceRecord,
): Promise<Record<string, unknown> | undefined> {
  const { adapter, object } = owned;
  const { owner, cluster } = owned.owners;
  const sources = await readNodeSources(reader, owned, memory);
  if (!owner || !cluster || "problem" in sources) return undefined;
  return adapter.inputValues({
    object,
    cluster,
    owner,
    memory,
    member: { exports: {}, failureDomains: [], ...sources },
  });
}
