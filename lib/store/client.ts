import type { z } from "zod";
import { parseOrUndefined } from "../encoding/json.ts";
import { timestamp } from "../encoding/text.ts";
import type { ExportBundle } from "../export/bundle.ts";
import { bundlesOf } from "../export/bundle.ts";
import { InvalidExport, WrongKey } from "../export/encryption.ts";
import type { ExportContents } from "../export/format.ts";
import type { ExportItem } from "../export/items.ts";
import { refOf } from "../kinds/index.ts";
import type {
  ClusterOwner,
  ObjectsIndex,
  Retention,
  StateCopy,
  StateIndex,
  StoredCopy,
} from "../workspace/store/format.ts";
import { clusterOwner, copiesToKeep, objectsIndex, stateIndex } from "../workspace/store/format.ts";
import type { Bucket, ListedFile } from "./bucket.ts";
import { StoreConflict, StoreError } from "./bucket.ts";

/** A file of the store that is not encrypted, with the ETag that a write over it must name. */
export interface Versioned<T> {
  value: T | null;
  etag: string | null;
}

export type ClusterRef = { namespace: string; cluster: string };
export type StateRef = ClusterRef & { kind: string; name: string };

/** Turns items into an encrypted export, and back. */
export interface Sealer {
  /** Changes with the keys that it encrypts for. */
  id: string;
  seal(items: ExportItem[], now: number): Promise<Buffer>;
  open(content: Buffer): Promise<ExportContents>;
}

export const INDEX_FILE = "index.json";
/** One for each process, so that a bucket which refuses deletions does not fill up. */
const PROBE_FILE = `${crypto.randomUUID()}.age`;
const OWNERS = "owners/";
const CLUSTERS = "clusters/";

export const ownerKey = ({ namespace, cluster }: ClusterRef): string => `${OWNERS}${namespace}/${cluster}.json`;
const clusterFolder = ({ namespace, cluster }: ClusterRef): string => `${CLUSTERS}${namespace}/${cluster}/`;
export const objectsFolder = (ref: ClusterRef): string => `${clusterFolder(ref)}objects/`;
export const stateFolder = (ref: StateRef): string => `${clusterFolder(ref)}${ref.kind}/${ref.name}/`;

/** The object whose folder a key is in. */
export function stateRefOf(key: string): StateRef | undefined {
  const [, namespace = "", cluster = "", kind = "", name, file] = key.split("/");
  return name && file ? { namespace, cluster, kind, name } : undefined;
}

/** The files of a store, for the manager and for ctl. */
export class StoreClient {
  constructor(
    readonly bucket: Bucket,
    readonly sealer: Sealer,
    readonly retention: Retention,
  ) {}

  readOwner(ref: ClusterRef): Promise<Versioned<ClusterOwner>> {
    return this.readJson(ownerKey(ref), clusterOwner);
  }

  writeOwner(ref: ClusterRef, owner: ClusterOwner, over: Versioned<unknown>): Promise<Versioned<ClusterOwner>> {
    return this.writeJson(ownerKey(ref), owner, over);
  }

  /** The clusters that have an owner. */
  async listOwners(namespace?: string): Promise<(ClusterRef & ListedFile)[]> {
    return (await this.bucket.list(namespace ? `${OWNERS}${namespace}/` : OWNERS)).flatMap((file) => {
      const [, home, cluster] = /^owners\/([^/]+)\/([^/]+)\.json$/.exec(file.key) ?? [];
      return home && cluster ? [{ ...file, namespace: home, cluster }] : [];
    });
  }

  listFiles(ref: ClusterRef): Promise<ListedFile[]> {
    return this.bucket.list(clusterFolder(ref));
  }

  /** The objects of the cluster that have an index. No index is read. */
  async listStates(ref: ClusterRef): Promise<StateRef[]> {
    const indexes = (await this.listFiles(ref)).filter(({ key }) => key.endsWith(`/${INDEX_FILE}`));
    return indexes.flatMap(({ key }) => stateRefOf(key) ?? []);
  }

  /** Every object of the cluster that the store knows, also those that have ended. */
  async *states(ref: ClusterRef): AsyncGenerator<StateRef & { index: StateIndex }> {
    for (const state of await this.listStates(ref)) {
      const { value: index } = await this.readStateIndex(state);
      if (index) yield { ...state, index };
    }
  }

  async hasLiveState(ref: ClusterRef): Promise<boolean> {
    for await (const { index } of this.states(ref)) if (!index.ended) return true;
    return false;
  }

