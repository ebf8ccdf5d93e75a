import { disableSources } from "../addons/model/disable.ts";
import { addonRecordKey } from "../addons/model/record.ts";
import { sourceRefs } from "../addons/model/sources.ts";
import { isMemberOf } from "../addons/set/members.ts";
import type { ApplySpec } from "../api/addons.ts";
import { addonSets, addons, imageMaps } from "../api/addons.ts";
import { configMaps, secrets } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { ignoringUnserved } from "../kube/discovery.ts";
import type { KubeObject, Resource } from "../kube/resource.ts";
import { keyOf } from "../kube/resource.ts";
import type { ExportItem } from "./items.ts";
import { isAddonSecret, toExportItem } from "./items.ts";

/** The ConfigMaps, Secrets and ImageMaps that a spec names. */
function referredBy(spec: ApplySpec): [Resource<KubeObject>, string][] {
  return [
    ...sourceRefs(spec).map(({ kind, name }) => [kind === "Secret" ? secrets : configMaps, name]),
    ...disableSources(spec).map(({ name }) => [configMaps, name]),
    ...(spec.imageMaps ?? []).map((name) => [imageMaps, name]),
  ] as [Resource<KubeObject>, string][];
}

/** The add-ons of a cluster, or of all, with their inventories, their sets and what those read. */
export async function exportAddons(
  kube: Kube,
  { namespace, cluster }: { namespace?: string; cluster?: string },
): Promise<ExportItem[]> {
  const list = async <T extends KubeObject>(resource: Resource<T>): Promise<T[]> => {
    const listed = await kube.list(resource, { namespace }).catch(ignoringUnserved(kube, resource));
    return listed?.items.filter(({ metadata }) => !metadata.deletionTimestamp) ?? [];
  };
  const own = (await list(addons)).filter(({ spec }) => !cluster || spec.clusterName === cluster);
  const sets = (await list(addonSets)).filter((set) => !cluster || own.some((addon) => isMemberOf(set, addon)));
  const items = [
    ...own.map((addon) => toExportItem(addons, addon)),
    ...sets.map((set) => toExportItem(addonSets, set)),
  ];
  const named = [
    ...own.map(({ metadata, spec }) => ({
      metadata,
      more: [...referredBy(spec), [secrets, addonRecordKey(metadata).name] as const],
    })),
    ...sets.map(({ metadata, spec }) => ({ metadata, more: referredBy(spec.template.spec) })),
  ];
  const seen = new Set<string>();
  for (const { metadata, more } of named)
    for (const [resource, name] of more) {
      const key = { namespace: metadata.namespace, name };
      if (seen.has(`${resource.kind} ${keyOf(key)}`)) continue;
      seen.add(`${resource.kind} ${keyOf(key)}`);
      const found = await kube.get(resource, key);
      const item = found && toExportItem(resource, found);
      // An add-on can name any Secret, and only one that is labelled for it is its own.
      if (item && (resource !== secrets || isAddonSecret(item))) items.push(item);
    }
  return items;
}
