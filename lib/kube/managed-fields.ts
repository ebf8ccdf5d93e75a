import { isObject } from "../encoding/json.ts";
import type { ObjectMeta } from "./resource.ts";

export type ManagedFieldsEntry = NonNullable<ObjectMeta["managedFields"]>[number];
export type FieldPath = readonly string[];

export function annotationPath(key: string): FieldPath {
  return ["metadata", "annotations", key];
}

export function valueAt(value: unknown, path: FieldPath): unknown {
  return path.reduce((parent, key) => (isObject(parent) ? parent[key] : undefined), value);
}

/** The entries of `managedFields` that own a field. */
export function fieldOwners({ managedFields = [] }: ObjectMeta, path: FieldPath): ManagedFieldsEntry[] {
  const keys = path.map((key) => `f:${key}`);
  return managedFields.filter(({ fieldsV1 }) => valueAt(fieldsV1, keys) !== undefined);
}

/** The `managedFields` that still tell who owns one field, and nothing else. */
export function managedFieldsFor(metadata: ObjectMeta, path: FieldPath): ManagedFieldsEntry[] {
  const fieldsV1 = path.reduceRight<object>((inner, key) => ({ [`f:${key}`]: inner }), {});
  return fieldOwners(metadata, path).map(({ manager }) => ({ manager, fieldsV1 }));
}

function without(fields: unknown, [key, ...rest]: FieldPath): object | undefined {
  if (key === undefined || !isObject(fields)) return undefined;
  const { [`f:${key}`]: inner, ...others } = fields;
  const left = without(inner, rest);
  const kept = left ? { ...others, [`f:${key}`]: left } : others;
  return Object.keys(kept).length > 0 ? kept : undefined;
}

/** The `managedFields` in which only `keeper` owns the field. Server-side apply has no verb for that. */
export function withSoleOwner(
  { managedFields = [] }: ObjectMeta,
  path: FieldPath,
  keeper: string,
): ManagedFieldsEntry[] {
  return managedFields.flatMap((entry) => {
    const fieldsV1 = entry.manager === keeper ? entry.fieldsV1 : without(entry.fieldsV1, path);
    return fieldsV1 ? [{ ...entry, fieldsV1 }] : [];
  });
}
