import { groupKind, groupOf } from "../../addons/model/objects.ts";
import type { TerraformObject } from "../../api/kinds.ts";
import { identities } from "../../api/kinds.ts";
import { fingerprint, jsonEqual } from "../../encoding/json.ts";
import type { SurveyedObject } from "../../export/graph.ts";
import { type ObjectGraph, objectId } from "../../export/graph.ts";
import { itemName } from "../../export/item-set.ts";
import { toExportItem } from "../../export/items.ts";
import type { CarriedKinds, OnUnreadable } from "../../export/kinds.ts";
import { discoverCarriedKinds, mayBeCarried, sameKind } from "../../export/kinds.ts";
import { Survey, stampOf } from "../../export/survey.ts";
import { mapLimited } from "../../io/map-limited.ts";
import { nextTurn } from "../../io/turns.ts";
import type { CapiOwner } from "../../kinds/capi.ts";
import { clusters, machineSpecOf } from "../../kinds/capi.ts";
import { findAdapter } from "../../kinds/index.ts";
import { namespaces, secrets } from "../../kube/builtin.ts";
import { hasCode, messageOf } from "../../kube/errors.ts";
import type { Informer } from "../../kube/informer.ts";
import type { WorkQueue } from "../../kube/queue.ts";
import type { KubeObject, ObjectMeta, Resource } from "../../kube/resource.ts";
import { holdsObjectOf, indexKey } from "../../observe/caches.ts";
import { StoreConflict, StoreError } from "../../store/bucket.ts";
import type { ClusterRef } from "../../store/client.ts";
import { DamagedFile, objectsFolder, type StoreClient } from "../../store/client.ts";
import type { Manager } from "../manager.ts";
import { measuredQueue } from "../queues.ts";
import type { StoreConnection } from "./connection.ts";
import { configuredStore } from "./controller.ts";
import type { Backlog, ClusterCopier } from "./indexes.ts";

const NAMESPACES_AT_ONCE = 4;
const CLUSTERS_AT_ONCE = 4;
/** After a pass, a namespace rests for a multiple of what that took, so a large one cannot keep the API server busy. */
const REST = { least: 500, factor: 3, most: 30_000 };
const AWAY_RETRY = 5000;
const KINDS_KEPT_FOR = 60_000;

/** What the newest copy has of an object that runs a module. It also has that object's owner. */
interface Covered {
  generation: number;
  /** The Secret that the copied owner names, if that is in the copy too. */
  bootstrapSecret?: string;
}

/** An object whose first apply waits for a copy that has this much of it. */
interface Waiter extends Covered {
  name: string;
  wake: () => void;
}

interface ClusterCopy {
  /** Names the store and the owner that the rest holds for. */
  basis: string;
  stamp: string;
  /** By UID. */
  covered: Map<string | undefined, Covered>;
}

interface NamespaceWork {
  /** By the Cluster's name. */
  copies: Map<string, ClusterCopy>;
  /** Of each Cluster's index, as last seen. */
  etags: Map<string, string | null>;
  /** By the Cluster's name, and then the object's UID. */
  waiting: Map<string, Map<string | undefined, Waiter>>;
  /** When the oldest change was noticed that no pass has begun with, and the same of the pass under way. */
  changedAt?: number;
  copyingSince?: number;
  restUntil: number;
  error?: string;
}

function coverage(graph: ObjectGraph, members: SurveyedObject[]): ClusterCopy["covered"] {
  const ids = new Set(members.map(({ id }) => id));
  const covered: ClusterCopy["covered"] = new Map();
  for (const object of members) {
    const { uid, namespace, generation = 0 } = object.metadata;
    const adapter = findAdapter(object.kind.resource.kind);
    const owner = adapter && graph.ownersOf(object).find(({ kind }) => sameKind(kind.resource, adapter.owner));
    if (!owner || !ids.has(owner.id)) continue;
    const name = owner.bootstrapSecret;
    const copied = name && ids.has(objectId(groupKind(secrets), { namespace, name }));
    covered.set(uid, { generation, bootstrapSecret: copied ? name : undefined });
  }
  return covered;
}

