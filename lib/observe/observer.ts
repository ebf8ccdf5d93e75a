import type { Pod } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import type { Packed } from "../kube/packer.ts";
import type { ObjectMeta } from "../kube/resource.ts";
import type { StoredRecord } from "../state/records.ts";
import type { ManagerSettings } from "../workspace/settings.ts";
import type { ObservedState, StoredSecret } from "../workspace/snapshot.ts";
import type { StateIndex } from "../workspace/store/format.ts";
import type { Caches } from "./caches.ts";
import type { DependencyTracker } from "./dependencies.ts";
import type { SchemaCache } from "./schema-cache.ts";

/** A state without its content: its summary, and the metadata of its Secrets. */
export interface StateSecrets {
  view: ObservedState;
  parts: ObjectMeta[];
  strays: ObjectMeta[];
}

/** What the state store has of an object. `basis` names the store and the owner that this holds for. */
export interface KnownIndex {
  basis: string;
  value: StateIndex | null;
  etag: string | null;
}

/** What was last read of one object. Each entry is good while its stamp, made from the caches, stays the same. */
export interface ReadCache {
  record?: Packed<StoredRecord>;
  state?: { stamp: string; value: StateSecrets };
  exports?: { id: string; value: unknown };
  secrets?: Map<string, StoredSecret>;
  storeIndex?: Packed<KnownIndex>;
  /** The run's pod as last seen, in case it is removed before the run is recorded. */
  pod?: Pod;
  /** The base hash of the inputs that the image's schema last let through. */
  passedInputs?: string;
  /** The UID of the object whose resources were last found to have this shard's label. */
  relabelledFor?: string;
  /** Why the last decision was taken. */
  reason?: string;
  /** Reconciles in a row that ended in a conflict. */
  conflicts?: number;
  /** When a failed reconcile was last reported. */
  errorReportedAt?: number;
}

/** What it takes to gather a snapshot. */
export interface Observer {
  kube: Kube;
  caches: Caches;
  settings: ManagerSettings;
  dependencies: DependencyTracker;
  readCaches: Map<string, ReadCache>;
  /** Without it, the variables are judged as the status last reported. */
  schemas?: SchemaCache;
  now(): number;
}

export function readCacheOf({ readCaches }: Observer, key: string): ReadCache {
  return readCaches.getOrInsert(key, {});
}

/** Has the next reconcile read the record and the state from the API server. */
export function invalidateStored(observer: Observer, key: string): void {
  const cache = readCacheOf(observer, key);
  cache.record = cache.state = undefined;
}
