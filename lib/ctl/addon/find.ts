import { type Addon, addons } from "../../api/addons.ts";
import { objectName } from "../../api/schemas/fields.ts";
import { UsageError } from "../../term/usage-error.ts";
import type { Ctl } from "../context.ts";
import { addonNameIn, mustGet, type NamedObject } from "../refs.ts";

export async function findAddon(ctl: Ctl, text: string): Promise<NamedObject<Addon>> {
  const name = addonNameIn(text) ?? text;
  if (!objectName.safeParse(name).success) throw new UsageError(`"${text}" is not the name of a KubernetesApply`);
  return { resource: addons, object: await mustGet(ctl, addons, name), name: `addon/${name}` };
}
