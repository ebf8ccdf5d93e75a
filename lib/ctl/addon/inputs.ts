import type { DisableState } from "../../addons/model/disable.ts";
import { readDisableState } from "../../addons/model/disable.ts";
import type { YamlSource } from "../../addons/model/sources.ts";
import { decodeSource, selectSources } from "../../addons/model/sources.ts";
import type { ClusterValues } from "../../addons/model/values.ts";
import { clusterValuesOf } from "../../addons/model/values.ts";
import type { ApplySpec } from "../../api/addons.ts";
import type { Cluster } from "../../kinds/capi.ts";
import { valueAt } from "../../kube/managed-fields.ts";
import type { AddonFile } from "./file.ts";

export function fileDisableState(file: AddonFile, name: string): DisableState {
  return readDisableState(file.KubernetesApply.get(name)?.spec ?? {}, (source) => {
    const found = file.ConfigMap.get(source);
    return found && (found.data ?? {});
  });
}

/** Disabled add-ons are removed first, dependents before their dependencies. The others follow in dependency order. */
export function syncOrder(file: AddonFile): string[] {
  const names = [...file.KubernetesApply.keys()];
  const disabled = names.filter((name) => fileDisableState(file, name).state === "Disabled");
  return [...disabled.toReversed(), ...names.filter((name) => !disabled.includes(name))];
}

export function fileSources(file: AddonFile, spec: ApplySpec): YamlSource[] {
  const { sources, problem } = selectSources(spec, (kind, name) => {
    const found = file[kind].get(name);
    return found ? decodeSource(kind, { name }, found) : "is not in the file";
  });
  if (!sources) throw new Error(problem);
  return sources;
}

/** From the documents that `kubectl get` prints of a Cluster and its TerraformCluster. */
export function fileValues(file: AddonFile, { substitute }: ApplySpec): ClusterValues | undefined {
  if (!substitute) return undefined;
  const [cluster] = file.Cluster.values();
  if (!cluster) throw new Error("substitute needs a Cluster in the file, and for exports a TerraformCluster");
  const [infraCluster] = file.TerraformCluster.values();
  const exports = valueAt(infraCluster, ["status", "exports"]) ?? {};
  return clusterValuesOf(cluster as Cluster, { exports, plainExports: Object.keys(exports) });
}
