import { addons } from "../../api/addons.ts";
import { timestamp } from "../../encoding/text.ts";
import { addonRow } from "../addon/status.ts";
import type { Ctl } from "../context.ts";
import { unlessForbidden } from "../errors.ts";
import { show } from "../print.ts";
import { mustGet, objectsOfCluster } from "../refs.ts";
import { addonRemedies } from "../remedies/addons.ts";
import { explainView } from "../views/explain.ts";
import { explanationOf } from "./explain.ts";

/** Uses only the status. If the add-on waits for its cluster, the cluster's explanation is appended. */
export async function explainAddon(ctl: Ctl, name: string): Promise<undefined> {
  const addon = await mustGet(ctl, addons, name);
  const { object, ready, waiting } = addonRow(addon);
  const unseen: string[] = [];
  const related =
    waiting?.waitsFor === "cluster"
      ? await objectsOfCluster(ctl, ctl.namespace, addon.spec.clusterName).catch(unlessForbidden(unseen, "the cluster"))
      : [];
  const cluster = related?.find(({ adapter }) => !adapter.member);
  const deeper = cluster && (await explanationOf(ctl, cluster));
  const explanation = {
    object,
    ready,
    observedAt: timestamp(ctl.now()),
    chain: [...(waiting ? [{ object, ...waiting }] : []), ...(deeper?.chain ?? [])],
    remedies: [
      ...(deeper?.remedies ?? []),
      ...(waiting ? addonRemedies(addon, waiting, ctl.suggest(ctl.namespace)) : []),
    ],
    unseen: [...unseen, ...(deeper?.unseen ?? [])],
  };
  show(ctl, explanation, explainView);
}
