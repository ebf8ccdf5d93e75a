import { Multimap } from "./multimap.ts";
import { type KubeObject, keyOf, type ObjectKey } from "./resource.ts";

export type Indexers<T> = Record<string, (object: T) => (string | undefined)[]>;

/** Objects by key, with indexes whose lookups cost only as much as they return. */
export class IndexedStore<T extends KubeObject> {
  private readonly objects = new Map<string, T>();
  private readonly buckets = new Multimap();

  constructor(private readonly indexers: Indexers<T> = {}) {}

  get size(): number {
    return this.objects.size;
  }

  get(key: ObjectKey): T | undefined {
    return this.objects.get(keyOf(key));
  }

  values(): MapIterator<T> {
    return this.objects.values();
  }

  /** Lazy, so that asking for the first match does not visit the others. */
  *by(index: string, value: string): Generator<T> {
    for (const key of this.buckets.get(`${index}=${value}`)) yield this.objects.get(key) as T;
  }

  count(index: string, value: string): number {
    return this.buckets.count(`${index}=${value}`);
  }

  set(object: T): void {
    this.delete(object.metadata);
    const key = keyOf(object.metadata);
    this.objects.set(key, object);
    for (const name of this.bucketsOf(object)) this.buckets.add(name, key);
  }

  delete(of: ObjectKey): void {
    const key = keyOf(of);
    const object = this.objects.get(key);
    if (!object) return;
    this.objects.delete(key);
    for (const name of this.bucketsOf(object)) this.buckets.delete(name, key);
  }

  /** The object's index entries, each as `index=value`. */
  bucketsOf(object: T): string[] {
    return Object.entries(this.indexers).flatMap(([index, valuesOf]) =>
      valuesOf(object).flatMap((value) => (value === undefined ? [] : [`${index}=${value}`])),
    );
  }
}
