import { ANNOTATION } from "../api/keys.ts";
import type { TerraformCluster } from "../api/schemas/cluster.ts";
import { clusterKind } from "../api/schemas/cluster.ts";
import type { Condition } from "../catalog/conditions.ts";
import { newCondition } from "../catalog/conditions.ts";
import { hasAnnotation } from "../kube/resource.ts";
import type { ContractInputs } from "../workspace/inputs/render.ts";
import type { WorkspaceRecord } from "../workspace/record/format.ts";
import { workspaceRef } from "../workspace/resources/names.ts";
import type { MissingInput } from "../workspace/workspace.ts";
import type { ClusterExports, InputSources, KindAdapter, MemberSources, ObjectReader } from "./adapter.ts";
import type { Member } from "./capi.ts";
import { machineSpecOf } from "./capi.ts";
import type { OwnedObject } from "./owners.ts";
import { clusterProblem, ownerProblem } from "./owners.ts";

async function readExports(reader: ObjectReader, infraCluster: TerraformCluster): Promise<ClusterExports | undefined> {
  if (hasAnnotation(infraCluster, ANNOTATION.managedBy))
    return { exports: {}, failureDomains: (infraCluster.status?.failureDomains ?? []).map(({ name }) => name).sort() };
  return (await reader.exported(workspaceRef(clusterKind, infraCluster.metadata))) as ClusterExports | undefined;
}

async function readBootstrap(reader: ObjectReader, owner: Member): Promise<MemberSources["bootstrap"] | MissingInput> {
  const waiting = (message: string): Condition => newCondition("DependenciesReady", "WaitingForBootstrapData", message);
  const name = machineSpecOf(owner).bootstrap?.dataSecretName;
  if (!name) return { problem: waiting("Waiting for the bootstrap provider to set bootstrap.dataSecretName.") };
  const { value, format = "" } = (await reader.bootstrapSecret(name))?.data ?? {};
  if (value === undefined)
    return { problem: waiting(`Waiting for the Secret ${name} with the key value.`), recheck: true };
  return { data: value, format: Buffer.from(format, "base64").toString().trim() || "cloud-config" };
}

async function readMemberSources(
  reader: ObjectReader,
  owner: Member,
  infraCluster: TerraformCluster,
): Promise<MemberSources | MissingInput> {
  const exports = await readExports(reader, infraCluster);
  if (!exports) {
    const message = `Waiting for the exports of the TerraformCluster ${infraCluster.metadata.name}.`;
    return { problem: newCondition("DependenciesReady", "WaitingForClusterExports", message) };
  }
  const bootstrap = await readBootstrap(reader, owner);
  return "problem" in bootstrap ? bootstrap : { ...exports, bootstrap };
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
  { adapter, object, owners }: OwnedObject,
  { memory }: WorkspaceRecord,
): Promise<ContractInputs | MissingInput> {
  const { owner, cluster, infraCluster } = owners;
  const problem =
    ownerProblem(adapter, object, owners) ??
    (adapter.member && cluster ? clusterProblem(cluster, infraCluster) : undefined);
  if (problem || !owner || !cluster) return { problem: problem as Condition };
  const member = infraCluster && (await readMemberSources(reader, owner, infraCluster));
  return member && "problem" in member ? member : contractInputs(adapter, { object, cluster, owner, member, memory });
}

/** The values that Cluster API drives. They need neither the exports nor the variables, so they wait for neither. */
export async function readDrivenValues(
  reader: ObjectReader,
  { adapter, object, owners: { owner, cluster } }: OwnedObject,
  { memory }: WorkspaceRecord,
): Promise<Record<string, unknown> | undefined> {
  if (!owner || !cluster) return undefined;
  const bootstrap = await readBootstrap(reader, owner);
  if ("problem" in bootstrap) return undefined;
  return adapter.inputValues({
    object,
    cluster,
    owner,
    memory,
    member: { exports: {}, failureDomains: [], bootstrap },
  });
}
