import { groupKind } from "../../addons/model/objects.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { AUDIT_EVENTS } from "../../catalog/events.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { itemId } from "../../export/graph.ts";
import { clusterLabelOf, ItemSet, itemName, ownerIds } from "../../export/item-set.ts";
import type { ExportItem } from "../../export/items.ts";
import { TEMPLATE_RESOURCES, withoutAnnotations } from "../../export/items.ts";
import type { CarriedKinds } from "../../export/kinds.ts";
import { discoverCarriedKinds, sameKind } from "../../export/kinds.ts";
import { mapLimited } from "../../io/map-limited.ts";
import type { Cluster } from "../../kinds/capi.ts";
import { clusters } from "../../kinds/capi.ts";
import { findAdapter } from "../../kinds/index.ts";
import { namespaces } from "../../kube/builtin.ts";
import { hasCode, ignoring, messageOf } from "../../kube/errors.ts";
import type { KubeObject, Resource } from "../../kube/resource.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { CTL_CONCURRENCY } from "../concurrency.ts";
import type { Ctl } from "../context.ts";
import { withNextStep } from "../errors.ts";
import { removalPatch } from "../mutation/edit.ts";
import { ChangedSincePlan, type GuardedWriter } from "../mutation/writer.ts";
import { listSome } from "../views/list.ts";
import { generatedHere, isGenerated, isOtherAuthority, lackingReferences, rebuiltError } from "./rebuilt.ts";
import { otherReplicas, staysPausedWarning, wereBeingDeleted } from "./stay-paused.ts";

/** The field manager of a created object, until its exported managedFields are restored. It marks an unfinished import. */
const CREATOR = "captf-import";

/** An item, and what the destination has under its name. */
export interface PlacedItem {
  item: ExportItem;
  resource: Resource<ExportItem>;
  found?: ExportItem;
}

/** For a create: a conflict means that someone else was first. */
export function conflictAsChanged(what: string): (error: unknown) => never {
  return (error) => {
    throw hasCode(error, 409) ? new ChangedSincePlan(what) : error;
  };
}

function resourceFor(kinds: CarriedKinds, item: ExportItem): Resource<ExportItem> {
  const kind = kinds.get(groupKind(item));
  if (!kind?.apiVersions.includes(item.apiVersion))
    throw new Error(
      `${itemName(item)} is a ${item.kind} of ${item.apiVersion}, which this management cluster lacks, or which clusterctl would not move; install its provider first`,
    );
  if (kind.namespaced !== (item.metadata.namespace !== undefined))
    throw new Error(`${itemName(item)} is not in the scope that a ${item.kind} has here; use another copy`);
  return { apiVersion: item.apiVersion, kind: item.kind, plural: kind.resource.plural };
}

const isCluster = ({ item }: PlacedItem): boolean => sameKind(item, clusters);
const clusterKey = ({ item }: Pick<PlacedItem, "item">): string => `${item.metadata.namespace}/${clusterLabelOf(item)}`;
const lacksManagers = ({ item, found }: PlacedItem): boolean =>
  !!item.metadata.managedFields && !!found?.metadata.managedFields?.some(({ manager }) => manager === CREATOR);

function differs({ item, found }: PlacedItem): boolean {
  if (!found) return false;
  const { labels } = found.metadata;
  if (sameKind(item, namespaces)) return !jsonEqual({ ...labels, ...item.metadata.labels }, labels);
  const paused = sameKind(item, clusters) && { paused: null };
  return !jsonEqual([{ ...item.spec, ...paused }, item.data], [{ ...found.spec, ...paused }, found.data]);
}

/** The mark tells a later run that this one did not finish, and whether the pause is its own. */
function pauseOf({ metadata, spec }: Cluster, lasting = false): { metadata: object; spec: object } {
  const mark = spec?.paused || lasting ? (metadata.annotations?.[ANNOTATION.importing] ?? "was-paused") : "paused";
  return {
    metadata: { annotations: { ...metadata.annotations, [ANNOTATION.importing]: mark } },
    spec: { paused: true },
  };
}

export interface ObjectImportOptions {
  kinds: CarriedKinds;
  reason: "Imported" | "Recovered";
  /** Pauses each Cluster, even one that lacks nothing. */
  pauseAll?: boolean;
  /** By a Cluster's id: how its objects disagree with its states. Such a Cluster is not resumed. */
  mismatches?: Map<string, string[]>;
  /** The ids of the Clusters that own their states already. Deleting one, as after a rebuild, would destroy its machines. */
  owning?: Set<string>;
}

