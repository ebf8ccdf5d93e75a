import { groupKind, groupOf } from "../addons/model/objects.ts";
import { ADDON_GROUP } from "../api/addons.ts";
import { previews } from "../api/schemas/preview.ts";
import { stateStores } from "../api/schemas/state-store.ts";
import { CAPI_GROUP } from "../kinds/capi.ts";
import { configMaps, namespaces, secrets, serviceAccounts } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { ignoring } from "../kube/errors.ts";
import type { KubeObject, Resource } from "../kube/resource.ts";
import { resource } from "../kube/resource.ts";

export const MOVE_HIERARCHY_LABEL = "clusterctl.cluster.x-k8s.io/move-hierarchy";
const CLUSTERCTL = "clusterctl.cluster.x-k8s.io";

/** A kind that an export can hold. */
export interface CarriedKind {
  /** In the version that the server prefers. */
  resource: Resource<KubeObject>;
  apiVersions: string[];
  namespaced: boolean;
  /** Those of its CRD. */
  labels?: Record<string, string>;
}

/** By `groupKind`. */
export type CarriedKinds = Map<string, CarriedKind>;

/** For `.catch` on a read of that kind: returns if the caller can do without what it may not read. */
export type OnUnreadable = (resource: Resource<unknown>) => (error: unknown) => undefined;

type Typed = { apiVersion: string; kind: string };

export const sameKind = (a: Typed, b: Typed): boolean => a.kind === b.kind && groupKind(a) === groupKind(b);

const CORE: Resource<KubeObject>[] = [namespaces, secrets, configMaps, serviceAccounts];
export const crdResource = resource("apiextensions.k8s.io/v1", "CustomResourceDefinition");

/** The CRDs of these groups count without clusterctl's label, which an installation by other means may lack. */
function isClusterApiGroup(group: string): boolean {
  return group === ADDON_GROUP || (`.${group}`.endsWith(`.${CAPI_GROUP}`) && group !== CLUSTERCTL);
}

/** Needs no server. A preview is temporary, and a store is never imported, since it is given a copy of every state. */
export function mayBeCarried(type: Typed): boolean {
  const group = groupOf(type.apiVersion);
  if (!group) return CORE.some((core) => sameKind(core, type));
  const builtIn = !group.includes(".") || group.endsWith(".k8s.io");
  return !builtIn && group !== CLUSTERCTL && ![previews, stateStores].some((own) => sameKind(own, type));
}

interface ApiGroups {
  /** The versions are in the order of preference. */
  groups?: { name: string; versions: { groupVersion: string }[] }[];
}

interface ApiResources {
  resources: { name: string; kind: string; namespaced: boolean }[];
}

/** The kinds that `clusterctl move` looks at, and the Namespaces and ServiceAccounts that it leaves to the user. */
export async function discoverCarriedKinds(kube: Kube, unreadable: OnUnreadable): Promise<CarriedKinds> {
  const crds = await kube
    .list(crdResource, { labelSelector: CLUSTERCTL, metadataOnly: true })
    .catch(unreadable(crdResource));
  const labelled = new Map(crds?.items.map(({ metadata }) => [metadata.name, metadata.labels]));
  const labelledGroups = new Set(labelled.keys().map((name) => name.slice(name.indexOf(".") + 1)));
  const kinds: CarriedKinds = new Map(
    CORE.map((core) => [groupKind(core), { resource: core, apiVersions: ["v1"], namespaced: core !== namespaces }]),
  );
  const { groups = [] } = await kube.request<ApiGroups>({ method: "GET", path: "/apis" });
  for (const { name: group, versions } of groups) {
    if (!isClusterApiGroup(group) && !labelledGroups.has(group)) continue;
    for (const { groupVersion: apiVersion } of versions) {
      const path = `/apis/${apiVersion}`;
      const served = await kube.request<ApiResources>({ method: "GET", path }).catch(ignoring(404));
      for (const { name: plural, kind, namespaced } of served?.resources ?? []) {
        const [found, labels] = [{ apiVersion, kind, plural }, labelled.get(`${plural}.${group}`)];
        if (plural.includes("/") || !mayBeCarried(found) || !(labels || isClusterApiGroup(group))) continue;
        const known = kinds.getOrInsert(groupKind(found), { resource: found, apiVersions: [], namespaced, labels });
        known.apiVersions.push(apiVersion);
      }
    }
  }
  return kinds;
}
