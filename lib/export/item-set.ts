import { groupKind, groupOf } from "../addons/model/objects.ts";
import { addonSets } from "../api/addons.ts";
import { LABEL } from "../api/keys.ts";
import type { TerraformPolicy } from "../api/kinds.ts";
import { identities, terraformPolicies } from "../api/kinds.ts";
import { clusters } from "../kinds/capi.ts";
import { adapterOf } from "../kinds/index.ts";
import { namespaces, secrets } from "../kube/builtin.ts";
import { valueAt } from "../kube/managed-fields.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import { resource } from "../kube/resource.ts";
import { coversNamespace } from "../workspace/policy/select.ts";
import { labelValue } from "../workspace/resources/names.ts";
import { itemId, objectId } from "./graph.ts";
import type { ExportItem } from "./items.ts";
import { identitiesOf } from "./items.ts";
import { sameKind } from "./kinds.ts";
import { CLUSTER_CLASS, clusterOfSecret, linksOf, namespaceNamed } from "./references.ts";

export function itemName({ kind, metadata: { name, namespace } }: ExportItem): string {
  return `${kind.toLowerCase()}/${name}${namespace ? ` in ${namespace}` : ""}`;
}

type Owner = NonNullable<ObjectMeta["ownerReferences"]>[number];

/** The ids that an owner can have: in the object's namespace, or in none. */
export function ownerIds({ metadata: { namespace } }: ExportItem, owner: Owner): string[] {
  return [namespace, undefined].map((where) => objectId(groupKind(owner), { namespace: where, name: owner.name }));
}

/** Items by id, with the owners that are among them. */
export class ItemSet {
  readonly byId: Map<string, ExportItem>;
  private readonly children = new Map<ExportItem, ExportItem[]>();

  constructor(items: ExportItem[]) {
    this.byId = new Map(items.map((item) => [itemId(item), item]));
    for (const item of this.byId.values())
      for (const owner of this.ownersOf(item)) this.children.getOrInsert(owner, []).push(item);
  }

  ownersOf(item: ExportItem): ExportItem[] {
    const ids = item.metadata.ownerReferences?.flatMap((owner) => ownerIds(item, owner)) ?? [];
    return ids.flatMap((id) => this.byId.get(id) ?? []);
  }

  /** An object of ours, its Machine or MachinePool, and what that owns. */
  memberGroup(item: ExportItem): Set<ExportItem> {
    const { owner } = adapterOf(item.kind);
    const group = new Set([item, ...this.ownersOf(item).filter((one) => owner !== clusters && sameKind(one, owner))]);
    for (const member of group)
      for (const child of this.children.get(member) ?? [])
        if (this.ownersOf(child).every((one) => group.has(one) || sameKind(one, clusters))) group.add(child);
    return group;
  }

  /** A namespace's items, with the policies over it and what they name elsewhere and may use. */
  ofNamespace(name: string): ExportItem[] {
    const all = [...this.byId.values()];
    const homeOf = (namespace = ""): ExportItem | undefined =>
      this.byId.get(objectId(groupKind(namespaces), { name: namespace }));
    const home = homeOf(name);
    const own = all.filter((item) => item === home || item.metadata.namespace === name);
    if (own.length === 0) return [];
    const covering = all.filter(
      (item) => sameKind(item, terraformPolicies) && coversNamespace(item as TerraformPolicy, name, home?.metadata),
    );
    const tenant = { name, labels: home && (home.metadata.labels ?? {}) };
    const needed = new Set([...own, ...covering]);
    for (const item of needed) {
      const links = linksOf(resource(item.apiVersion, item.kind), item);
      const ids = [
        ...identitiesOf(item).map((name) => objectId(groupKind(identities), { name })),
        ...links.references.flatMap((reference) =>
          [namespaceNamed(reference, links, item.metadata.namespace, tenant), undefined].map((namespace) =>
            objectId(reference.kind, { name: reference.name, namespace }),
          ),
        ),
      ];
      for (const other of [homeOf(item.metadata.namespace), ...ids.map((id) => this.byId.get(id))])
        if (other && !sameKind(other, clusters)) needed.add(other);
    }
    return [...needed];
  }

  /** Each after its owners. Kubernetes allows a cycle of owners, which is cut where it is met again. */
  inCreationOrder(): ExportItem[] {
    const [seen, ordered] = [new Set<ExportItem>(), [] as ExportItem[]];
    const visit = (item: ExportItem): void => {
      if (seen.has(item)) return;
      seen.add(item);
      for (const owner of this.ownersOf(item)) visit(owner);
      ordered.push(item);
    };
    for (const item of [...this.byId.values()].sort((a, b) => rankOf(a) - rankOf(b))) visit(item);
    return ordered;
  }
}

/** A class comes before its Cluster, and a Cluster before all that it pauses. A set must find its add-ons there. */
function rankOf(item: ExportItem): number {
  const ranks = [
    sameKind(item, namespaces),
    !item.metadata.namespace,
    !item.metadata.ownerReferences && !groupOf(item.apiVersion),
    groupKind(item) === CLUSTER_CLASS,
    item.kind.endsWith("Template") && !item.metadata.ownerReferences?.some((owner) => sameKind(owner, clusters)),
    sameKind(item, clusters),
    !sameKind(item, addonSets),
    true,
  ];
  return ranks.indexOf(true);
}

/** The cluster that an item is part of, as a label's value. */
export function clusterLabelOf(item: ExportItem): string | undefined {
  const { name, labels, ownerReferences } = item.metadata;
  if (sameKind(item, clusters)) return labelValue(name);
  const named =
    valueAt(item.spec, ["clusterName"]) ??
    ownerReferences?.find((owner) => sameKind(owner, clusters))?.name ??
    (sameKind(item, secrets) && clusterOfSecret(name));
  return labels?.[LABEL.clusterName] ?? (typeof named === "string" ? labelValue(named) : undefined);
}