/** Creates the objects that are missing, owners first, while their Clusters are paused. It changes no object that exists. */
export class ObjectImport {
  readonly missing: PlacedItem[];
  /** The Clusters that are paused until the end. */
  readonly pausing: PlacedItem[];
  private readonly byCluster: Map<string, PlacedItem[]>;
  /** Why a Cluster in `pausing` may not be resumed, by its `clusterKey`. */
  private readonly pauseCauses = new Map<string, { deleted: ExportItem[]; mismatches: Set<string>; paused: boolean }>();
  private readonly uids = new Map<string, string | undefined>();

  private constructor(
    private readonly ctl: Ctl,
    private readonly options: ObjectImportOptions,
    private readonly items: ItemSet,
    readonly placed: PlacedItem[],
  ) {
    this.missing = placed.filter(({ found }) => !found);
    for (const { item, found } of placed) this.uids.set(itemId(item), found?.metadata.uid);
    const incomplete = new Set(placed.filter((one) => !one.found || lacksManagers(one)).map(clusterKey));
    this.pausing = placed.filter(
      (one) =>
        isCluster(one) &&
        (options.pauseAll ||
          incomplete.has(clusterKey(one)) ||
          hasAnnotation(one.found ?? one.item, ANNOTATION.importing)),
    );
    this.byCluster = Map.groupBy(placed, clusterKey);
    for (const one of this.pausing) {
      const own = this.byCluster.get(clusterKey(one)) ?? [];
      const { metadata, spec } = (one.found ?? one.item) as Cluster;
      this.pauseCauses.set(clusterKey(one), {
        deleted: wereBeingDeleted(own),
        mismatches: new Set([...(options.mismatches?.get(itemId(one.item)) ?? []), ...otherReplicas(own)]),
        paused: !!spec?.paused && metadata.annotations?.[ANNOTATION.importing] !== "paused",
      });
    }
  }

  /** Whether the Cluster of this item is left for a person to resume. */
  staysPaused(item: ExportItem): boolean {
    const causes = this.pauseCauses.get(clusterKey({ item }));
    return !!causes && (causes.paused || causes.deleted.length + causes.mismatches.size > 0);
  }

  /** Reads only, and throws if the items cannot be imported. */
  static async plan(ctl: Ctl, given: ExportItem[], options: ObjectImportOptions): Promise<ObjectImport> {
    const items = new ItemSet(given);
    const wanted = items.inCreationOrder().map((item) => ({ item, resource: resourceFor(options.kinds, item) }));
    const placed = await mapLimited(wanted, CTL_CONCURRENCY, async (one) => ({
      ...one,
      found: await ctl.kube.get(one.resource, one.item.metadata),
    }));
    const plan = new ObjectImport(ctl, options, items, placed);
    await plan.refuseRebuilt();
    return plan;
  }

  /** Changes if the preview would. */
  get basis(): unknown {
    const staying = this.pausing.filter(({ item }) => this.staysPaused(item));
    return [this.missing, this.pausing, staying].map((list) => list.map(({ item }) => itemId(item)));
  }

  get warnings(): string[] {
    const kept = this.placed.filter((one) => !findAdapter(one.item.kind) && differs(one));
    return [
      ...kept.map(({ item }) => `${itemName(item)} differs from the exported one, and stays as it is.`),
      ...this.pausing.flatMap((one) => {
        const { deleted = [], mismatches = [] } = this.pauseCauses.get(clusterKey(one)) ?? {};
        return this.staysPaused(one.item) ? staysPausedWarning(this.ctl, one.item, deleted, [...mismatches]) : [];
      }),
    ];
  }

  async pause(writer: GuardedWriter): Promise<void> {
    const existing = this.pausing.filter(({ found }) => found);
    for (const one of existing) {
      const patchOf = (fresh: Cluster): object => {
        const { metadata, spec } = pauseOf(fresh);
        return { metadata, spec: { ...spec, ...lackingReferences(one.item, fresh) } };
      };
      const subject = { resource: one.resource, object: one.found as ExportItem, name: itemName(one.item) };
      one.found = await writer.patch(subject, patchOf);
    }
    // Controllers ran until the pause, so check again. A refusal advises deleting the Cluster, which a pause would block.
    await this.refuseRebuilt().catch(async (error) => {
      await this.resume();
      throw error;
    });
    for (const one of existing.filter(({ item }) => this.staysPaused(item))) {
      const patch = { metadata: { annotations: { [ANNOTATION.importing]: "was-paused" } } };
      one.found = await this.ctl.kube.patch(one.resource, one.item.metadata, patch);
    }
  }

