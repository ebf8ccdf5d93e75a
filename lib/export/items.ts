import { groupOf } from "../addons/model/objects.ts";
import { ANNOTATION, APPROVALS, finalizerOf, STATE_PROTECTION, UNTIL_RECOVERED } from "../api/keys.ts";
import type { TerraformObject } from "../api/kinds.ts";
import { isObject } from "../encoding/json.ts";
import { CAPI_GROUP, clusters, machines } from "../kinds/capi.ts";
import { ADAPTERS, ownerOf } from "../kinds/index.ts";
import { namespaces, type Secret, secrets, serviceAccounts } from "../kube/builtin.ts";
import { annotationPath, valueAt, withSoleOwner } from "../kube/managed-fields.ts";
import type { KubeObject, ObjectMeta, Resource } from "../kube/resource.ts";
import { hasAnnotation } from "../kube/resource.ts";
import { recordIn } from "../state/records.ts";
import { PIN_ANNOTATIONS, pinOf, TEMPORARY_PIN_ANNOTATIONS } from "../workspace/inputs/pin.ts";
import { backupName, inputsName, overflowName, stateName, type WorkspaceRef } from "../workspace/resources/names.ts";
import { sameKind } from "./kinds.ts";

/** One object of an export. It has all of its fields but the status, and its owner references have no UID. */
export interface ExportItem {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  spec?: object;
  type?: string;
  data?: Record<string, string>;
}

export const TEMPLATE_RESOURCES = ADAPTERS.map(({ template }) => template.resource);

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
  ANNOTATION.remediateMachine,
  ANNOTATION.remediationRequested,
];

export function withAnnotations<T extends KubeObject>(object: T, changes: Record<string, string | undefined>): T {
  const kept = Object.entries({ ...object.metadata.annotations, ...changes }).filter(([, text]) => text !== undefined);
  const annotations = kept.length > 0 ? Object.fromEntries(kept) : undefined;
  return { ...object, metadata: { ...object.metadata, annotations } };
}

export function withoutAnnotations<T extends KubeObject>(object: T, keys: string[]): T {
  const present = keys.filter((key) => hasAnnotation(object, key));
  const metadata = { ...object.metadata };
  for (const key of present) metadata.managedFields &&= withSoleOwner(metadata, annotationPath(key), "");
  return withAnnotations({ ...object, metadata }, Object.fromEntries(present.map((key) => [key, undefined])));
}

const nonEmpty = <T>(list: T[] | undefined): T[] | undefined => (list?.length ? list : undefined);

/** A copy has no deletionTimestamp. So these kinds get an annotation, or they would rebuild what their deletion destroyed. */
const MAKE_MACHINES = ["Cluster", "MachineDeployment", "MachineSet", "MachinePool", "Machine"];

function portableMeta(type: Resource<unknown>, metadata: ObjectMeta): ObjectMeta {
  const { name, namespace, labels, ownerReferences, managedFields, deletionTimestamp } = metadata;
  // Nobody would ever remove another controller's finalizer from the copy. Cluster API adds its own again.
  const own = sameKind(type, secrets) ? STATE_PROTECTION : finalizerOf(type.kind);
  // The copy is one Machine too many for its owner, which must then delete this one and no other.
  const leaving = sameKind(type, machines) && { [ANNOTATION.deleteMachine]: "true" };
  const deleting = deletionTimestamp && groupOf(type.apiVersion) === CAPI_GROUP && MAKE_MACHINES.includes(type.kind);
  return {
    name,
    namespace,
    labels,
    annotations: deleting
      ? { ...metadata.annotations, ...leaving, [ANNOTATION.deleting]: "true" }
      : metadata.annotations,
    finalizers: metadata.finalizers?.includes(own) ? [own] : undefined,
    ownerReferences: nonEmpty(ownerReferences?.map(({ uid: _, ...owner }) => owner)) as ObjectMeta["ownerReferences"],
    // The topology controller compares by server-side apply, and starts a rollout if a template's fields are another's.
    managedFields: nonEmpty(managedFields?.filter((entry) => !entry.subresource).map(({ time: _, ...entry }) => entry)),
  };
}

/** An object with nothing that ties it to one management cluster. Both an export and an import pass it through here. */
export function toExportItem(
  type: Resource<unknown>,
  object: KubeObject & Partial<ExportItem> & { status?: unknown },
): ExportItem {
  const { apiVersion, kind } = type;
  const { apiVersion: _version, kind: _kind, status: _status, metadata, ...body } = object;
  const { name, labels, annotations = {} } = metadata;
  if (sameKind(type, namespaces)) return { apiVersion, kind, metadata: { name, labels } };
  const item: ExportItem = { apiVersion, kind, metadata: portableMeta(type, metadata), ...body };
  if (isWorkspaceSecret(item)) {
    const own = { ...item.metadata, ownerReferences: undefined, managedFields: undefined };
    return withoutAnnotations({ apiVersion, kind, metadata: own, type: "Opaque", data: item.data }, TRANSIENT);
  }
  const ownPause = annotations[ANNOTATION.importing] === "paused";
  const isCluster = sameKind(type, clusters);
  const dropped = [
    ...TRANSIENT,
    ...(ownPause && !isCluster ? [ANNOTATION.paused] : []),
    ...(annotations[ANNOTATION.skipRemediation] === UNTIL_RECOVERED ? [ANNOTATION.skipRemediation] : []),
  ];
  const resumed = ownPause && isCluster && { spec: { ...item.spec, paused: undefined } };
  // These name tokens of the old management cluster.
  const tokenless = sameKind(type, serviceAccounts) && { secrets: undefined };
  return withoutAnnotations({ ...item, ...resumed, ...tokenless }, dropped);
}

/** A state, a backup or a record, which an import writes by rules of their own. */
export function isWorkspaceSecret(item: ExportItem): boolean {
  return sameKind(item, secrets) && ownerOf(item.metadata) !== undefined;
}

/** In an export a pin is temporary exactly when it has a temporary pin's annotations. */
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
