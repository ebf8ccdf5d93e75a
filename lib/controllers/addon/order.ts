import type { AddonOrder } from "../../addons/model/decide.ts";
import { awaitsRollout } from "../../addons/model/decide.ts";
import { dependentsOf, namedAddon } from "../../addons/model/dependencies.ts";
import { addonInputHash } from "../../addons/model/inputs.ts";
import { isPresent } from "../../addons/model/record.ts";
import type { Addon } from "../../api/addons.ts";
import type { Kube } from "../../kube/client.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { ReadInputs } from "./inputs.ts";
import { StoredAddonRecord } from "./records.ts";

/** Its status may be from before a source that it shares with its dependents changed. */
async function isReady(read: ReadInputs, addon: Addon): Promise<boolean> {
  const { metadata, status } = addon;
  if (metadata.deletionTimestamp || conditionOf(status, "Ready")?.status !== "True") return false;
  if (status?.observedGeneration !== metadata.generation) return false;
  const inputs = await read(addon);
  return awaitsRollout({ addon, inputs }) || status?.appliedInputHash === addonInputHash(inputs);
}

/** The first of the add-on's dependencies that is not ready. */
export async function awaitedDependency(
  read: ReadInputs,
  addon: Addon,
  siblings: Addon[],
): Promise<AddonOrder["awaited"]> {
  for (const { name } of addon.spec.dependsOn ?? []) {
    const found = namedAddon(name, siblings);
    if (!found || !(await isReady(read, found)))
      return { name: found?.metadata.name ?? name, exists: found !== undefined };
  }
  return undefined;
}

/** The names of those that depend on the add-on, and have something applied. */
export async function appliedDependents(kube: Kube, addon: Addon, siblings: Addon[]): Promise<string[]> {
  const names: string[] = [];
  for (const other of dependentsOf(addon, siblings)) {
    const { value } = await StoredAddonRecord.read(kube, other);
    if (value.open || isPresent(value)) names.push(other.metadata.name);
  }
  return names;
}
