import { LABEL } from "../../api/keys.ts";
import type { Proposal } from "../../api/schemas/preview.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { clusters, machinePools } from "../../kinds/capi.ts";
import { ADAPTERS } from "../../kinds/index.ts";
import { ownerReference } from "../../kinds/owners.ts";
import { clusterProposal, machinePoolProposal } from "../../kinds/proposal.ts";
import { configMaps } from "../../kube/builtin.ts";
import type { Resource } from "../../kube/resource.ts";
import type { Ctl } from "../context.ts";
import type { TargetObject } from "../refs.ts";
import { listServed, targetOf } from "../refs.ts";
import type { FileChange } from "./changes.ts";

/** An object that a change may reach. */
export interface DiffTarget {
  target: TargetObject;
  proposed: Proposal;
  notes: string[];
}

const BY_TOPOLOGY =
  "Cluster API passes on the Cluster's new version. Patches of the ClusterClass that depend on it are not in this plan.";

export const proposesChange = ({ proposed }: DiffTarget): boolean => !jsonEqual(proposed, {});

/** All that the files change of what one object's inputs are made from. */
export async function proposalFor(ctl: Ctl, target: TargetObject, changes: FileChange[]): Promise<DiffTarget> {
  const { adapter, object, ref } = target;
  const find = <T>(resource: Resource<T>, name: string | undefined): FileChange<T> | undefined =>
    changes.find((one) => one.resource === resource && one.namespace === ref.namespace && one.name === name) as
      | FileChange<T>
      | undefined;
  const changed = <T, P>(change: FileChange<T> | undefined, pick: (of: T) => P): P | undefined =>
    change?.live && !jsonEqual(pick(change.live), pick(change.merged)) ? pick(change.merged) : undefined;
  const own = find(adapter.resource, ref.name);
  const ownerName = ownerReference(object.metadata, adapter.owner.kind)?.name;
  const cluster = find(clusters, adapter.owner === clusters ? ownerName : ref.cluster);
  const pool = adapter.owner === machinePools ? find(machinePools, ownerName) : undefined;
  const proposed: Proposal = {
    // The list is no input, and can take a megabyte.
    spec: changed(own, ({ spec }) => ({ ...spec, providerIDList: undefined })),
    cluster: adapter.owner === clusters ? changed(cluster, clusterProposal) : undefined,
    machinePool: changed(pool, machinePoolProposal),
  };
  const spec = proposed.spec ?? object.spec;
  const version = changed(cluster, (one) => one.spec?.topology?.version);
  const upgraded =
    version !== undefined && adapter.member && object.metadata.labels?.[LABEL.topologyOwned] !== undefined;
  if (upgraded && adapter.owner === clusters) proposed.spec = Object.assign({}, spec, { version });
  else if (upgraded && ownerName) {
    const owner = pool?.merged ?? (await ctl.kube.get(machinePools, { namespace: ref.namespace, name: ownerName }));
    proposed.machinePool = owner && { ...machinePoolProposal(owner), version };
  }
  const sources = Array.isArray(spec.variablesFrom) ? spec.variablesFrom : [];
  const maps = [...new Set(sources.map((source) => source?.configMapRef?.name))].flatMap((name) => {
    const { metadata, data, binaryData } = find(configMaps, name)?.merged ?? {};
    return metadata ? [{ name: metadata.name, labels: metadata.labels, data, binaryData }] : [];
  });
  if (maps.length > 0) proposed.configMaps = maps;
  const result = { target, proposed, notes: upgraded ? [BY_TOPOLOGY] : [] };
  // Labels change no input, and matter only to the policies that judge a plan.
  if (proposesChange(result)) proposed.labels = changed(own, ({ metadata }) => metadata.labels ?? {});
  return result;
}

/** Every cluster, control plane and pool in the namespaces that the files change, by cluster. */
export async function targetsByCluster(ctl: Ctl, changes: FileChange[]): Promise<DiffTarget[][]> {
  const targets: DiffTarget[] = [];
  for (const [namespace, local] of Map.groupBy(changes, (change) => change.namespace)) {
    for (const adapter of ADAPTERS.filter(({ mutable }) => mutable)) {
      for (const object of await listServed(ctl.kube, adapter.resource, { namespace }))
        targets.push(await proposalFor(ctl, targetOf(adapter, object), local));
    }
  }
  const groups = Map.groupBy(targets, ({ target: { ref, name } }) => `${ref.namespace}/${ref.cluster ?? name}`);
  return [...groups.values()].filter((group) => group.some(proposesChange));
}
