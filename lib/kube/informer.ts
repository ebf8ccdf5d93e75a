import { inTurns } from "../io/turns.ts";
import { backoff, sleep } from "./backoff.ts";
import type { Kube, WatchEvent } from "./client.ts";
import { hasCode } from "./errors.ts";
import { identityOnly, type KubeObject, type ObjectKey, type Resource, type Selection } from "./resource.ts";
import type { LabelSelector } from "./selector.ts";
import { matchesSelector, parseSelector } from "./selector.ts";
import { IndexedStore, type Indexers } from "./store.ts";

export interface InformerOptions<T> extends Selection {
  /** Cuts an object down to what is read from the cache. Only `whole` still has the managed fields. */
  trim?: (object: T, whole: T) => T;
  indexes?: Indexers<T>;
  /** The longest that one watch lasts, and so the longest that a dead connection goes unnoticed. */
  watchSeconds?: number;
  /** Never lists, and so holds only what has changed while it was watching. */
  changesOnly?: boolean;
}

/** One side is undefined when the object is new or gone. */
type ChangeHandler<T> = (before: T | undefined, after: T | undefined) => void;

/** To fill one page, the server reads on until that many objects match, which may be through all that it has. */
const LIST_TIMEOUT_FACTOR = 4;

const versionOf = (object: KubeObject): number => Number(object.metadata.resourceVersion);
/** A restored etcd hands out its versions a second time. */
const isSame = (a: KubeObject, b: KubeObject): boolean =>
  versionOf(a) === versionOf(b) && a.metadata.uid === b.metadata.uid;

/**
 * A cache of one resource: it lists, then watches from the list's version. It lists again when that version is too
 * old, and whenever the server's etcd may have been restored.
 */
export class Informer<T extends KubeObject> {
  private store: IndexedStore<T>;
  private readonly handlers: ChangeHandler<T>[] = [];
  private readonly firstList = Promise.withResolvers<void>();
  /** The version up to which the cache is complete; undefined while a list is needed. */
  private position?: string;
  private readonly selector?: LabelSelector;

  constructor(
    private readonly kube: Kube,
    readonly resource: Resource<T>,
    private readonly options: InformerOptions<T> = {},
  ) {
    this.store = new IndexedStore(options.indexes);
    this.selector = options.labelSelector ? parseSelector(options.labelSelector) : {};
  }

  get size(): number {
    return this.store.size;
  }

  get synced(): Promise<void> {
    return this.firstList.promise;
  }

  get(key: ObjectKey): T | undefined {
    return this.store.get(key);
  }

  values(): Generator<T> {
    return this.store.values();
  }

  by(index: string, value: string): Generator<T> {
    return this.store.by(index, value);
  }

  count(index: string, value: string): number {
    return this.store.count(index, value);
  }

  indexed(index: string, pattern?: string): string[] {
    return this.store.indexed(index, pattern);
  }

  entriesOf(object: T): [index: string, value: string][] {
    return this.store.entriesOf(object);
  }

  onChange(handler: ChangeHandler<T>): void {
    this.handlers.push(handler);
  }

  /** Whether the watch covers the object, as far as its namespace and labels go. */
  selects({ metadata: { namespace, labels = {} } }: KubeObject): boolean {
    const inScope = !this.options.namespace || this.options.namespace === namespace;
    return inScope && this.selector !== undefined && matchesSelector(this.selector, labels);
  }

  /**
   * Stores the result of a write or a live read, so that its caller never sees anything older.
   * An object that is not selected is dropped, since no event would ever update it.
   */
  put(object: T): T {
    // If the watch is already past this version, it may also have seen the object's deletion.
    if (versionOf(object) > Number(this.position))
      this.applyEvent({ type: this.selects(object) ? "MODIFIED" : "DELETED", object });
    return object;
  }

  /** In place of `run`: holds what matches a further selector at this moment, and follows no change. */
  async fill(labelSelector?: string): Promise<void> {
    const narrowed = [this.options.labelSelector, labelSelector].filter(Boolean).join();
    const { items } = await this.kube.list(this.resource, { ...this.options, labelSelector: narrowed });
    for (const item of items) this.store.set(this.trim(item));
  }

