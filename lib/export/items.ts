import { ADDON, addonSets, addons, imageMaps } from "../api/addons.ts";
import { ANNOTATION, APPROVALS, finalizerOf, STATE_PROTECTION } from "../api/keys.ts";
import { identities, type TerraformObject, terraformPolicies } from "../api/kinds.ts";
import { isObject } from "../encoding/json.ts";
import { ADAPTERS, ownerOf } from "../kinds/index.ts";
import { configMaps, namespaces, type Secret, secrets } from "../kube/builtin.ts";
import { valueAt } from "../kube/managed-fields.ts";
import type { KubeObject, ObjectMeta, Resource } from "../kube/resource.ts";
import { recordIn } from "../state/records.ts";
import { PIN_ANNOTATIONS, pinOf, TEMPORARY_PIN_ANNOTATIONS } from "../workspace/inputs/pin.ts";
import { backupName, inputsName, overflowName, stateName, type WorkspaceRef } from "../workspace/resources/names.ts";

/** One object of an export. */
export interface ExportItem {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  spec?: object;
  type?: string;
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
}

export const TEMPLATE_RESOURCES = ADAPTERS.map(({ template }) => template.resource);

/** What is no part of a cluster, machine or pool, in the order in which it is created. A set must find its add-ons there. */
export const SHARED_RESOURCES: Resource<KubeObject>[] = [
  namespaces,
  identities,
  terraformPolicies,
  ...TEMPLATE_RESOURCES,
  configMaps,
  secrets,
  imageMaps,
  addons,
  addonSets,
];

/** An inventory, or a source of manifests. */
export function isAddonSecret({ metadata }: ExportItem): boolean {
  const { name, labels = {} } = metadata;
  const record = ADDON.label in labels && /^captf-addon-[0-9a-f]{16}$/.test(name);
  return !ownerOf(metadata) && (record || labels[ADDON.source] === "true");
}

/** Requests and markers that have a meaning only where and when they were set. */
const TRANSIENT: string[] = [
  ...APPROVALS,
  ANNOTATION.approvedBy,
  ANNOTATION.forceAdmit,
  ANNOTATION.run,
  ANNOTATION.restoreState,
  ANNOTATION.blockMove,
  ANNOTATION.deleteForMove,
  ANNOTATION.released,
  ANNOTATION.lastApplied,
  ANNOTATION.importing,
  ANNOTATION.imported,
  ANNOTATION.storeOwner,
];

export function withAnnotations<T extends KubeObject>(object: T, changes: Record<string, string | undefined>): T {
  const kept = Object.entries({ ...object.metadata.annotations, ...changes }).filter(([, text]) => text !== undefined);
  const annotations = kept.length > 0 ? Object.fromEntries(kept) : undefined;
  return { ...object, metadata: { ...object.metadata, annotations } };
}

export function withoutAnnotations<T extends KubeObject>(object: T, keys: string[]): T {
  return withAnnotations(object, Object.fromEntries(keys.map((key) => [key, undefined])));
}

/** An object with nothing that ties it to one management cluster. Both an export and an import pass it through here. */
export function toExportItem(
  { apiVersion, kind }: Resource<unknown>,
  object: KubeObject & Partial<ExportItem>,
): ExportItem {
  const { name, namespace, labels, annotations } = object.metadata;
  if (kind === namespaces.kind) return { apiVersion, kind, metadata: { name, labels } };
  // Nobody would ever remove another controller's finalizer from the copy.
  const own = kind === secrets.kind ? STATE_PROTECTION : finalizerOf(kind);
  const finalizers = object.metadata.finalizers?.includes(own) ? [own] : undefined;
  const { spec, data, binaryData } = object;
  const body =
    kind === secrets.kind ? { type: "Opaque", data } : kind === configMaps.kind ? { data, binaryData } : { spec };
  const item = { apiVersion, kind, metadata: { name, namespace, labels, annotations, finalizers }, ...body };
  const ownPause = annotations?.[ANNOTATION.importing] === "paused" ? [ANNOTATION.paused] : [];
  return withoutAnnotations(item, [...TRANSIENT, ...ownPause]);
}

/** Field managers are not exported, so in an export a pin is temporary exactly when it has a temporary pin's annotations. */
export function withPlainPin(object: TerraformObject): TerraformObject {
  const meaning = pinOf(object)?.is;
  if (meaning === "admitted") return object;
  return withoutAnnotations(object, meaning === "held" ? TEMPORARY_PIN_ANNOTATIONS : PIN_ANNOTATIONS);
}

export type SecretPurpose = "overflow" | "record" | "backup" | "state";

/** What a Secret of this name is to an object, if it is one that an export carries. */
export function purposeOf(ref: WorkspaceRef, name: string): SecretPurpose | undefined {
  const is = (prefix: string, rest: RegExp): boolean => name.startsWith(prefix) && rest.test(name.slice(prefix.length));
  if (name === inputsName(ref)) return "record";
  if (is(overflowName(ref, ""), /^[0-9a-f]{16}$/)) return "overflow";
  if (is(backupName(ref, ""), /^\d+(-part-\d+)?$/)) return "backup";
  return is(stateName(ref), /^(-part-\d+)?$/) ? "state" : undefined;
}

/** The names of the identities that an object, a template or a record runs with. */
export function identitiesOf(item: ExportItem): string[] {
  const spec = valueAt(item.spec, ["template", "spec"]) ?? item.spec;
  const named = [spec, isObject(spec) && spec.defaults].map((part) => valueAt(part, ["identityRef", "name"]));
  return [...named, recordIn(item as Secret)?.identity].filter((name) => typeof name === "string");
}
