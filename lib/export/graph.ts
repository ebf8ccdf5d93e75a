import { groupKind } from "../addons/model/objects.ts";
import { ADDON, addonSets, imageMaps } from "../api/addons.ts";
import { LABEL } from "../api/keys.ts";
import { identities } from "../api/kinds.ts";
import { fingerprint } from "../encoding/json.ts";
import { CAPI_GROUP, clusters } from "../kinds/capi.ts";
import { findAdapter } from "../kinds/index.ts";
import { namespaces, secrets } from "../kube/builtin.ts";
import type { ObjectKey, ObjectMeta, Resource } from "../kube/resource.ts";
import { labelValue } from "../workspace/resources/names.ts";
import type { ExportItem } from "./items.ts";
import { TEMPLATE_RESOURCES, toExportItem } from "./items.ts";
import type { CarriedKind, CarriedKinds } from "./kinds.ts";
import { MOVE_HIERARCHY_LABEL, sameKind } from "./kinds.ts";
import type { SpecLinks, Tenant } from "./references.ts";
import { CLUSTER_CLASS, clusterOfSecret, namespaceNamed } from "./references.ts";

/** What a survey keeps of an object. */
export interface SurveyedObject extends SpecLinks {
  id: string;
  kind: CarriedKind;
  metadata: Pick<ObjectMeta, "name" | "namespace" | "uid" | "generation">;
  /** Changes with what an export has of it, apart from its owners. */
  version: string;
  /** Their UIDs. */
  owners: string[];
  /** The cluster that its label or its name gives it to, as a label's value. */
  labelledFor?: string;
  /** Of an add-on: the label's value that names its set. */
  set?: string;
  optedIn: boolean;
  /** `clusterctl move` takes it whatever owns it, and with `hierarchy` also what it owns. */
  forced?: "alone" | "hierarchy";
}

export const objectId = (kind: string, { namespace = "", name }: ObjectKey): string => `${kind}/${namespace}/${name}`;
export const itemId = (item: ExportItem): string => objectId(groupKind(item), item.metadata);

const isCluster = ({ kind }: SurveyedObject): boolean => sameKind(kind.resource, clusters);
const HIERARCHIES = [CLUSTER_CLASS, `addons.${CAPI_GROUP}/ClusterResourceSet`];

function forcing({ resource, labels: ofKind }: CarriedKind, metadata: ObjectMeta): SurveyedObject["forced"] {
  const labels = { ...ofKind, ...metadata.labels };
  if (MOVE_HIERARCHY_LABEL in labels || HIERARCHIES.includes(groupKind(resource))) return "hierarchy";
  // An inventory goes with its add-on, and an identity with what uses it.
  if (ADDON.label in labels || sameKind(resource, identities)) return undefined;
  const unowned = [...TEMPLATE_RESOURCES, addonSets, imageMaps].some((own) => sameKind(own, resource));
  return unowned || LABEL.move in labels ? "alone" : undefined;
}

/** A write of the status changes the resourceVersion too, so that is used only for a kind with no generation. */
function versionOf(resource: Resource<unknown>, metadata: ObjectMeta): string {
  const { labels, annotations, managedFields } = toExportItem(resource, { metadata }).metadata;
  const applied = managedFields?.filter(({ operation }) => operation === "Apply");
  const content = metadata.generation ?? (sameKind(resource, namespaces) ? 0 : metadata.resourceVersion);
  return fingerprint([metadata.uid, content, labels, annotations, applied]);
}

export function surveyedObject(kind: CarriedKind, metadata: ObjectMeta, links?: SpecLinks): SurveyedObject {
  const { resource } = kind;
  const { name, namespace, uid, generation, labels = {}, ownerReferences = [] } = metadata;
  const named = sameKind(resource, clusters) ? name : sameKind(resource, secrets) && clusterOfSecret(name);
  return {
    id: objectId(groupKind(resource), metadata),
    kind,
    metadata: { name, namespace, uid, generation },
    version: versionOf(resource, metadata),
    owners: ownerReferences.map((owner) => owner.uid),
    labelledFor: labels[LABEL.clusterName] ?? (named ? labelValue(named) : undefined),
    set: labels[ADDON.set],
    optedIn: labels[LABEL.variables] === "true" || labels[ADDON.source] === "true",
    forced: forcing(kind, metadata),
    references: links?.references ?? [],
    clusterName: links?.clusterName,
    bootstrapSecret: links?.bootstrapSecret,
    allowedNamespaces: links?.allowedNamespaces,
  };
}

