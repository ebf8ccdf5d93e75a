import { type Addon, addons } from "../../api/addons.ts";
import { objectName } from "../../api/schemas/fields.ts";
import { UsageError } from "../../core/usage.ts";
import type { Ctl } from "../../ctl/context.ts";
import { mustGet, type Subject } from "../../ctl/refs.ts";

export async function findAddon(ctl: Ctl, text: string): Promise<Subject<Addon>> {
  const name = text.replace(/^addon\//i, "");
  if (!objectName.safeParse(name).success) throw new UsageError(`"${text}" is not the name of a KubernetesApply`);
  return { resource: addons, object: await mustGet(ctl, addons, name), name: `addon/${name}` };
}
