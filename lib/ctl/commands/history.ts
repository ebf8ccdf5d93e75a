import { addons } from "../../api/addons.ts";
import { REPORTERS } from "../../catalog/events.ts";
import { compareText } from "../../encoding/text.ts";
import { clusters } from "../../kinds/capi.ts";
import { findAdapter, shortName } from "../../kinds/index.ts";
import { ownerReference } from "../../kinds/owners.ts";
import { type CoreEvent, coreEvents } from "../../kube/builtin.ts";
import { ignoring } from "../../kube/errors.ts";
import type { KubeObject, Resource } from "../../kube/resource.ts";
import type { Ctl } from "../context.ts";
import { show } from "../print.ts";
import { addonNameIn, resolveRef } from "../refs.ts";
import { type HistoryEntry, historyView } from "../views/history.ts";

function entryOf(event: CoreEvent): HistoryEntry {
  const { eventTime, lastTimestamp, metadata, reportingComponent, related } = event;
  const { type = "Normal", reason = "", message = "" } = event;
  const [source = reportingComponent ?? ""] =
    Object.entries(REPORTERS).find(([, name]) => name === reportingComponent) ?? [];
  const time = new Date(eventTime ?? lastTimestamp ?? metadata.creationTimestamp ?? 0).toISOString();
  return { time, source, type, reason, message, job: related?.name };
}

async function subjectOf(
  ctl: Ctl,
  text: string,
): Promise<{ resource: Resource<KubeObject>; name: string; shown: string }> {
  const addon = addonNameIn(text);
  if (addon) return { resource: addons, name: addon, shown: `kapp/${addon}` };
  const { adapter, name } = await resolveRef(ctl, text);
  return { resource: adapter.resource, name, shown: shortName(adapter.kind, name) };
}

/** It works for an object that is gone, for as long as the API server keeps its Events. */
export async function showHistory(
  ctl: Ctl,
  text: string,
  only: { since?: number; reason?: string[]; warnings: boolean },
): Promise<undefined> {
  const { kube, namespace } = ctl;
  const { resource, name, shown } = await subjectOf(ctl, text);
  const about = async (kind: string, of: string): Promise<CoreEvent[]> =>
    (await kube.list(coreEvents, { namespace, fieldSelector: `involvedObject.kind=${kind},involvedObject.name=${of}` }))
      .items;
  const [own, object] = await Promise.all([
    about(resource.kind, name),
    kube.get(resource, { namespace, name }).catch(ignoring(403)),
  ]);
  // ctl records a change to a whole cluster, such as a suspend, on the Cluster.
  const cluster =
    object && findAdapter(resource.kind)?.owner === clusters && ownerReference(object.metadata, clusters.kind)?.name;
  const audits = cluster
    ? (await about(clusters.kind, cluster)).filter(({ reportingComponent }) => reportingComponent === REPORTERS.ctl)
    : [];
  if (!object && own.length === 0)
    throw new Error(`there is no ${resource.kind} ${name} in the namespace ${namespace}, nor any Event of one`);
  const reasons = only.reason?.flatMap((list) => list.toLowerCase().split(","));
  const events = [...own, ...audits]
    .map(entryOf)
    .filter(({ time }) => only.since === undefined || Date.parse(time) >= ctl.now() - only.since)
    .filter(({ reason }) => !reasons || reasons.includes(reason.toLowerCase()))
    .filter(({ type }) => !only.warnings || type === "Warning")
    .sort((a, b) => compareText(a.time, b.time));
  show(ctl, { object: shown, events }, historyView);
}
