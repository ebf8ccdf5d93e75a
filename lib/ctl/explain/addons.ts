import type { Addon, AddonSet } from "../../api/addons.ts";
import { addons } from "../../api/addons.ts";
import { timestamp } from "../../encoding/text.ts";
import { addonRow, addonSetRow } from "../addon/status.ts";
import type { Ctl } from "../context.ts";
import { unlessForbidden } from "../errors.ts";
import { objectsOfCluster } from "../refs.ts";
import { addonRemedies, addonSetRemedies } from "../remedies/addons.ts";
import type { Remedy } from "../remedies/remedy.ts";
import type { StatusRow } from "../tree.ts";
import type { Explanation } from "../views/explain.ts";
import { explanationOf } from "./objects.ts";

/** The add-on that a message of these reasons names first. */
const AWAITED_ADDON = /^Waiting for the add-ons? (?:that depend on it to be removed: )?([a-z0-9.-]*[a-z0-9])/;

function explanationFrom(
  ctl: Ctl,
  { object, ready, waiting }: Pick<StatusRow, "object" | "ready" | "waiting">,
  remedies: Remedy[],
  deeper?: Pick<Explanation, "chain" | "remedies" | "unseen">,
): Explanation {
  return {
    object,
    ready,
    observedAt: timestamp(ctl.now()),
    chain: [...(waiting ? [{ object, ...waiting }] : []), ...(deeper?.chain ?? [])],
    remedies: [...(deeper?.remedies ?? []), ...remedies],
    unseen: deeper?.unseen ?? [],
  };
}

async function clusterExplanation(ctl: Ctl, name: string): Promise<Pick<Explanation, "chain" | "remedies" | "unseen">> {
  const unseen: string[] = [];
  const related = await objectsOfCluster(ctl, ctl.namespace, name).catch(unlessForbidden(unseen, "the cluster"));
  const cluster = related?.find(({ adapter }) => !adapter.member);
  return cluster ? explanationOf(ctl, cluster) : { chain: [], remedies: [], unseen };
}

/** Uses only the status. The explanation of what it waits for is appended. `seen` has the add-ons that led here. */
export async function addonExplanationOf(ctl: Ctl, addon: Addon, seen: string[] = []): Promise<Explanation> {
  const row = addonRow(addon);
  const { waiting } = row;
  const remedies = waiting ? addonRemedies(addon, waiting, ctl.suggest()) : [];
  if (waiting?.waitsFor === "cluster")
    return explanationFrom(ctl, row, remedies, await clusterExplanation(ctl, addon.spec.clusterName));
  const name = AWAITED_ADDON.exec(waiting?.message ?? "")?.[1];
  const other = name && !seen.includes(name) && (await ctl.kube.get(addons, { namespace: ctl.namespace, name }));
  const deeper = other ? await addonExplanationOf(ctl, other, [...seen, row.name]) : undefined;
  return explanationFrom(ctl, row, remedies, deeper);
}

/** Where the rollout stands, and then why the first cluster that holds it up is not ready. */
export async function addonSetExplanationOf(ctl: Ctl, set: AddonSet): Promise<Explanation> {
  const row = addonSetRow(set);
  const [first] = row.pendingClusters;
  const aboutClusters = /^(Roll|Clusters)/.test(row.waiting?.reason ?? "");
  const key = { namespace: ctl.namespace, name: first?.addon ?? "" };
  const addon = aboutClusters && key.name ? await ctl.kube.get(addons, key) : undefined;
  const deeper = addon && (await addonExplanationOf(ctl, addon));
  return explanationFrom(ctl, row, row.waiting ? addonSetRemedies(set, row.waiting, ctl.suggest()) : [], deeper);
}