const labelKey = (namespace: string | undefined, name: string | undefined): string | undefined =>
  name && `${namespace}/${labelValue(name)}`;

/** The namespace and name of the object's cluster, as one key. */
function homeOf(object: SurveyedObject): string | undefined {
  const { metadata, clusterName, labelledFor } = object;
  const name = isCluster(object) ? metadata.name : (labelledFor ?? clusterName);
  return labelKey(metadata.namespace, name);
}

/** What a walk has reached, and what it wanted that is not in the graph. */
interface Reach {
  objects: Set<SurveyedObject>;
  wanted: [CarriedKind, ObjectKey][];
}

/** Which objects go with which cluster. It does no I/O. */
export class ObjectGraph {
  readonly objects = new Map<string, SurveyedObject>();
  private readonly byUid = new Map<string | undefined, SurveyedObject>();
  private readonly children = new Map<string | undefined, SurveyedObject[]>();
  private readonly byCluster = new Map<string, SurveyedObject[]>();
  private readonly sets = new Map<string | undefined, SurveyedObject>();
  private readonly unclaimed: SurveyedObject[];

  constructor(
    private readonly kinds: CarriedKinds,
    listed: SurveyedObject[],
  ) {
    for (const object of listed) this.add(object);
    const homes = new Set(listed.filter(isCluster).map(homeOf));
    for (const object of listed) {
      const home = homeOf(object);
      // A Secret such as root-ca only looks as if it were named after a cluster.
      if (home && (homes.has(home) || !sameKind(object.kind.resource, secrets)))
        this.byCluster.getOrInsert(home, []).push(object);
    }
    const claimed = this.reach([...this.byCluster.values()].flat()).objects;
    this.unclaimed = listed.filter((object) => object.forced && !claimed.has(object));
  }

  add(object: SurveyedObject): void {
    const { uid, namespace, name } = object.metadata;
    this.objects.set(object.id, object);
    this.byUid.set(uid, object);
    for (const owner of object.owners) this.children.getOrInsert(owner, []).push(object);
    if (sameKind(object.kind.resource, addonSets)) this.sets.set(labelKey(namespace, name), object);
  }

  ownersOf({ owners }: SurveyedObject): SurveyedObject[] {
    return owners.flatMap((uid) => this.byUid.get(uid) ?? []);
  }

  /** A move takes a whole namespace. So what is marked for one, and is no cluster's own, goes with each cluster. */
  ofCluster({ namespace = "", name }: ObjectKey, more: SurveyedObject[] = [], labels?: Tenant["labels"]): Reach {
    const home = labelKey(namespace, name) ?? "";
    const tenant = { name: namespace, labels };
    return this.reach([...(this.byCluster.get(home) ?? []), ...this.unclaimed, ...more], { home, tenant });
  }

  ofAll(more: SurveyedObject[] = []): Reach {
    const ours = this.objects.values().filter(({ kind }) => findAdapter(kind.resource.kind));
    return this.reach([...[...this.byCluster.values()].flat(), ...ours, ...this.unclaimed, ...more]);
  }

  private reach(roots: SurveyedObject[], only?: { home: string; tenant: Tenant }): Reach {
    const reached: Reach = { objects: new Set(roots), wanted: [] };
    const foreign = (other: SurveyedObject): boolean => {
      const home = homeOf(other);
      return only !== undefined && home !== undefined && home !== only.home && this.byCluster.has(home);
    };
    for (const object of reached.objects) {
      const { uid, namespace } = object.metadata;
      const above = this.ownersOf(object).filter(({ forced }) => forced === "hierarchy");
      const set = this.sets.get(labelKey(namespace, object.set));
      for (const other of [...(this.children.get(uid) ?? []), ...above, ...(set ? [set] : [])])
        if (!foreign(other)) reached.objects.add(other);
      for (const reference of object.references) {
        const kind = this.kinds.get(reference.kind);
        if (!kind) continue;
        const where = kind.namespaced ? namespaceNamed(reference, object, namespace, only?.tenant) : undefined;
        if (kind.namespaced && !where) continue;
        const key = { name: reference.name, namespace: where };
        const found = this.objects.get(objectId(reference.kind, key));
        if (!found) reached.wanted.push([kind, key]);
        else if (!isCluster(found) && (found.optedIn || !reference.needsOptIn)) reached.objects.add(found);
      }
    }
    return reached;
  }
}
