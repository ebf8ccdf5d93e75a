import { ANNOTATION, LABEL } from "../../api/keys.ts";
import { isObject, jsonEqual } from "../../encoding/json.ts";
import { clusters } from "../../kinds/capi.ts";
import { ADAPTERS, findAdapter, shortName } from "../../kinds/index.ts";
import { configMaps } from "../../kube/builtin.ts";
import { ignoring } from "../../kube/errors.ts";
import { valueAt } from "../../kube/managed-fields.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { keyOf } from "../../kube/resource.ts";
import type { Ctl } from "../context.ts";
import type { FileChange } from "./changes.ts";
import { clusterClasses } from "./changes.ts";
import type { DiffEntry } from "./report.ts";

const at = (object: unknown, path: string): unknown => valueAt(object, path.split("."));

/** Fields that decide what an object is made from, in a way that only Cluster API's controllers can work out. */
const OPAQUE_FIELDS: Record<string, string[]> = {
  Cluster: ["spec.infrastructureRef", "spec.controlPlaneRef", "spec.topology"],
  MachinePool: ["spec.clusterName", "spec.template.spec.infrastructureRef", "spec.template.spec.bootstrap"],
};

function opaqueChanges({ resource, live, merged }: FileChange): string[] {
  const value = (object: unknown, path: string): unknown =>
    path === "spec.topology" ? { ...(at(object, path) as object), version: undefined } : at(object, path);
  const annotations = findAdapter(resource.kind)
    ? [ANNOTATION.pinnedDigest, ANNOTATION.clonedFrom, ANNOTATION.managedBy]
    : [];
  return [
    ...(OPAQUE_FIELDS[resource.kind] ?? []).filter((path) => !jsonEqual(value(live, path), value(merged, path))),
    ...annotations.filter((key) => live?.metadata.annotations?.[key] !== merged.metadata.annotations?.[key]),
  ];
}

function mentions(value: unknown, kind: string, name: string): boolean {
  if (isObject(value) && value.kind === kind && value.name === name) return true;
  return (isObject(value) || Array.isArray(value)) && Object.values(value).some((inner) => mentions(inner, kind, name));
}

/** The Clusters of a class, or of the classes that name a template, and those with an object that was made from it. */
async function reachedClusters({ kube }: Ctl, change: FileChange, notes: string[]): Promise<string[]> {
  const { resource, namespace, name } = change;
  const adapter = ADAPTERS.find(({ template }) => template.resource === resource);
  const classes = adapter
    ? ((await kube.list(clusterClasses, { namespace }).catch(ignoring(404)))?.items ?? [])
        .filter(({ spec }) => mentions(spec, resource.kind, name))
        .map(({ metadata }) => metadata.name)
    : [name];
  const everywhere = await kube.list(clusters, {}).catch(ignoring(403));
  if (!everywhere) notes.push(`You may not list Clusters everywhere, so only those in ${namespace} were looked for.`);
  const { items } = everywhere ?? (await kube.list(clusters, { namespace }));
  const ofClass = items.filter((cluster) => {
    const { name: named, namespace: home } = (at(cluster, "spec.topology.classRef") ?? {}) as Partial<ObjectKey>;
    return classes.includes(named ?? "") && (home || cluster.metadata.namespace) === namespace;
  });
  const cloned = (adapter ? (await kube.list(adapter.resource, { namespace, metadataOnly: true })).items : []).flatMap(
    ({ metadata }) => {
      const cluster = metadata.annotations?.[ANNOTATION.clonedFrom] === name && metadata.labels?.[LABEL.clusterName];
      return cluster ? `${namespace}/${cluster}` : [];
    },
  );
  return [...new Set([...ofClass.map(({ metadata }) => keyOf(metadata)), ...cloned])].sort();
}

/** Says so if a change, or a part of it, cannot be planned. */
export async function unplannedEntry(ctl: Ctl, change: FileChange): Promise<DiffEntry[]> {
  const { resource, namespace, name, live, merged } = change;
  const adapter = findAdapter(resource.kind);
  const object = adapter ? shortName(adapter.kind, name) : `${resource.kind.toLowerCase()}/${name}`;
  const notes: string[] = [];
  const unknown = (message: string, reaches?: string[]): DiffEntry[] => [
    { namespace, object, result: "unknown", message, notes, reaches },
  ];
  if (resource === configMaps) return [];
  if (!live) return unknown("It does not exist yet, and only what exists can be planned.");
  const edited = !jsonEqual(live.spec, merged.spec);
  if (resource === clusterClasses || resource.kind.endsWith("Template")) {
    if (!edited) return [];
    const message =
      resource === clusterClasses
        ? "Only Cluster API can work out what a class makes of each cluster, so their plans show after the merge."
        : "The API server refuses a change to a template's spec. Make a new template, and point its users at that.";
    return unknown(message, await reachedClusters(ctl, change, notes));
  }
  if (adapter && !adapter.mutable) return edited ? unknown("It is applied once, so no change to it is planned.") : [];
  const opaque = opaqueChanges(change);
  return opaque.length > 0
    ? unknown(`The change to ${opaque.join(", ")} cannot be planned, and is in no plan here.`)
    : [];
}
