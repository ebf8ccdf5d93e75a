import type { TerraformObject } from "../../api/kinds.ts";
import type { CapiOwner } from "../../kinds/capi.ts";
import { refOf } from "../../kinds/index.ts";
import { Packer } from "../../kube/packer.ts";
import type { WorkQueue } from "../../kube/queue.ts";
import { workKey } from "../../observe/caches.ts";
import type { KnownIndex, ReadCache } from "../../observe/observer.ts";
import { readCacheOf } from "../../observe/observer.ts";
import type { ClusterRef, StateRef, Versioned } from "../../store/client.ts";
import { type StoreClient, stateFolder } from "../../store/client.ts";
import type { WorkspaceRef } from "../../workspace/resources/names.ts";
import type { StateIndex } from "../../workspace/store/format.ts";
import type { Manager } from "../manager.ts";
import type { StoreConnection } from "./connection.ts";
import type { Tombstones } from "./tombstones.ts";

/** The store, as the controllers of objects have it. */
export interface ManagedStore {
  connection: StoreConnection;
  tombstones: Tombstones;
  objects: ClusterCopier;
  /** Has the object's state copied if that is due. */
  copyState(key: string): void;
}

/** What has changed and is not in the store yet. */
export interface Backlog {
  /** When the oldest such change was noticed. */
  since?: number;
  /** Why a copy has failed, if one has. */
  error?: string;
}

/** Keeps copies of the clusters' other objects in the store. */
export interface ClusterCopier {
  /** Whether the newest copy has the object and all that it needs. If not, `wake` is called once it has. */
  covers(object: TerraformObject, cluster: ClusterRef, wake: () => void, owner?: CapiOwner): boolean;
  /** Called when the store, its key or a cluster's owner has changed. */
  copyNamespace(namespace: string): void;
  backlog(): Backlog;
  queue?: WorkQueue;
}

export function stateRefIn({ namespace, cluster, kind, name }: WorkspaceRef): StateRef | undefined {
  return cluster ? { namespace, cluster, kind, name } : undefined;
}

/** A new owner may find what the last one wrote. */
function basisOf(connection: StoreConnection, ref: StateRef, uid: string | undefined): string {
  return [connection.location, ref.cluster, connection.knownOwner(ref)?.value?.uid, uid].join();
}

const indexes = new Packer<KnownIndex>();

/** An object's index. It is read once, and again after a write of it has failed. */
export class CachedIndex {
  private readonly cache: ReadCache;
  private readonly basis: string;

  constructor(
    manager: Manager,
    private readonly connection: StoreConnection,
    private readonly ref: StateRef,
    uid: string | undefined,
  ) {
    this.cache = readCacheOf(manager, workKey(refOf(ref.kind, ref)));
    this.basis = basisOf(connection, ref, uid);
  }

  async read(): Promise<Versioned<StateIndex>> {
    const known = this.cache.storeIndex && indexes.unpack(this.cache.storeIndex);
    return known && known.basis === this.basis ? known : this.reread();
  }

  /** If it fails, what was known stays so. */
  async reread(): Promise<Versioned<StateIndex>> {
    const known = this.cache.storeIndex;
    const found = await this.connection.use((client) => client.readStateIndex(this.ref));
    // A write that has ended meanwhile knows better.
    if (this.cache.storeIndex === known) this.cache.storeIndex = indexes.pack({ ...found, basis: this.basis });
    return found;
  }

  forget(): void {
    this.cache.storeIndex = undefined;
  }

  async write(client: StoreClient, index: StateIndex, over: Versioned<StateIndex>, now: number): Promise<void> {
    try {
      const written = await client.writeIndex(stateFolder(this.ref), index, over, now);
      this.cache.storeIndex = indexes.pack({ ...written, basis: this.basis });
    } catch (error) {
      this.forget();
      throw error;
    }
  }
}
