import { Multimap } from "./multimap.ts";
import { type Packed, Packer } from "./packer.ts";
import { type KubeObject, keyOf, type ObjectKey } from "./resource.ts";

export type Indexers<T> = Record<string, (object: T) => (string | undefined)[]>;

/** Objects by key, with indexes whose lookups cost only as much as they return. Each object that is read is unpacked. */
export class IndexedStore<T extends KubeObject> {
  private readonly packer = new Packer<T>();
  private readonly objects = new Map<string, Packed<T>>();
  private readonly indexes = new Map<string, Multimap<string>>();

  constructor(private readonly indexers: Indexers<T> = {}) {
    for (const index in indexers) this.indexes.set(index, new Multimap());
  }

  get size(): number {
    return this.objects.size;
  }

  get(key: ObjectKey): T | undefined {
    return this.read(keyOf(key));
  }

  *values(): Generator<T> {
    for (const packed of this.objects.values()) yield this.packer.unpack(packed);
  }

  /** Lazy, so that asking for the first match does not visit the others. */
  *by(index: string, value: string): Generator<T> {
    for (const key of this.indexOf(index).get(value)) {
      const object = this.read(key);
      if (object) yield object;
    }
  }

  count(index: string, value: string): number {
    return this.indexOf(index).count(value);
  }

  /** The values under which the index has any object. */
  indexed(index: string): string[] {
    return [...this.indexOf(index).names()];
  }

  *missingFrom(other: IndexedStore<T>): Generator<T> {
    for (const [key, packed] of this.objects) if (!other.objects.has(key)) yield this.packer.unpack(packed);
  }

  set(object: T): void {
    this.delete(object.metadata);
    const key = keyOf(object.metadata);
    this.objects.set(key, this.packer.pack(object));
    for (const [index, value] of this.entriesOf(object)) this.indexOf(index).add(value, key);
  }

  delete(of: ObjectKey): void {
    const key = keyOf(of);
    const object = this.read(key);
    if (!object) return;
    this.objects.delete(key);
    for (const [index, value] of this.entriesOf(object)) this.indexOf(index).delete(value, key);
  }

  /** The object's entries in all indexes. */
  entriesOf(object: T): [index: string, value: string][] {
    const entries: [string, string][] = [];
    for (const index in this.indexers)
      for (const value of this.indexers[index]?.(object) ?? []) if (value !== undefined) entries.push([index, value]);
    return entries;
  }

  /** An index that is not kept must not pass for one that finds nothing. */
  private indexOf(name: string): Multimap<string> {
    const index = this.indexes.get(name);
    if (!index) throw new Error(`this cache has no index ${name}`);
    return index;
  }

  private read(key: string): T | undefined {
    const packed = this.objects.get(key);
    return packed === undefined ? undefined : this.packer.unpack(packed);
  }
}
