import { groupKind, groupOf } from "../../addons/model/objects.ts";
import { LABEL } from "../../api/keys.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { itemId } from "../../export/graph.ts";
import type { ItemSet } from "../../export/item-set.ts";
import type { ExportItem } from "../../export/items.ts";
import type { CarriedKinds } from "../../export/kinds.ts";
import { sameKind } from "../../export/kinds.ts";
import { mapLimited } from "../../io/map-limited.ts";
import type { Cluster } from "../../kinds/capi.ts";
import { CAPI_GROUP, clusters } from "../../kinds/capi.ts";
import { secrets } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { ignoring } from "../../kube/errors.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import { CTL_CONCURRENCY } from "../concurrency.ts";
import type { Ctl } from "../context.ts";
import { listSome } from "../views/list.ts";

const MADE_BY_CONTROLLERS = ["Machine", "MachineSet"].map((kind) => `${CAPI_GROUP}/${kind}`);
const AUTHORITY = /-(ca|etcd|sa|proxy)$/;
const REFERENCES = ["infrastructureRef", "controlPlaneRef"] as const;

/** Whether a controller chose its name, so that a rebuild has another in its place. */
export function isGenerated(item: ExportItem): boolean {
  if (MADE_BY_CONTROLLERS.includes(groupKind(item))) return true;
  return LABEL.topologyOwned in (item.metadata.labels ?? {}) && !sameKind(item, clusters) && !!groupOf(item.apiVersion);
}

/** Whether a Secret is another certificate authority of a cluster than the one that its machines trust. */
export function isOtherAuthority(item: ExportItem, found: ExportItem): boolean {
  const labelled = item.metadata.labels?.[LABEL.clusterName];
  const own = sameKind(item, secrets) && AUTHORITY.test(item.metadata.name) && labelled !== undefined;
  return own && !jsonEqual(item.data, found.data);
}

/** The references that a Cluster from Git lacks until its topology is reconciled. Without them, new objects would be made. */
export function lackingReferences(item: ExportItem, found: Cluster): Cluster["spec"] {
  const { spec = {} } = item as Cluster;
  return Object.fromEntries(REFERENCES.flatMap((key) => (spec[key] && !found.spec?.[key] ? [[key, spec[key]]] : [])));
}

/** The objects of a cluster here that controllers have made, and that are not among `known`. */
export async function generatedHere(
  kube: Kube,
  kinds: CarriedKinds,
  { namespace, name }: ObjectKey,
  known: ItemSet,
): Promise<string[]> {
  const labelSelector = `${LABEL.clusterName}=${labelValue(name)}`;
  const candidates = [...kinds.values()].filter(
    ({ resource, namespaced }) => namespaced && groupOf(resource.apiVersion) && !resource.kind.endsWith("Template"),
  );
  const found = await mapLimited(candidates, CTL_CONCURRENCY, async ({ resource }) => {
    const listed = await kube.list(resource, { namespace, labelSelector, metadataOnly: true }).catch(ignoring(403));
    return (listed?.items ?? []).map(({ metadata }) => ({
      apiVersion: resource.apiVersion,
      kind: resource.kind,
      metadata,
    }));
  });
  return found
    .flat()
    .filter((item) => isGenerated(item) && !known.byId.has(itemId(item)))
    .map(({ kind, metadata }) => `${kind.toLowerCase()}/${metadata.name}`);
}

export function rebuiltError(ctl: Ctl, { namespace, name }: ObjectKey, others: string[]): Error {
  const remove = ctl.suggest(namespace).kubectl("delete", `cluster/${name}`);
  return new Error(
    `cluster/${name} in ${namespace} has other objects here than in the copy (${listSome(others)}), and mixing them would replace or double its machines. ` +
      `If a rebuild from Git made them and they have built nothing, suspend that sync, run this again after: ${remove}`,
  );
}
