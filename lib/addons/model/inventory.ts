import { z } from "zod";
import { ADDON } from "../../api/addons.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import { groupKind, isNamespaceOrCrd, type ObjectRef, objectRef } from "./objects.ts";

/** An object that is, or may be, in the target cluster. It has no UID until its apply has returned. */
export const inventoryEntry = objectRef.extend({
  /** A command applied it, so it has no tracking label. */
  printed: z.boolean().optional(),
});
export type InventoryEntry = z.infer<typeof inventoryEntry>;

/** Leaves out the API version, which can change while the object stays the same. */
export function inventoryKey(object: ObjectRef): string {
  return `${groupKind(object)}/${object.namespace ?? ""}/${object.name}`;
}

export function mergeInventory(inventory: InventoryEntry[], more: InventoryEntry[]): InventoryEntry[] {
  const all = new Map(inventory.map((known) => [inventoryKey(known), known]));
  for (const added of more)
    all.set(inventoryKey(added), { ...added, uid: added.uid ?? all.get(inventoryKey(added))?.uid });
  return [...all.values()];
}

/** The entries that are no longer in the YAML. A command may print only what it changed, so its objects are never among them. */
export function entriesToPrune(inventory: InventoryEntry[], current: InventoryEntry[]): InventoryEntry[] {
  const keys = new Set(current.map(inventoryKey));
  return inventory.filter((known) => !known.printed && !keys.has(inventoryKey(known)));
}

/** Whether an add-on may remove what it finds under an entry's name. One object can have names in two API groups. */
export function mayRemove(name: string, known: InventoryEntry, live: ObjectMeta, current: InventoryEntry[]): boolean {
  if (isNamespaceOrCrd(known) || live.annotations?.[ADDON.downPolicy] === "keep") return false;
  if (current.some(({ uid }) => uid === live.uid)) return false;
  const owner = live.labels?.[ADDON.label];
  return owner === undefined ? known.printed === true && known.uid === live.uid : owner === labelValue(name);
}
