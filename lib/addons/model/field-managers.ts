import { ADDON } from "../../api/addons.ts";
import { ANNOTATION } from "../../api/keys.ts";
import { isObject, jsonEqual } from "../../encoding/json.ts";
import { type ManagedFieldsEntry, valueAt } from "../../kube/managed-fields.ts";
import type { ObjectMeta } from "../../kube/resource.ts";

/** A set of fields as `managedFields` spells it. The key `.` stands for the map or list item itself. */
interface Fields {
  [step: string]: Fields;
}

const LAST_APPLIED = `f:${ANNOTATION.lastApplied}`;
/** kubectl owns these without being asked: its copy of the manifest, and a Secret's default type. */
const INCIDENTAL: Fields = { "f:metadata": { "f:annotations": { [LAST_APPLIED]: {} } }, "f:type": {} };

function union(left: Fields, right: Fields): Fields {
  const all = { ...left };
  for (const [step, inner] of Object.entries(right)) all[step] = union(left[step] ?? {}, inner);
  return all;
}

/** What a manager applied as a Secret's `stringData` is stored in `data`. */
function fieldsOf({ fieldsV1 }: ManagedFieldsEntry): Fields {
  const { "f:stringData": strings, ...fields } = (fieldsV1 ?? {}) as Fields;
  return strings ? union(fields, { "f:data": strings }) : fields;
}

/** A list item of which something remains keeps itself and its key, or the server would drop it whole. */
function without(fields: Fields, taken: Fields, step = ""): Fields {
  const key = step.startsWith("k:") ? Object.keys(JSON.parse(step.slice(2))).map((name) => `f:${name}`) : [];
  const frame = Object.entries(fields).filter(([name]) => name === "." || key.includes(name));
  const rest = Object.entries(fields).flatMap(([name, inner]): [string, Fields][] => {
    if (name === "." || key.includes(name)) return [];
    const other = taken[name];
    const remains = other ? without(inner, other, name) : inner;
    return other && Object.keys(remains).length === 0 ? [] : [[name, remains]];
  });
  return rest.length > 0 ? Object.fromEntries([...frame, ...rest]) : {};
}

export function isAddonManager({ manager, subresource }: ManagedFieldsEntry): boolean {
  return manager === ADDON.fieldManager && !subresource;
}

/** Whether `kubectl apply` wrote these fields, on either side, or would take them for its own. */
export function isKubectlApply(entry: ManagedFieldsEntry): boolean {
  const { manager = "", operation, subresource } = entry;
  if (subresource) return false;
  if (manager === "kubectl-client-side-apply" || (manager === "kubectl" && operation === "Apply")) return true;
  const hasCopy = valueAt(entry.fieldsV1, ["f:metadata", "f:annotations", LAST_APPLIED]) !== undefined;
  return hasCopy && /^(kubectl|before-first-apply)/.test(manager);
}

/** The managers that own a part of the object. A status, a scale and finalizers are no part of what was declared. */
export function owningManagers({ managedFields = [] }: ObjectMeta): ManagedFieldsEntry[] {
  return managedFields.filter((entry) => {
    const fields = without(fieldsOf(entry), isKubectlApply(entry) ? INCIDENTAL : {});
    const { "f:status": _status, "f:metadata": metadata = {}, ...body } = fields;
    const declared = [...Object.keys(body), ...Object.keys(metadata).filter((name) => name !== "f:finalizers")];
    return !entry.subresource && declared.length > 0;
  });
}

/**
 * The managers after the add-on has taken over from `kubectl apply`, or undefined if nothing changes. With `all` it
 * takes every field, so that the next apply removes those that the YAML lacks. Otherwise it takes those that both own.
 */
export function managersAfterTakeover(
  { managedFields = [] }: ObjectMeta,
  all: boolean,
): ManagedFieldsEntry[] | undefined {
  const applied = managedFields.find((entry) => isAddonManager(entry) && entry.operation === "Apply");
  const absorbed = managedFields.filter((entry) => isAddonManager(entry) || (all && isKubectlApply(entry)));
  const fieldsV1 = absorbed.map(fieldsOf).reduce(union, {});
  const model = applied ?? absorbed[0];
  if (!model) return undefined;
  // Keeping kubectl's time would make `ownsWhole` conclude that the add-on created the object.
  const time = applied?.time;
  const next = managedFields.flatMap((entry): ManagedFieldsEntry[] => {
    if (entry === model) return [{ ...entry, manager: ADDON.fieldManager, operation: "Apply", time, fieldsV1 }];
    if (absorbed.includes(entry)) return [];
    if (!isKubectlApply(entry)) return [entry];
    const rest = without(fieldsOf(entry), fieldsV1);
    return Object.keys(rest).length > 0 ? [{ ...entry, fieldsV1: rest }] : [];
  });
  return jsonEqual(next, managedFields) ? undefined : next;
}

/** Whether the object is the add-on's alone, so that a removal may delete it. */
export function ownsWhole(live: ObjectMeta): boolean {
  const stated = live.annotations?.[ADDON.owns];
  if (stated !== undefined) return stated === "whole";
  // Release 0.1.0 wrote no annotation. A manager's time is that of its last change, so it may still show who came first.
  const ours = live.managedFields?.find(isAddonManager);
  const created = live.creationTimestamp ?? "";
  const cameLater = ({ time = "" }: ManagedFieldsEntry): boolean => ours?.time === created && time > created;
  return ours !== undefined && owningManagers(live).every((entry) => isAddonManager(entry) || cameLater(entry));
}

/** Whether a manifest says more than metadata and keys of data, which several field managers often share in one object. */
export function hasBody(manifest: Record<string, unknown>): boolean {
  const shared = ["apiVersion", "kind", "metadata", "data", "binaryData", "stringData", "type", "immutable"];
  return Object.entries(manifest).some(
    ([field, value]) => !shared.includes(field) && value != null && !(isObject(value) && jsonEqual(value, {})),
  );
}