  readStateIndex(ref: StateRef): Promise<Versioned<StateIndex>> {
    return this.readJson(stateFolder(ref) + INDEX_FILE, stateIndex);
  }

  readObjectsIndex(ref: ClusterRef): Promise<Versioned<ObjectsIndex>> {
    return this.readJson(objectsFolder(ref) + INDEX_FILE, objectsIndex);
  }

  /** Writes the index without the copies that retention lets go, and then deletes those. */
  async writeIndex<T extends ObjectsIndex>(
    folder: string,
    index: T,
    over: Versioned<unknown>,
    now: number,
  ): Promise<Versioned<T>> {
    const copies = copiesToKeep(index.copies, this.retention, now);
    const written = await this.writeJson(folder + INDEX_FILE, { ...index, copies }, over);
    for (const old of index.copies) if (!copies.includes(old)) await this.bucket.delete(folder + old.file);
    return written;
  }

  /** Each copy has a name of its own, so none is ever overwritten. It counts once an index lists it. */
  async writeCopy(folder: string, items: ExportItem[], now: number, name?: string): Promise<StoredCopy> {
    const content = await this.sealer.seal(items, now);
    const takenAt = timestamp(now);
    const file = name ?? `${takenAt.replace(/[-:]/g, "")}-${crypto.randomUUID().slice(-8)}.age`;
    await this.bucket.put(folder + file, content);
    return { file, takenAt, bytes: content.length };
  }

  async readCopy(folder: string, { file, bytes }: StoredCopy): Promise<ExportContents> {
    const key = folder + file;
    const found = await this.bucket.get(key, bytes);
    if (!found) throw new DamagedFile(`the copy ${key} is gone from the bucket`);
    return this.sealer.open(found.content).catch((cause) => {
      if (!(cause instanceof InvalidExport)) throw cause;
      const advice = "is encrypted for another key; add that key to the Secret of keySecretRef";
      throw new DamagedFile(`the copy ${key} ${cause instanceof WrongKey ? advice : cause.message}`, { cause });
    });
  }

  /** One object's record and state. A copy of anything else is refused, however it got there. */
  async readStateCopy(ref: StateRef, copy: StateCopy): Promise<ExportBundle> {
    const [bundle, ...others] = await bundlesOf((await this.readCopy(stateFolder(ref), copy)).items);
    const { lineage, serial } = bundle?.version ?? {};
    const own =
      bundle?.ref.suffix === refOf(ref.kind, ref).suffix && lineage === copy.lineage && serial === copy.serial;
    if (bundle && own && others.length === 0) return bundle;
    throw new DamagedFile(
      `the copy ${stateFolder(ref)}${copy.file} is not serial ${copy.serial} of this state; use another copy`,
    );
  }

  /** Proves that the bucket can be written and read, that the keys decrypt, and that it refuses a write whose condition fails. */
  async probe(now: number): Promise<void> {
    const copy = await this.writeCopy("probes/", [], now, PROBE_FILE);
    const key = `probes/${copy.file}`;
    await this.readCopy("probes/", copy);
    const refuses = (over: string | null): Promise<boolean> =>
      this.bucket.put(key, Buffer.from("probe"), over).then(
        () => false,
        (error) => (error instanceof StoreConflict ? true : Promise.reject(error)),
      );
    const conditional = (await refuses(null)) && (await refuses(`"${"0".repeat(32)}"`));
    await this.bucket.delete(key);
    if (!conditional) throw new StoreError("the server ignores If-Match or If-None-Match, so it cannot keep an owner");
  }

  /** One that cannot be read is never taken for a missing one. */
  private async readJson<T>(key: string, schema: z.ZodType<T>): Promise<Versioned<T>> {
    const found = await this.bucket.get(key);
    if (!found) return { value: null, etag: null };
    const { data } = schema.safeParse(parseOrUndefined(found.content.toString()));
    if (data) return { value: data, etag: found.etag };
    throw new DamagedFile(`${key} is damaged, or from a later release of CAPTF`);
  }

  private async writeJson<T>(key: string, value: T, { etag }: Versioned<unknown>): Promise<Versioned<T>> {
    return { value, etag: await this.bucket.put(key, Buffer.from(JSON.stringify(value)), etag) };
  }
}

/** A fault of one file, which says nothing about the rest of the store. */
export class DamagedFile extends StoreError {}