function suffices(copied: Covered | undefined, { generation, bootstrapSecret }: Covered): boolean {
  return copied !== undefined && copied.generation >= generation && copied.bootstrapSecret === bootstrapSecret;
}

/** What of a cached object a copy has. Its status is no part of that. */
function copiedPart(type: Resource<unknown>, { metadata }: KubeObject): unknown {
  const { labels, annotations, ownerReferences } = toExportItem(type, { metadata }).metadata;
  const content = metadata.generation ?? (sameKind(type, namespaces) ? 0 : metadata.resourceVersion);
  return [metadata.uid, content, labels, annotations, ownerReferences];
}

/** Copies everything of a cluster but its states to the store. One survey serves all the clusters of a namespace. */
export class ObjectCopier implements ClusterCopier {
  readonly queue: WorkQueue;
  private readonly namespaces = new Map<string, NamespaceWork>();
  private kinds?: { found: Promise<CarriedKinds>; at: number };
  private readonly refused = new Set<string>();

  constructor(
    private readonly manager: Manager,
    private readonly connection: StoreConnection,
    addonCaches: Informer<KubeObject>[],
  ) {
    this.queue = measuredQueue(manager, ["clustercopy"], NAMESPACES_AT_ONCE, (namespace) => this.reconcile(namespace));
    const { caches } = manager;
    const { templates, bootstrapSecrets, variableSecrets, variableConfigMaps, optedInAccounts } = caches;
    const own = new Set(caches.kinds.flatMap(({ objects, owners }) => [objects, owners]));
    const sources = [templates, bootstrapSecrets, variableSecrets, variableConfigMaps, optedInAccounts];
    for (const informer of [...own, ...sources, ...addonCaches, caches.namespaces, caches.identities, caches.policies])
      if (mayBeCarried(informer.resource)) this.follow(informer as Informer<KubeObject>);
  }

  /** Has a namespace copied when one of these objects changes. */
  private follow<T extends KubeObject>(informer: Informer<T>): void {
    const { resource } = informer;
    informer.onChange((before, after) => {
      if (!configuredStore(this.manager.caches)) return;
      if (before && after && jsonEqual(copiedPart(resource, before), copiedPart(resource, after))) return;
      const { namespace, name } = ((after ?? before) as T).metadata;
      for (const one of namespace ? [namespace] : this.usersOf(resource, name)) this.copyNamespace(one);
    });
  }

  covers({ metadata }: TerraformObject, ref: ClusterRef, wake: () => void, owner?: CapiOwner): boolean {
    const { name, uid, generation = 0 } = metadata;
    const bootstrapSecret = (owner && machineSpecOf(owner).bootstrap?.dataSecretName) || undefined;
    const waiter = { name, generation, bootstrapSecret, wake };
    const work = this.workOf(ref.namespace);
    const copy = work.copies.get(ref.cluster);
    if (copy?.basis === this.basisOf(ref) && suffices(copy.covered.get(uid), waiter)) return true;
    const waiting = work.waiting.getOrInsert(ref.cluster, new Map());
    if (!waiting.has(uid)) this.copyNamespace(ref.namespace);
    waiting.set(uid, waiter);
    return false;
  }

  copyNamespace(namespace: string): void {
    const { caches, now } = this.manager;
    if (!this.namespaces.has(namespace) && !(configuredStore(caches) && caches.clusters.count("namespace", namespace)))
      return;
    const work = this.workOf(namespace);
    if (work.changedAt !== undefined) return;
    work.changedAt = now();
    this.queue.add(namespace);
  }

  backlog(): Backlog {
    const all = [...this.namespaces.values()];
    const times = all.flatMap(({ copyingSince, changedAt }) => copyingSince ?? changedAt ?? []);
    return { since: times.sort((a, b) => a - b)[0], error: all.find(({ error }) => error)?.error };
  }