  /** Creates the Clusters and what must precede them, which includes no machine. */
  createClusters(writer: GuardedWriter): Promise<void> {
    const first = new Set(this.placed.slice(0, this.placed.findLastIndex(isCluster) + 1).map(({ item }) => item));
    return this.createMissing(writer, (item) => !first.has(item));
  }

  /** Those for which `except` holds are left to the caller, who passes them to `create`. */
  async createMissing(writer: GuardedWriter, except = (_item: ExportItem): boolean => false): Promise<void> {
    const audited: readonly string[] = AUDIT_EVENTS[this.options.reason].on;
    for (const one of this.placed) {
      const { resource, item } = one;
      if (lacksManagers(one)) await this.restoreManagers(resource, item);
      if (one.found || except(item)) continue;
      const pause = isCluster(one) && pauseOf(item as Cluster, this.staysPaused(item));
      const wanted = pause
        ? { ...item, metadata: { ...item.metadata, ...pause.metadata }, spec: { ...item.spec, ...pause.spec } }
        : item;
      one.found = await this.create(resource, wanted).catch(conflictAsChanged(itemName(item)));
      const template = TEMPLATE_RESOURCES.some((own) => sameKind(own, item));
      if (audited.includes(findAdapter(item.kind) ? "*" : template ? "*Template" : item.kind))
        writer.markWritten({ resource, object: one.found, name: itemName(item) });
    }
  }

  /** A reference to an owner that is not here is dropped, since the garbage collector would delete the object for it. */
  async create<T extends KubeObject>(resource: Resource<T>, object: T): Promise<T> {
    const item = { apiVersion: resource.apiVersion, kind: resource.kind, metadata: object.metadata };
    const {
      managedFields,
      ownerReferences = [],
      ...metadata
    } = withoutAnnotations(object, [ANNOTATION.deleting]).metadata;
    const owners = ownerReferences.flatMap((owner) => {
      const uid = ownerIds(item, owner)
        .map((id) => this.uids.get(id))
        .find(Boolean);
      return uid ? [{ ...owner, uid }] : [];
    });
    const bound = { ...object, metadata: { ...metadata, ownerReferences: owners } };
    const created = await this.ctl.kube.create(resource, bound, managedFields && CREATOR);
    this.uids.set(itemId(item), created.metadata.uid);
    return managedFields ? this.restoreManagers(resource, object) : created;
  }

  /** Unconditional, since controllers mark a new Cluster meanwhile. */
  async resume(): Promise<void> {
    for (const { resource, found } of this.pausing) {
      const mark = found?.metadata.annotations?.[ANNOTATION.importing];
      if (!found || mark === undefined) continue;
      const metadata = { annotations: removalPatch([ANNOTATION.importing]) };
      await this.ctl.kube.patch(resource, found.metadata, {
        metadata,
        spec: mark === "paused" ? { paused: null } : {},
      });
    }
  }

  /** A create makes its sender the manager of every field, so this takes a write of its own, as in `clusterctl move`. */
  private restoreManagers<T extends KubeObject>(resource: Resource<T>, { metadata }: T): Promise<T> {
    return this.ctl.kube.patch(resource, metadata, { metadata: { managedFields: metadata.managedFields } });
  }

  private async refuseRebuilt(): Promise<void> {
    const { ctl, options, items } = this;
    for (const cluster of this.pausing.filter(({ found }) => found)) {
      const own = this.byCluster.get(clusterKey(cluster)) ?? [];
      const { metadata } = cluster.item;
      const others = [
        ...own.flatMap(({ item, found }) =>
          found && isOtherAuthority(item, found) ? `secret/${item.metadata.name}` : [],
        ),
        ...(own.some(({ item, found }) => !found && isGenerated(item))
          ? await generatedHere(ctl.kube, options.kinds, metadata, items)
          : []),
      ];
      if (others.length === 0) continue;
      if (!options.owning?.has(itemId(cluster.item))) throw rebuiltError(ctl, metadata, others);
      this.pauseCauses.get(clusterKey(cluster))?.mismatches.add(`the copy lacks ${listSome(others)}`);
    }
  }
}

/** Runs the writes of an import, and says how to go on if they stop halfway. */
export async function finishOrAdvise(ctl: Ctl, writer: GuardedWriter, write: () => Promise<void>): Promise<void> {
  await write().catch((error) => {
    if (writer.written.length === 0) throw error;
    const cause = messageOf(withNextStep(error, ctl.kube.server));
    throw new Error(`${cause}. What this has paused stays paused until you run it again and it completes`, {
      cause: error,
    });
  });
}

/** Without the right to list CRDs, only Cluster API's own groups are known. */
export function kindsHere({ kube }: Ctl): Promise<CarriedKinds> {
  return discoverCarriedKinds(kube, () => ignoring(403));
}
