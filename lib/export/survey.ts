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
import type { KubeObject, ObjectKey, ObjectMeta, Resource } from "../kube/resource.ts";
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
/** Above so many specs to read of one kind, a list is cheaper. */
const MAX_SINGLE_READS = 25;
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

export interface SurveyOptions {
  kinds: CarriedKinds;
  /** Without one, all. */
  namespace?: string;
  unreadable: OnUnreadable;
  /** What an earlier survey found. A spec that has not changed since is not read again. */
  known?: Map<string, SurveyedObject>;
}

async function surveyKind(kube: Kube, kind: CarriedKind, options: SurveyOptions): Promise<SurveyedObject[]> {
  const { resource } = kind;
  const namespace = kind.namespaced ? options.namespace : undefined;
  const found = new Map<string, SurveyedObject>();
  const unread: SurveyedObject[] = [];
  const note = ({ metadata }: KubeObject): KubeObject => {
    const known = options.known?.get(objectId(groupKind(resource), metadata));
    const same = (field: "uid" | "generation" | "resourceVersion"): boolean =>
      known?.metadata[field] === metadata[field];
    const links = same("uid") && same("generation") ? known : undefined;
    const object = links && same("resourceVersion") ? links : surveyedObject(kind, metadata, links);
    if (isLeftOut(kind, metadata)) return object;
    found.set(object.id, object);
    if (!links && groupOf(resource.apiVersion)) unread.push(object);
    return object;
  };
  const learn = (whole: KubeObject): KubeObject => {
    const object = surveyedObject(kind, whole.metadata, linksOf(resource, whole));
    found.set(object.id, object);
    if (isLeftOut(kind, whole.metadata)) found.delete(object.id);
    return object;
  };
  const labelSelector = groupOf(resource.apiVersion) ? undefined : SELECTORS.get(resource.kind);
  await kube.list(resource, { namespace, labelSelector, metadataOnly: true }, note);
  for (const { id } of unread) found.delete(id);
  if (unread.length > MAX_SINGLE_READS) await kube.list(resource, { namespace }, learn);
  else
    for (const { metadata } of unread) {
      const whole = await kube.get(resource, metadata);
      if (whole) learn(whole);
    }
  return [...found.values()];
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
    return new Survey(kube, options, new ObjectGraph(kinds, objects), policies?.items ?? []);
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

  /** Whole, but without references to owners that are not among them. One that has gone since is in neither list. */
  async read(members: SurveyedObject[], wanted = members): Promise<{ items: ExportItem[]; refused: ExportItem[] }> {
    const uids = new Set(members.map(({ metadata }) => metadata.uid));
    const items = await mapLimited(wanted, CONCURRENCY, async ({ kind: { resource }, metadata: key }) => {
      const found = await this.kube.get(resource, key).catch(this.options.unreadable(resource));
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
      const metadataOnly = !groupOf(resource.apiVersion);
      const found = await this.kube.get(resource, key, { metadataOnly }).catch(this.options.unreadable(resource));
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
