import { readCards, serves } from "../observe/manager-info.ts";
import { type Look, observeOnce } from "../observe/once.ts";
import type { Settings } from "../workspace/snapshot.ts";
import type { Ctl } from "./context.ts";
import { unlessForbidden } from "./errors.ts";
import type { Target } from "./refs.ts";

/** Those of a manager that is given no flags. */
export const DEFAULT_SETTINGS: Settings = {
  retryBaseDelay: 30_000,
  driftInterval: 1_800_000,
  holdFirstApply: false,
  stateBackups: 5,
  clusterOperationGate: true,
  runnerImage: "",
  runnerEvents: true,
};

async function settingsFor({ kube }: Ctl, { object: { metadata } }: Target, unseen: string[]): Promise<Settings> {
  const what = "the manager's flags (their defaults are assumed)";
  const cards = await readCards(kube).catch(unlessForbidden(unseen, what));
  const serving = cards?.filter((card) => serves(card, metadata));
  const card = serving?.find(({ scope }) => scope.namespace || scope.watchFilter) ?? serving?.[0];
  if (cards && !card) unseen.push(`${what}: no manager has announced itself for this object.`);
  return card?.settings ?? DEFAULT_SETTINGS;
}

/** What the manager would observe of the object now. */
export async function lookAt(ctl: Ctl, target: Target, unseen: string[]): Promise<Look> {
  return observeOnce(ctl.kube, await settingsFor(ctl, target, unseen), target.role, target.object);
}
