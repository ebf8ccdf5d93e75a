import { groupKind, groupOf } from "../addons/model/objects.ts";
import { ADDON, ADDON_GROUP } from "../api/addons.ts";
import { LABEL } from "../api/keys.ts";
import type { TerraformObject, TerraformPolicy } from "../api/kinds.ts";
import { identities, terraformPolicies } from "../api/kinds.ts";
import { fingerprint } from "../encoding/json.ts";
import { mapLimited } from "../io/map-limited.ts";
import { findAdapter } from "../kinds/index.ts";
import { namespaces, secrets, serviceAccounts } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import type { KubeObject, ObjectKey, ObjectMeta, Resource, Selection } from "../kube/resource.ts";
import { identityOnly } from "../kube/resource.ts";
import { coversNamespace } from "../workspace/policy/select.ts";
import { isExportable } from "./format.ts";
import type { SurveyedObject } from "./graph.ts";
import { ObjectGraph, objectId, surveyedObject } from "./graph.ts";
import type { ExportItem } from "./items.ts";
import { isWorkspaceSecret, toExportItem, withPlainPin } from "./items.ts";
import type { CarriedKind, CarriedKinds, OnUnreadable } from "./kinds.ts";
import { MOVE_HIERARCHY_LABEL, sameKind } from "./kinds.ts";
import { linksOf } from "./references.ts";

const CONCURRENCY = 8;
/** Above so many objects to read of one kind, a list is cheaper, unless most of that is not wanted. */
const MAX_SINGLE_READS = 3;
const INVENTORY = /^captf-addon-[0-9a-f]{16}$/;
const NAME = /^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/;

/** CAPTF's own Secrets are in a state's copy, or are made again: those of Jobs, previews, credentials and outputs. */
const SELECTORS = new Map([
  [secrets.kind, `!${LABEL.managed},!tfstate`],
  [serviceAccounts.kind, `${LABEL.runner}=true,!${LABEL.managed}`],
]);

function isLeftOut({ resource }: CarriedKind, metadata: ObjectMeta): boolean {
  if (groupOf(resource.apiVersion) === ADDON_GROUP) return metadata.deletionTimestamp !== undefined;
  if (!sameKind(resource, secrets)) return false;
  const { labels = {} } = metadata;
  return LABEL.managed in labels || (ADDON.label in labels && !INVENTORY.test(metadata.name));
}

interface SurveyOptions {
  kinds: CarriedKinds;
  /** Without one, all. */
  namespace?: string;
  unreadable: OnUnreadable;
}

/** Only a custom resource has a spec that may name others. */
function selectionOf({ resource }: CarriedKind): Selection {
  return groupOf(resource.apiVersion) ? {} : { labelSelector: SELECTORS.get(resource.kind), metadataOnly: true };
}

async function surveyKind(kube: Kube, kind: CarriedKind, options: SurveyOptions): Promise<SurveyedObject[]> {
  const found: SurveyedObject[] = [];
  const namespace = kind.namespaced ? options.namespace : undefined;
  await kube.list(kind.resource, { ...selectionOf(kind), namespace }, (object) => {
    const { metadata } = object;
    if (!isLeftOut(kind, metadata)) found.push(surveyedObject(kind, metadata, linksOf(kind.resource, object)));
    return identityOnly(object);
  });
  return found;
}

/** Of the kinds without a namespace, only those that a move takes unasked are listed. The rest are read by name. */
function isListed({ resource, namespaced, labels = {} }: CarriedKind): boolean {
  const byName = [identities, terraformPolicies].some((own) => sameKind(own, resource));
  return namespaced || (!byName && (LABEL.move in labels || MOVE_HIERARCHY_LABEL in labels));
}

/** The objects of a namespace at one time, by their metadata, and what they name elsewhere. */
export class Survey {
  private readonly asked = new Map<string, Promise<SurveyedObject | undefined>>();
  private readonly namespaceMeta = new Map<string, ObjectMeta>();

  private constructor(
    private readonly kube: Kube,
    private readonly options: SurveyOptions,
    readonly graph: ObjectGraph,
    private readonly policies: TerraformPolicy[],
    private readonly counts: Map<CarriedKind | undefined, number | undefined>,
  ) {}

  static async take(kube: Kube, options: SurveyOptions): Promise<Survey> {
    const { kinds, unreadable } = options;
    const listed = await mapLimited([...kinds.values()].filter(isListed), CONCURRENCY, (kind) =>
      surveyKind(kube, kind, options).catch(ignoring(404)).catch(unreadable(kind.resource)),
    );
    const policies = kinds.has(groupKind(terraformPolicies))
      ? await kube.list(terraformPolicies, {}).catch(unreadable(terraformPolicies))
      : undefined;
    const objects = listed.flatMap((found) => found ?? []);
    const counts = new Map(listed.map((found) => [found?.[0]?.kind, found?.length]));
    return new Survey(kube, options, new ObjectGraph(kinds, objects), policies?.items ?? [], counts);
  }

