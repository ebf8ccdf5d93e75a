import { isObject, jsonEqual } from "../../lib/encoding/json.ts";
import { timestamp } from "../../lib/encoding/text.ts";
import { ApiError } from "../../lib/kube/errors.ts";
import { keyOf } from "../../lib/kube/resource.ts";

const PATH =
  /^\/(?:api|apis\/[^/]+)\/[^/]+(?:\/namespaces\/([^/]+)(?=\/))?\/([^/]+)(?:\/([^/]+))?(?:\/(status|token))?$/;

export function parsePath(path) {
  const [, namespace, plural, name, subresource] = PATH.exec(path);
  return { namespace, plural, name, subresource };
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

export function selector(text = "") {
  const terms = text.split(",").flatMap((term) => (term ? [/^(!?)([^=]+)(?:=(.*))?$/.exec(term)] : []));
  return (object) =>
    object !== undefined &&
    terms.every(([, not, key, value]) => {
      const found = object.metadata.labels?.[key];
      return value === undefined ? (found === undefined) === Boolean(not) : found === value;
    });
}

const refuse = (code, detail) => {
  throw new ApiError(code, detail, "the model");
};

/** The part of an API server that CAPTF relies on: versions, conditional writes, finalizers and selectors. */
export class ModelApi {
  version = 1;
  /** Each is called with the plural, and the object before and after a change. */
  listeners = new Set();
  private readonly tables = new Map();
  /** Who last applied each object, by UID. */
  private readonly appliers = new Map();

  constructor(private readonly clock) {}

  table(plural) {
    if (!this.tables.has(plural)) this.tables.set(plural, new Map());
    return this.tables.get(plural);
  }
  get(plural, key) {
    return this.table(plural).get(keyOf(key));
  }
  list(plural, labelSelector = "") {
    return [...this.table(plural).values()].filter(selector(labelSelector));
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
    const { plural, subresource, ...key } = parsePath(path);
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

  private replace(plural, before, given) {
    const { resourceVersion, finalizers = [], deletionTimestamp, generation } = before.metadata;
    if ((given.metadata.resourceVersion ?? resourceVersion) !== resourceVersion) refuse(409, "it has been modified");
    if (deletionTimestamp && given.metadata.finalizers?.some((one) => !finalizers.includes(one)))
      refuse(422, "no new finalizer may be added");
    const { uid, creationTimestamp } = before.metadata;
    const kept = { uid, creationTimestamp, deletionTimestamp, resourceVersion };
    const next = generation + Number(!jsonEqual(before.spec, given.spec));
    const after = { ...given, metadata: { ...given.metadata, ...kept, generation: next } };
    return jsonEqual(before, after) ? before : this.store(plural, before, after);
  }

  private store(plural, before, given) {
    const text = JSON.stringify({ ...given, metadata: { ...given.metadata, resourceVersion: String(++this.version) } });
    const object = JSON.parse(text);
    const gone = object.metadata.deletionTimestamp && !object.metadata.finalizers?.length;
    if (gone) this.table(plural).delete(keyOf(object.metadata));
    else this.table(plural).set(keyOf(object.metadata), object);
    for (const listener of this.listeners) listener(plural, before, gone ? undefined : object, text);
    return object;
  }
}
