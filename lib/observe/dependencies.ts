import type { Informer } from "../kube/informer.ts";
import { Multimap } from "../kube/multimap.ts";
import { type KubeObject, keyOf, type ObjectKey } from "../kube/resource.ts";

/** Reads the caches for one object, and has that object woken when anything it read changes. */
export interface TrackedReader {
  get<T extends KubeObject>(informer: Informer<T>, key: ObjectKey): T | undefined;
  by<T extends KubeObject>(informer: Informer<T>, index: string, value?: string): Generator<T>;
  count<T extends KubeObject>(informer: Informer<T>, index: string, value?: string): number;
}

/** Who read what in their last reconcile. It takes the place of a hand-written mapping for each kind. */
export class DependencyTracker {
  private readonly ids = new WeakMap<object, number>();
  private lastId = 0;
  private readonly readers = new Multimap<number>();
  private readonly topics = new Map<string, number[]>();

  /** Starts a reconcile: what the key read before no longer counts. */
  reader(key: string): TrackedReader {
    this.forget(key);
    const note = (informer: object, subject: string): void => {
      const topic = this.topic(informer, subject);
      this.readers.add(topic, key);
      const topics = this.topics.get(key) ?? [];
      if (!topics.includes(topic)) this.topics.set(key, topics.concat(topic));
    };
    return {
      get(informer, of) {
        note(informer, keyOf(of));
        return informer.get(of);
      },
      by(informer, index, value = "") {
        note(informer, `${index}=${value}`);
        return informer.by(index, value);
      },
      count(informer, index, value = "") {
        note(informer, `${index}=${value}`);
        return informer.count(index, value);
      },
    };
  }

  forget(key: string): void {
    for (const topic of this.topics.get(key) ?? []) this.readers.delete(topic, key);
    this.topics.delete(key);
  }

  /** The keys whose last reconcile would have seen this object. */
  dependentsOf<T extends KubeObject>(informer: Informer<T>, object: T): string[] {
    const subjects = [
      keyOf(object.metadata),
      ...informer.entriesOf(object).map(([index, value]) => `${index}=${value}`),
    ];
    return subjects.flatMap((subject) => [...this.readers.get(this.topic(informer, subject))]);
  }

  /** A hash takes a fraction of the memory, and a collision only causes a reconcile that finds nothing to do. */
  private topic(informer: object, subject: string): number {
    if (!this.ids.has(informer)) this.ids.set(informer, ++this.lastId);
    return Bun.hash.xxHash32(subject, this.ids.get(informer)) | 0;
  }
}

/** For a controller that polls. */
export const UNTRACKED: TrackedReader = {
  get: (informer, key) => informer.get(key),
  by: (informer, index, value = "") => informer.by(index, value),
  count: (informer, index, value = "") => informer.count(index, value),
};
