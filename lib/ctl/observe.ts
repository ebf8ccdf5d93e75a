import { managesObject, readManagerInfos } from "../observe/manager-info.ts";
import { observeOnce, type SingleObservation } from "../observe/once.ts";
import { DEFAULT_SETTINGS } from "../workspace/default-settings.ts";
import type { ManagerSettings } from "../workspace/settings.ts";
import type { Ctl } from "./context.ts";
import { unlessForbidden } from "./errors.ts";
import type { TargetObject } from "./refs.ts";

async function settingsFor(
  { kube }: Ctl,
  { object: { metadata } }: TargetObject,
  unseen: string[],
): Promise<ManagerSettings> {
  const what = "the manager's flags (their defaults are assumed)";
  const managers = await readManagerInfos(kube).catch(unlessForbidden(unseen, what));
  const serving = managers?.filter((manager) => managesObject(manager, metadata));
  const manager = serving?.find(({ scope }) => scope.namespace || scope.watchFilter) ?? serving?.[0];
  if (managers && !manager) unseen.push(`${what}: no manager has announced itself for this object.`);
  return manager?.settings ?? DEFAULT_SETTINGS;
}

/** What the manager would observe of the object now. */
export async function observeTarget(ctl: Ctl, target: TargetObject, unseen: string[]): Promise<SingleObservation> {
  return observeOnce(ctl.kube, await settingsFor(ctl, target, unseen), target.adapter, target.object);
}