  /** What goes with a cluster, or with all. `also` are further identities and Namespaces, for what no spec names. */
  async members(cluster?: ObjectKey, also: [Resource<unknown>, string][] = []): Promise<SurveyedObject[]> {
    const more = await this.findAll(also);
    if (cluster?.namespace) await this.findAll([[namespaces, cluster.namespace]]);
    const home = this.namespaceMeta.get(cluster?.namespace ?? "");
    const labels = home && (home.labels ?? {});
    for (;;) {
      const { objects, wanted } = cluster ? this.graph.ofCluster(cluster, more, labels) : this.graph.ofAll(more);
      const size = this.graph.objects.size;
      for (const [kind, key] of wanted) await this.find(kind, key);
      if (this.graph.objects.size > size) continue;
      const names = new Set(
        objects.values().flatMap(({ metadata }) => (metadata.namespace ? [metadata.namespace] : [])),
      );
      const homes = await this.findAll([...names].map((name) => [namespaces, name]));
      const used = cluster?.namespace ? [cluster.namespace] : [...this.namespaceMeta.keys()];
      return [...new Set([...objects, ...homes, ...this.policiesOver(used)])];
    }
  }

  /** Reads `wanted` in full, and drops references to owners outside `members`. An object deleted since is left out. */
  async read(members: SurveyedObject[], wanted = members): Promise<{ items: ExportItem[]; refused: ExportItem[] }> {
    const uids = new Set(members.map(({ metadata }) => metadata.uid));
    const listed = await this.listMany(wanted);
    const items = await mapLimited(wanted, CONCURRENCY, async ({ id, kind: { resource }, metadata: key }) => {
      const found = listed.get(id) ?? (await this.kube.get(resource, key).catch(this.options.unreadable(resource)));
      if (!found) return [];
      const ownerReferences = found.metadata.ownerReferences?.filter(({ uid }) => uids.has(uid));
      const object = { ...found, metadata: { ...found.metadata, ownerReferences } };
      return [toExportItem(resource, findAdapter(resource.kind) ? withPlainPin(object as TerraformObject) : object)];
    });
    // Only its labels make a Secret a state's, and here it would be without the rest of that state.
    const fits = (item: ExportItem): boolean => isExportable(item) && !isWorkspaceSecret(item);
    const { fit = [], refused = [] } = Object.groupBy(items.flat(), (item) => (fits(item) ? "fit" : "refused"));
    return { items: fit, refused };
  }

  /** Those of the objects that it pays to list, by ID. A list of Secrets or ConfigMaps may have large ones of others. */
  private async listMany(wanted: SurveyedObject[]): Promise<Map<string, KubeObject>> {
    const listed = new Map<string, KubeObject>();
    const { namespace, unreadable } = this.options;
    for (const [kind, some] of Map.groupBy(wanted, ({ kind }) => kind)) {
      const { resource } = kind;
      if (!kind.namespaced || !groupOf(resource.apiVersion) || some.length <= MAX_SINGLE_READS) continue;
      if (2 * some.length < (this.counts.get(kind) ?? 0)) continue;
      const found = await this.kube.list(resource, { namespace }).catch(ignoring(404)).catch(unreadable(resource));
      for (const item of found?.items ?? []) listed.set(objectId(groupKind(resource), item.metadata), item);
    }
    return listed;
  }

  /** So that what is imported is guarded as it was. */
  private policiesOver(names: string[]): SurveyedObject[] {
    const kind = this.options.kinds.get(groupKind(terraformPolicies)) as CarriedKind;
    return this.policies
      .filter((policy) => names.some((name) => coversNamespace(policy, name, this.namespaceMeta.get(name))))
      .map(({ metadata }) => surveyedObject(kind, metadata));
  }

  private async findAll(named: [Resource<unknown>, string][]): Promise<SurveyedObject[]> {
    const found = await mapLimited(named, CONCURRENCY, async ([resource, name]) => {
      const kind = this.options.kinds.get(groupKind(resource));
      return kind && this.find(kind, { name });
    });
    return found.filter((object) => object !== undefined);
  }

  /** Reads an object that the lists could not have had, once. */
  private find(kind: CarriedKind, key: ObjectKey): Promise<SurveyedObject | undefined> {
    const { resource, namespaced } = kind;
    return this.asked.getOrInsertComputed(objectId(groupKind(resource), key), async () => {
      const listed = namespaced ? (this.options.namespace ?? key.namespace) === key.namespace : isListed(kind);
      const valid = NAME.test(key.name) && (!namespaced || NAME.test(key.namespace ?? ""));
      if (listed || !valid) return undefined;
      const found = await this.kube.get(resource, key, selectionOf(kind)).catch(this.options.unreadable(resource));
      if (!found || isLeftOut(kind, found.metadata)) return undefined;
      if (sameKind(resource, namespaces)) this.namespaceMeta.set(key.name, found.metadata);
      const object = surveyedObject(kind, found.metadata, linksOf(resource, found));
      this.graph.add(object);
      return object;
    });
  }
}

/** Changes exactly when an export of these objects would. */
export function stampOf(members: SurveyedObject[]): string {
  const uids = new Set(members.map(({ metadata }) => metadata.uid));
  const parts = members.map(({ version, owners }) => [version, ...owners.filter((uid) => uids.has(uid))].join());
  return fingerprint(parts.sort());
}
