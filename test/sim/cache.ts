import { parseExact } from "../../lib/encoding/json.ts";
import { keyOf } from "../../lib/kube/resource.ts";
import { IndexedStore } from "../../lib/kube/store.ts";

/** Answers as the real cache does, by searching a map. For a schedule's few objects that is much faster than SQLite. */
export class ModelCache extends IndexedStore {
  private readonly held = new Map();

  override get size() {
    return this.held.size;
  }
  override values() {
    return this.readEach(this.keys());
  }
  override by(index, value) {
    return this.readEach(this.keysBy(index, value));
  }
  override count(index, value) {
    return this.keysBy(index, value).length;
  }
  override indexed(index, pattern = "*") {
    this.positionOf(index);
    const entries = [...this.held.values()].flatMap(({ entries }) => entries);
    const wanted = new RegExp(`^${pattern.split("*").map(RegExp.escape).join(".*")}$`);
    return [...new Set(entries.flatMap(([name, value]) => (name === index && wanted.test(value) ? value : [])))].sort();
  }
  override set(object) {
    const entries = this.entriesOf(object);
    this.held.set(keyOf(object.metadata), { object: parseExact(JSON.stringify(object)), entries });
  }
  override delete(key) {
    this.held.delete(keyOf(key));
  }
  override keys() {
    return [...this.held.keys()];
  }
  override read(key) {
    return this.held.get(key)?.object;
  }

  private keysBy(index, value) {
    this.positionOf(index);
    const keys = [];
    for (const [key, { entries }] of this.held)
      if (entries.some((entry) => entry[0] === index && entry[1] === value)) keys.push(key);
    return keys;
  }
}