  private workOf(namespace: string): NamespaceWork {
    return this.namespaces.getOrInsertComputed(namespace, () => ({
      copies: new Map(),
      etags: new Map(),
      waiting: new Map(),
      restUntil: 0,
    }));
  }

  /** The namespaces that a change of an object without one is for. */
  private usersOf(resource: Resource<unknown>, name: string): string[] {
    const { kinds } = this.manager.caches;
    if (sameKind(resource, namespaces)) return [name];
    const uses = (namespace: string): boolean =>
      kinds.some(({ objects }) => objects.count("identity", indexKey(namespace, name) ?? "") > 0);
    return [...this.namespaces.keys()].filter((namespace) => !sameKind(resource, identities) || uses(namespace));
  }

  private basisOf(ref: ClusterRef): string {
    const owner = this.connection.knownOwner(ref)?.value;
    return [this.connection.location, owner?.uid, owner?.since].join();
  }

  /** A kind of a group that the manager's role does not name must not stop the copies of all the rest. */
  private readonly unreadable: OnUnreadable = (resource) => (error) => {
    if (!hasCode(error, 403) || !groupOf(resource.apiVersion)) throw error;
    const kind = groupKind(resource);
    if (!this.refused.has(kind))
      this.manager.log.warn("The store gets no copies of a kind that may not be read", { kind });
    this.refused.add(kind);
    return undefined;
  };

  private carriedKinds(): Promise<CarriedKinds> {
    const { kube, now } = this.manager;
    if (!this.kinds || now() > this.kinds.at + KINDS_KEPT_FOR) {
      this.kinds = { found: discoverCarriedKinds(kube, this.unreadable), at: now() };
      this.kinds.found.catch(() => (this.kinds = undefined));
    }
    return this.kinds.found;
  }

  private async reconcile(namespace: string): Promise<number | undefined> {
    const { caches, scope, now } = this.manager;
    if (!configuredStore(caches) || !caches.clusters.count("namespace", namespace)) {
      this.namespaces.delete(namespace);
      return undefined;
    }
    await this.connection.firstTry.promise;
    const work = this.workOf(namespace);
    const { client } = this.connection;
    const began = now();
    if (!client) return AWAY_RETRY;
    if (began < work.restUntil) return work.restUntil - began;
    [work.copyingSince, work.changedAt] = [work.changedAt, undefined];
    try {
      await this.pass(client, namespace, work);
      work.error = undefined;
      return scope.syncPeriod;
    } catch (error) {
      work.changedAt = work.copyingSince ?? began;
      work.error = `the objects of ${namespace}: ${messageOf(error)}`;
      if (error instanceof StoreError) this.connection.onTrouble();
      throw error;
    } finally {
      work.copyingSince = undefined;
      work.restUntil = now() + Math.min(Math.max(REST.factor * (now() - began), REST.least), REST.most);
    }
  }

  /** The Clusters of which this manager runs an object, with those first that a first apply waits for. */
  private async ownClusters(namespace: string, { waiting }: NamespaceWork): Promise<ObjectMeta[]> {
    const { caches } = this.manager;
    const own: ObjectMeta[] = [];
    for (const { metadata, spec } of [...caches.clusters.by("namespace", namespace)]) {
      if (spec?.paused || !holdsObjectOf(caches, namespace, metadata.name)) continue;
      const owner = await this.connection.ownerOf({ namespace, cluster: metadata.name }).catch((error) => {
        // Its objects report that.
        if (!(error instanceof DamagedFile)) throw error;
      });
      if (owner?.value?.uid === metadata.uid) own.push(metadata);
    }
    return own.sort((a, b) => Number(waiting.has(b.name)) - Number(waiting.has(a.name)));
  }

