import { Database } from "bun:sqlite";
import { jsonEqual } from "../encoding/json.ts";
import { Packer } from "./packer.ts";
import { type KubeObject, keyOf, type ObjectKey } from "./resource.ts";

export type Indexers<T> = Record<string, (object: T) => (string | undefined)[]>;

const REMEMBERED = 64;

/** No statement may touch a disk. */
const SCHEMA = `
  PRAGMA journal_mode = OFF;
  PRAGMA temp_store = MEMORY;
  CREATE TABLE objects (id INTEGER PRIMARY KEY, key TEXT UNIQUE, packed BLOB);
  CREATE TABLE entries (position INTEGER, value TEXT, id INTEGER, PRIMARY KEY (position, value, id)) WITHOUT ROWID;
`;

/**
 * Objects by key, with indexes whose lookups cost only as much as they return. They are packed, in an SQLite database in
 * memory: in the JavaScript heap they would take twice the room, and the garbage collector would keep visiting them.
 */
export class IndexedStore<T extends KubeObject> {
  private readonly packer = new Packer<T>();
  /** Opened for the first object, since most caches stay empty. */
  private database?: Database;
  /** A reconcile asks the same few questions again and again. */
  private readonly answers = new Map<string, unknown>();

  constructor(private readonly indexers: Indexers<T> = {}) {}

  get size(): number {
    return this.run<number>("SELECT count(*) FROM objects")[0] ?? 0;
  }

  get(key: ObjectKey): T | undefined {
    return this.read(keyOf(key));
  }

  values(): Generator<T> {
    return this.readEach(this.remembered("/", () => this.keys()));
  }

  by(index: string, value: string): Generator<T> {
    const query = "SELECT key FROM entries JOIN objects USING (id) WHERE position = ? AND value = ? ORDER BY id";
    return this.readEach(
      this.remembered(`/by/${index}/${value}`, () => this.run(query, this.positionOf(index), value)),
    );
  }

  count(index: string, value: string): number {
    const query = "SELECT count(*) FROM entries WHERE position = ? AND value = ?";
    return this.remembered(
      `/count/${index}/${value}`,
      () => this.run<number>(query, this.positionOf(index), value)[0] ?? 0,
    );
  }

  /** The values under which the index has any object. In the pattern, a star stands for any text. */
  indexed(index: string, pattern = "*"): string[] {
    const query = "SELECT DISTINCT value FROM entries WHERE position = ? AND value GLOB ?";
    return this.run(query, this.positionOf(index), pattern);
  }

  missingFrom(other: IndexedStore<T>): Generator<T> {
    return this.readEach(new Set(this.keys()).difference(new Set(other.keys())));
  }

  set(object: T): void {
    if (!this.database) {
      this.database = new Database(":memory:");
      this.database.run(SCHEMA);
    }
    const key = keyOf(object.metadata);
    const before = this.read(key);
    const query = before
      ? "UPDATE objects SET packed = ? WHERE key = ?"
      : "INSERT INTO objects (packed, key) VALUES (?, ?)";
    this.run(query, Buffer.from(this.packer.pack(object), "latin1"), key);
    this.reindex(key, before, object);
    this.answers.clear();
  }

  delete(of: ObjectKey): void {
    const key = keyOf(of);
    this.reindex(key, this.read(key), undefined);
    this.run("DELETE FROM objects WHERE key = ?", key);
    this.answers.clear();
  }

  /** The object's entries in all indexes. */
  entriesOf(object: T): [index: string, value: string][] {
    const entries: [string, string][] = [];
    for (const index in this.indexers)
      for (const value of this.indexers[index]?.(object) ?? []) if (value !== undefined) entries.push([index, value]);
    return entries;
  }

  private reindex(key: string, before: T | undefined, after: T | undefined): void {
    const [old, next] = [before ? this.entriesOf(before) : [], after ? this.entriesOf(after) : []];
    if (jsonEqual(old, next)) return;
    const [id] = this.run<number>("SELECT id FROM objects WHERE key = ?", key) as [number];
    for (const [index, value] of old)
      this.run("DELETE FROM entries WHERE position = ? AND value = ? AND id = ?", this.positionOf(index), value, id);
    for (const [index, value] of next)
      this.run("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", this.positionOf(index), value, id);
  }

  /** An index that is not kept must not pass for one that finds nothing. */
  private positionOf(index: string): number {
    const position = Object.keys(this.indexers).indexOf(index);
    if (position < 0) throw new Error(`this cache has no index ${index}`);
    return position;
  }

  private keys(): string[] {
    return this.run("SELECT key FROM objects ORDER BY id");
  }

  /** Lazy, so that asking for the first does not unpack the others. One that has gone meanwhile is left out. */
  private *readEach(keys: Iterable<string>): Generator<T> {
    for (const key of keys) {
      const object = this.read(key);
      if (object) yield object;
    }
  }

  private read(key: string): T | undefined {
    return this.remembered(key, () => {
      const [packed] = this.run<Uint8Array>("SELECT packed FROM objects WHERE key = ?", key);
      return packed && this.packer.unpack(Buffer.from(packed).toString("latin1"));
    });
  }

  /** A question is an object's key, or else starts with a slash. */
  private remembered<Answer>(question: string, answer: () => Answer): Answer {
    if (this.answers.size >= REMEMBERED) this.answers.clear();
    return this.answers.getOrInsertComputed(question, answer) as Answer;
  }

  /** Runs a statement, and returns the first column of its rows. */
  private run<Cell = string>(query: string, ...values: (string | number | Buffer)[]): Cell[] {
    return (this.database?.query(query).values(...values) ?? []).map(([cell]) => cell as Cell);
  }
}
