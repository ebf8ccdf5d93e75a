import { isObject } from "../../lib/encoding/json.ts";
import { timestamp } from "../../lib/encoding/text.ts";
import { memoize } from "../../lib/io/memoize.ts";
import { ApiError } from "../../lib/kube/errors.ts";
import { keyOf } from "../../lib/kube/resource.ts";

const PATH =
  /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?(?:\/(status|token))?$/;

export const parsePath = memoize(4096, (path) => {
  const [, namespace, plural, name, subresource] = PATH.exec(path) ?? [];
  return { namespace, plural, name, subresource };
});

/**
 * What JSON would make of `given`, sharing each part of `before` that it leaves as it was. So an unchanged value is
 * `before` itself. Its objects are frozen, since every cache shares them. The keys and strings that are new go to `texts`.
 */
function stored(before, given, texts) {
  if (given === before) return before;
  if (typeof given === "string") texts.push(given);
  if (typeof given !== "object" || given === null) return given;
  if (Array.isArray(given)) {
    const old = Array.isArray(before) ? before : undefined;
    const copy = given.map((item, at) => stored(old?.[at], item ?? null, texts));
    return old?.length === copy.length && copy.every((item, at) => item === old[at]) ? old : copy;
  }
  const old = typeof before === "object" && !Array.isArray(before) ? before : undefined;
  const copy = {};
  let [same, size] = [Boolean(old), 0];
  for (const key in given) {
    if (given[key] === undefined) continue;
    const was = old?.[key];
    const value = stored(was, given[key], texts);
    if (was === undefined) texts.push(key);
    if (value !== was) same = false;
    copy[key] = value;
    size++;
  }
  return same && size === Object.keys(old).length ? old : Object.freeze(copy);
}

function merged(target, patch) {
  if (!isObject(patch)) return patch;
  const result = isObject(target) ? { ...target } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete result[key];
    else if (value !== undefined) result[key] = merged(result[key], value);
  }
  return result;
}

export const selector = memoize(4096, (text = "") => {
  const terms = text.split(",").flatMap((term) => (term ? [/^(!?)([^=]+)(?:=(.*))?$/.exec(term)] : []));
  return (object) =>
    object !== undefined &&
    terms.every(([, not, key, value]) => {
      const found = object.metadata.labels?.[key];
      return value === undefined ? (found === undefined) === Boolean(not) : found === value;
    });
});

const refuse = (code, detail) => {
  throw new ApiError(code, detail, "the model");
};

/** The part of an API server that CAPTF relies on: versions, conditional writes, finalizers and selectors. */
export class ModelApi {
  version = 1;
  /** Each is called with the plural, and the object before and after a change, and the texts that the change adds. */
  listeners = new Set();
  private readonly tables = new Map();
  /** Who last applied each object, by UID. */
  private readonly appliers = new Map();

  constructor(private readonly clock) {}

  table(plural) {
    return this.tables.get(plural) ?? this.tables.set(plural, new Map()).get(plural);
  }
  get(plural, key) {
    return this.table(plural).get(keyOf(key));
  }
  list(plural, labelSelector) {
    const all = [...this.table(plural).values()];
    return labelSelector ? all.filter(selector(labelSelector)) : all;
  }

  create(plural, object) {
    if (this.get(plural, object.metadata)) refuse(409, "it exists already");
    const born = { uid: this.clock.uuid(), creationTimestamp: timestamp(this.clock.now), generation: 1 };
    return this.store(plural, undefined, { ...object, metadata: { ...object.metadata, ...born } });
  }

  patch(plural, key, patch) {
    const before = this.get(plural, key) ?? refuse(404, "not found");
    return this.replace(plural, before, merged(before, patch));
  }

  delete(plural, key, { preconditions = {}, propagationPolicy = "Background" } = {}) {
    const before = this.get(plural, key) ?? refuse(404, "not found");
    for (const [field, value] of Object.entries(preconditions))
      if (value && before.metadata[field] !== value) refuse(409, `its ${field} differs`);
    if (before.metadata.deletionTimestamp) return before;
    const { finalizers = [] } = before.metadata;
    const marks = {
      deletionTimestamp: timestamp(this.clock.now),
      finalizers: propagationPolicy === "Foreground" ? [...finalizers, "foregroundDeletion"] : finalizers,
    };
    return this.store(plural, before, merged(before, { metadata: marks }));
  }

  serve({ method, path, query = {}, body, contentType }) {
    const key = parsePath(path);
    const { plural, subresource } = key;
    // A token of the model is the name of its account.
    if (subresource === "token") return { metadata: key, status: { token: key.name } };
    if (method === "POST") return this.create(plural, body);
    if (method === "DELETE") return this.delete(plural, key, body);
    if (!key.name)
      return { items: this.list(plural, query.labelSelector), metadata: { resourceVersion: String(this.version) } };
    if (contentType === "application/apply-patch+yaml") return this.apply(plural, body, query);
    const before = this.get(plural, key) ?? refuse(404, "not found");
    if (method === "GET") return before;
    if (method === "PUT") return this.replace(plural, before, body);
    if (!subresource) return this.patch(plural, key, body);
    const [{ value: resourceVersion }, { value: status }] = body;
    return this.replace(plural, before, { ...before, metadata: { ...before.metadata, resourceVersion }, status });
  }

  /** Ownership is kept by object and not by field, which is enough for the writes that CAPTF does not force. */
  private apply(plural, object, { force, fieldManager }) {
    const before = this.get(plural, object.metadata);
    if (before && !force && this.appliers.get(before.metadata.uid) !== fieldManager) refuse(409, "a field conflicts");
    const after = before ? this.patch(plural, object.metadata, object) : this.create(plural, object);
    this.appliers.set(after.metadata.uid, fieldManager);
    return after;
  }

  replace(plural, before, given) {
    const { resourceVersion, finalizers = [], deletionTimestamp, generation } = before.metadata;
    if ((given.metadata.resourceVersion ?? resourceVersion) !== resourceVersion) refuse(409, "it has been modified");
    if (deletionTimestamp && given.metadata.finalizers?.some((one) => !finalizers.includes(one)))
      refuse(422, "no new finalizer may be added");
    const { uid, creationTimestamp } = before.metadata;
    const kept = { uid, creationTimestamp, deletionTimestamp, resourceVersion, generation };
    return this.store(plural, before, { ...given, metadata: { ...given.metadata, ...kept } });
  }

  private store(plural, before, given) {
    const texts = [];
    const next = stored(before, given, texts);
    if (next === before) return before;
    const generation =
      next.metadata.generation +
      Number(before !== undefined && (next.spec !== before.spec || !Bun.deepEquals(next.data, before.data)));
    const object = { ...next, metadata: { ...next.metadata, generation, resourceVersion: String(++this.version) } };
    const gone = object.metadata.deletionTimestamp && !object.metadata.finalizers?.length;
    if (gone) this.table(plural).delete(keyOf(object.metadata));
    else this.table(plural).set(keyOf(object.metadata), object);
    for (const listener of this.listeners) listener(plural, before, gone ? undefined : object, texts);
    return object;
  }
}