  private async pass(client: StoreClient, namespace: string, work: NamespaceWork): Promise<void> {
    const { kube, caches } = this.manager;
    for (const byName of [work.copies, work.waiting, work.etags])
      for (const name of byName.keys()) if (!caches.clusters.get({ namespace, name })) byName.delete(name);
    const own = await this.ownClusters(namespace, work);
    if (own.length === 0) return;
    const kinds = await this.carriedKinds();
    const survey = await Survey.take(kube, { kinds, namespace, unreadable: this.unreadable });
    const failures: unknown[] = [];
    await mapLimited(own, CLUSTERS_AT_ONCE, async (cluster) => {
      await this.copy(client, survey, cluster, work).catch((error) =>
        // Another shard has written first.
        error instanceof StoreConflict ? this.copyNamespace(namespace) : failures.push(error),
      );
      await nextTurn();
    });
    if (failures.length > 0) throw failures[0];
  }

  private async copy(client: StoreClient, survey: Survey, cluster: ObjectMeta, work: NamespaceWork): Promise<void> {
    const { namespace = "", name } = cluster;
    const ref = { namespace, cluster: name };
    const basis = this.basisOf(ref);
    const members = await survey.members({ namespace, name });
    const stamp = fingerprint([client.sealer.id, stampOf(members)]);
    const last = work.copies.get(name);
    const current = last?.basis === basis && last.stamp === stamp;
    if (!current && !(await this.upload(client, survey, members, { ref, uid: cluster.uid, stamp }))) return;
    const copy = current ? last : { basis, stamp, covered: coverage(survey.graph, members) };
    work.copies.set(name, copy);
    const waiting = work.waiting.get(name);
    for (const [uid, waiter] of waiting ?? []) {
      const key = { namespace, name: waiter.name };
      const gone = !this.manager.caches.kinds.some(({ objects }) => objects.get(key)?.metadata.uid === uid);
      if (!gone && !suffices(copy.covered.get(uid), waiter)) continue;
      waiting?.delete(uid);
      waiter.wake();
    }
    if (waiting?.size === 0) work.waiting.delete(name);
  }

  /** Returns whether the newest copy now has that stamp. */
  private async upload(
    client: StoreClient,
    survey: Survey,
    members: SurveyedObject[],
    { ref, uid, stamp }: { ref: ClusterRef; uid?: string; stamp: string },
  ): Promise<boolean> {
    const { now } = this.manager;
    const index = await client.readObjectsIndex(ref);
    if (index.value?.stamp === stamp) return true;
    // Another shard may have written it during the survey, from a newer one.
    const { etags } = this.workOf(ref.namespace);
    if (this.manager.caches.shard && (etags.get(ref.cluster) ?? null) !== index.etag) {
      etags.set(ref.cluster, index.etag);
      this.copyNamespace(ref.namespace);
      return false;
    }
    const { items, refused } = await survey.read(members);
    if (!(await this.stillOurs(ref, uid))) return false;
    // What went while it was being read may leave a Machine without its parts.
    if (items.length + refused.length < members.length) {
      this.copyNamespace(ref.namespace);
      return false;
    }
    for (const item of refused)
      this.manager.log.warn(
        "The store gets no copy of an object that poses as a state or is otherwise not importable",
        {
          object: itemName(item),
        },
      );
    const copies = [await client.writeCopy(objectsFolder(ref), items, now()), ...(index.value?.copies ?? [])];
    const { etag } = await client.writeIndex(objectsFolder(ref), { version: 1, stamp, copies }, index, now());
    etags.set(ref.cluster, etag);
    return true;
  }

  /** A move pauses the Cluster and then deletes its objects, and what it has left must not become the newest copy. */
  private async stillOurs(ref: ClusterRef, uid: string | undefined): Promise<boolean> {
    const live = await this.manager.kube.get(clusters, { namespace: ref.namespace, name: ref.cluster });
    if (!live || live.metadata.uid !== uid || live.spec?.paused) return false;
    return (await this.connection.readOwner(ref)).value?.uid === uid;
  }
}