  async run(signal: AbortSignal, onError: (error: unknown) => void): Promise<void> {
    for (let failures = 0, confirmed = false; !signal.aborted; ) {
      const began = Date.now();
      try {
        if (!confirmed) await this.checkPosition();
        confirmed = false;
        const resourceVersion = this.position ?? (await (this.options.changesOnly ? this.skipToNow() : this.relist()));
        confirmed = await this.follow(resourceVersion, signal);
      } catch (error) {
        // 410: our version is too old. 504: the server timed out waiting to reach it.
        if (hasCode(error, 410, 504)) this.position = undefined;
        else if (!signal.aborted) onError(error);
      }
      // A watch that ends at once counts as a failure too, or a broken proxy would make us spin.
      failures = Date.now() - began < 1000 ? failures + 1 : 0;
      if (failures > 0) await sleep(backoff(failures, 100, 5000), signal);
    }
  }

  /** Tells whether the watch ran its full time and moved on, which shows that the server knows our position. */
  private async follow(resourceVersion: string, signal: AbortSignal): Promise<boolean> {
    // Spread out, so that the informers of one process do not all reconnect at once.
    const seconds = Math.ceil((this.options.watchSeconds ?? 90) * (1 - Math.random() / 3));
    const due = Date.now() + seconds * 1000;
    await this.kube.watch(this.resource, this.options, { resourceVersion, seconds, signal }, (event) => {
      if (event.type !== "BOOKMARK") this.applyEvent(event);
      this.position = event.object.metadata.resourceVersion;
    });
    return Date.now() >= due && this.position !== resourceVersion;
  }

  /**
   * A watch from a version that a restored etcd has not reached gets 200 and then silence, so only a read shows it.
   * A server that does not answer may be under restore, and may have passed our version again when it is back.
   */
  private async checkPosition(): Promise<void> {
    if (this.position === undefined) return;
    try {
      const selection = { ...this.options, timeoutFactor: LIST_TIMEOUT_FACTOR };
      const now = await this.kube.currentVersion(this.resource, selection);
      if (Number(now) < Number(this.position)) this.position = undefined;
    } catch (error) {
      if (!hasCode(error, 429)) this.position = undefined;
      throw error;
    }
  }

  private trim(object: T): T {
    const { managedFields: _, ...metadata } = object.metadata as T["metadata"] & { managedFields?: unknown };
    if (this.options.trim) return this.options.trim({ ...object, metadata }, object);
    return (this.options.metadataOnly ? { metadata } : { ...object, metadata }) as T;
  }

  private async skipToNow(): Promise<string> {
    this.position = await this.kube.currentVersion(this.resource, this.options);
    for (const undone of [...this.store.values()].filter((object) => versionOf(object) > Number(this.position)))
      this.applyEvent({ type: "DELETED", object: undone });
    this.firstList.resolve();
    return this.position;
  }

  private async relist(): Promise<string> {
    const fresh = new IndexedStore(this.options.indexes);
    const selection = { ...this.options, timeoutFactor: LIST_TIMEOUT_FACTOR };
    const { items, resourceVersion } = await this.kube.list(this.resource, selection, (item) => {
      fresh.set(this.trim(item));
      return identityOnly(item) as T;
    });
    const previous = this.store;
    this.store = fresh;
    this.position = resourceVersion;
    for (const before of previous.missingFrom(fresh)) this.notify(before, undefined);
    for await (const item of inTurns(items)) {
      const before = previous.get(item.metadata);
      const after = before && isSame(before, item) ? undefined : fresh.get(item.metadata);
      // One that has been put in meanwhile was announced then.
      if (after && isSame(after, item)) this.notify(before, after);
    }
    this.firstList.resolve();
    return resourceVersion;
  }

  private applyEvent({ type, object }: WatchEvent<T>): void {
    const before = this.store.get(object.metadata);
    if (type === "DELETED") {
      if (!before || versionOf(before) > versionOf(object)) return;
      this.store.delete(object.metadata);
      this.notify(before, undefined);
    } else if (!before || versionOf(before) < versionOf(object)) {
      const after = this.trim(object);
      this.store.set(after);
      this.notify(before, after);
    }
  }

  private notify(before: T | undefined, after: T | undefined): void {
    for (const handler of this.handlers) handler(before, after);
  }
}
