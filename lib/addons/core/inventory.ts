import { z } from "zod";
import { ADDON } from "../../api/addons.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import { labelValue } from "../../workspace/resources/names.ts";
import { groupKind, type Identity, identity, isFoundation } from "./objects.ts";

/** Something that is, or may be, in the target. It has no UID until its apply has been answered. */
export const entry = identity.extend({
  /** A command applied it, so it has no tracking label. */
  printed: z.boolean().optional(),
});
export type Entry = z.infer<typeof entry>;

/** Without the version, so that a new one makes no other object. */
export function keyOfEntry(object: Identity): string {
  return `${groupKind(object)}/${object.namespace ?? ""}/${object.name}`;
}

export function including(inventory: Entry[], more: Entry[]): Entry[] {
  const all = new Map(inventory.map((known) => [keyOfEntry(known), known]));
  for (const added of more) all.set(keyOfEntry(added), { ...added, uid: added.uid ?? all.get(keyOfEntry(added))?.uid });
  return [...all.values()];
}

/** What has left the YAML. A command may print only what it changed, so its objects are never among them. */
export function leftBehind(inventory: Entry[], current: Entry[]): Entry[] {
  const keys = new Set(current.map(keyOfEntry));
  return inventory.filter((known) => !known.printed && !keys.has(keyOfEntry(known)));
}

/** Whether an add-on may remove what it finds under an entry's name. One object can have names in two API groups. */
export function mayRemove(name: string, known: Entry, live: ObjectMeta, current: Entry[]): boolean {
  if (isFoundation(known) || live.annotations?.[ADDON.downPolicy] === "keep") return false;
  if (current.some(({ uid }) => uid === live.uid)) return false;
  const owner = live.labels?.[ADDON.label];
  return owner === undefined ? known.printed === true && known.uid === live.uid : owner === labelValue(name);
}
