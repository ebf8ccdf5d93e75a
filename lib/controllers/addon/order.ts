import type { AddonOrder } from "../../addons/model/decide.ts";
import { awaitsRollout } from "../../addons/model/decide.ts";
import { cycleOf, dependentsOf, namedAddon } from "../../addons/model/dependencies.ts";
import { addonInputHash } from "../../addons/model/inputs.ts";
import { isPresent } from "../../addons/model/record.ts";
import type { Addon } from "../../api/addons.ts";
import type { Cluster } from "../../kinds/capi.ts";
import type { Kube } from "../../kube/client.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { AddonInputReader } from "./inputs.ts";
import { StoredAddonRecord } from "./records.ts";

/** Its status may be from before a source that it shares with its dependents changed. */
async function isReady(reader: AddonInputReader, addon: Addon, cluster?: Cluster): Promise<boolean> {
  const { metadata, status } = addon;
  if (metadata.deletionTimestamp || conditionOf(status, "Ready")?.status !== "True") return false;
  if (status?.observedGeneration !== metadata.generation) return false;
  const inputs = await reader.read(addon, cluster);
  return awaitsRollout({ addon, inputs }) || status?.appliedInputHash === addonInputHash(inputs);
}

/** Where an add-on stands among the others of its cluster. The records of its dependents are read only when it is `unwanted`. */
export async function observeOrder(
  { kube, reader, siblings }: { kube: Kube; reader: AddonInputReader; siblings: Addon[] },
  addon: Addon,
  cluster: Cluster | undefined,
  unwanted: boolean,
): Promise<AddonOrder> {
  const order: AddonOrder = { cycle: cycleOf(addon, siblings), dependents: [] };
  for (const { name } of addon.spec.dependsOn ?? []) {
    const found = namedAddon(name, siblings);
    if (found && (await isReady(reader, found, cluster))) continue;
    order.awaited = { name: found?.metadata.name ?? name, exists: found !== undefined };
    break;
  }
  for (const other of unwanted ? dependentsOf(addon, siblings) : []) {
    const { value } = await StoredAddonRecord.read(kube, other);
    if (value.open || isPresent(value)) order.dependents.push(other.metadata.name);
  }
  return order;
}
