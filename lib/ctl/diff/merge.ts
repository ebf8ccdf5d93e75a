import { ANNOTATION } from "../../api/keys.ts";
import { isObject, parseOrUndefined } from "../../encoding/json.ts";
import type { KubeObject, ObjectMeta } from "../../kube/resource.ts";
import type { FileObject } from "./files.ts";

/** A set of fields in the form of `managedFields`: `f:NAME` for a field, and `k:{"name":NAME}` for an item of a list. */
type FieldSet = Record<string, unknown>;

interface Ownership {
  /** What the last apply set, and so removes if the file no longer has it. */
  applied?: FieldSet;
  /** What each manager owns, other than a server-side applier itself. */
  others: FieldSet[];
  serverSide: boolean;
}

/** Controllers that apply fields of their own, and so are not whoever applies the file. */
const CONTROLLER_MANAGER = /^(captf|capi)-/;

const itemKey = (item: unknown): string => `k:${JSON.stringify({ name: isObject(item) ? item.name : undefined })}`;

function fieldSetOf(value: unknown): FieldSet {
  if (Array.isArray(value)) return Object.fromEntries(value.map((item) => [itemKey(item), fieldSetOf(item)]));
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, inner]) => [`f:${key}`, fieldSetOf(inner)]))
    : {};
}

function overlap(one: unknown, other: unknown): number {
  if (!isObject(one) || !isObject(other)) return 0;
  return Object.keys(one).reduce((sum, key) => sum + (key in other ? 1 + overlap(one[key], other[key]) : 0), 0);
}

function below({ applied, others, serverSide }: Ownership, key: string): Ownership {
  const inner = (set?: FieldSet): FieldSet | undefined => set?.[key] as FieldSet | undefined;
  return { applied: inner(applied), others: others.map(inner).filter((set) => set !== undefined), serverSide };
}

/** What is left of a value that the file does not have. */
function withoutApplied(live: unknown, ownership: Ownership): unknown {
  const { applied, others, serverSide } = ownership;
  if (!applied) return live;
  if (!serverSide || others.length === 0) return undefined;
  return isObject(live) ? mergeValue(live, {}, ownership) : live;
}

/** Only a list that the API server keeps by name is merged. Any other is replaced. */
function mergeList(live: unknown[], given: unknown[], ownership: Ownership): unknown[] {
  const sets = [...ownership.others, ...(ownership.serverSide ? [ownership.applied ?? {}] : [])];
  if (!sets.some((set) => Object.keys(set).some((key) => key.startsWith('k:{"name":')))) return given;
  const wanted = new Map(given.map((item) => [itemKey(item), item]));
  const kept = live.flatMap((item) => {
    const key = itemKey(item);
    const owned = below(ownership, key);
    const merged = wanted.has(key) ? mergeValue(item, wanted.get(key), owned) : withoutApplied(item, owned);
    wanted.delete(key);
    return merged === undefined ? [] : [merged];
  });
  return [...kept, ...wanted.values()];
}

function mergeValue(live: unknown, given: unknown, ownership: Ownership): unknown {
  if (Array.isArray(live) && Array.isArray(given)) return mergeList(live, given, ownership);
  if (!isObject(given)) return given;
  const [present, wanted] = [new Map(Object.entries(isObject(live) ? live : {})), new Map(Object.entries(given))];
  const entries = [...new Set([...present.keys(), ...wanted.keys()])].flatMap((key) => {
    const owned = below(ownership, `f:${key}`);
    const merged = wanted.has(key)
      ? mergeValue(present.get(key), wanted.get(key), owned)
      : withoutApplied(present.get(key), owned);
    // In a client-side apply, null removes the field.
    const removed = merged === undefined || (wanted.get(key) === null && !ownership.serverSide);
    return removed ? [] : [[key, merged]];
  });
  return Object.fromEntries(entries);
}

/** Assumes the server-side applier that owns most of the file's fields, or without one a client-side kubectl apply. */
function ownershipOf({ managedFields = [], annotations }: ObjectMeta, given: object): Ownership {
  const fields = fieldSetOf(given);
  const [applier] = managedFields
    .filter(
      ({ operation, manager = "", subresource }) =>
        operation === "Apply" && !subresource && !CONTROLLER_MANAGER.test(manager),
    )
    .map((entry) => ({ entry, shared: overlap(fields, entry.fieldsV1) }))
    .filter(({ shared }) => shared > 0)
    .sort((a, b) => b.shared - a.shared)
    .map(({ entry }) => entry);
  const others = managedFields.flatMap((entry) => (entry === applier ? [] : [(entry.fieldsV1 ?? {}) as FieldSet]));
  const applied = applier
    ? (applier.fieldsV1 as FieldSet)
    : fieldSetOf(parseOrUndefined(annotations?.[ANNOTATION.lastApplied]));
  return { applied, others, serverSide: applier !== undefined };
}

/** The object as applying the file would leave it. A dry run would tell that too, but takes the right to edit the object. */
export function mergeAsApplied<T extends KubeObject>(
  live: T,
  { metadata, status: _, ...given }: FileObject["content"],
): T {
  const { labels, annotations } = metadata ?? {};
  const own = { ...given, metadata: { labels: labels ?? {}, annotations: annotations ?? {} } };
  const merged = mergeValue(live, own, ownershipOf(live.metadata, given)) as T;
  return {
    ...merged,
    metadata: { ...live.metadata, labels: merged.metadata.labels, annotations: merged.metadata.annotations },
  };
}
