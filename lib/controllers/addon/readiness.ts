import { failedOutcome } from "../../addons/engine.ts";
import type { AddonSnapshot } from "../../addons/model/decide.ts";
import { nextListing, objectsStamp } from "../../addons/model/drift.ts";
import { describeObject, groupKind, type ObjectRef } from "../../addons/model/objects.ts";
import type { AddonRecord } from "../../addons/model/record.ts";
import type { AddonReadiness } from "../../addons/model/status.ts";
import { newPodFindings, PodDiscovery, type PodFindings } from "../../addons/pod-discovery.ts";
import { type ServedKinds, TargetClient } from "../../addons/target-client.ts";
import { ADDON } from "../../api/addons.ts";
import { fingerprint } from "../../encoding/json.ts";
import { ignoring } from "../../kube/errors.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import type { ObjectMeta } from "../../kube/resource.ts";
import { labelValue } from "../../workspace/resources/names.ts";

const TIMEOUT = 20_000;

/** Those of the applied objects that still have the add-on's label. Takes one request for each kind and namespace. */
async function listApplied(connection: TargetClient, name: string, applied: ObjectRef[]): Promise<ObjectMeta[]> {
  const labelSelector = `${ADDON.label}=${labelValue(name)}`;
  const uids = new Set(applied.map(({ uid }) => uid));
  const live: ObjectMeta[] = [];
  for (const [first] of Map.groupBy(applied, (object) => `${groupKind(object)} ${object.namespace}`).values()) {
    const resource = first && (await connection.resourceOf(first));
    if (!resource) continue;
    const selection = { namespace: first.namespace, labelSelector, metadataOnly: true };
    const found = await connection.kube.list(resource, selection).catch(ignoring(403, 404, 405, 406));
    for (const { metadata } of found?.items ?? []) if (uids.has(metadata.uid)) live.push(metadata);
  }
  return live;
}

/** What the checks have found since one apply to one cluster. */
interface Findings {
  id: string;
  /** When the objects are next listed. */
  listAt: number;
  kinds: ServedKinds;
  pods: PodFindings;
  /** The UIDs of the objects that were seen being deleted. One stays after it is gone, since it is still missing. */
  deleted: Set<string | undefined>;
}

/** Checks one add-on's objects and pods repeatedly. */
export class ReadinessChecker {
  /** The end of the apply whose objects have changed since, or could not be read. */
  private driftedAfter?: number;
  private findings?: Findings;

  hasDrifted({ last }: AddonRecord): boolean {
    return last?.made?.stamp !== undefined && last.endedAt === this.driftedAfter;
  }

  async check(
    target: ApiTarget,
    { addon, record: { last }, now, syncPeriod }: AddonSnapshot,
    signal: AbortSignal,
  ): Promise<AddonReadiness> {
    const id = fingerprint([target, last?.endedAt]);
    if (this.findings?.id !== id)
      this.findings = { id, listAt: 0, kinds: new Map(), pods: newPodFindings(), deleted: new Set() };
    const { findings } = this;
    const { kinds, pods, deleted } = findings;
    const stop = new AbortController();
    const giveUp = (): void => stop.abort();
    const timer = setTimeout(giveUp, TIMEOUT);
    signal.addEventListener("abort", giveUp);
    try {
      const connection = new TargetClient(target, { signal: stop.signal }, kinds);
      const applied = last?.made?.objects ?? [];
      if (now >= findings.listAt) {
        const live = await listApplied(connection, addon.metadata.name, applied);
        if (objectsStamp(live) !== last?.made?.stamp) this.driftedAfter = last?.endedAt;
        for (const { uid, deletionTimestamp } of live) if (deletionTimestamp) deleted.add(uid);
        findings.listAt = nextListing(last?.endedAt ?? now, now, syncPeriod);
      }
      if (deleted.size === 0) return await new PodDiscovery(connection, addon.spec, applied, pods).readiness();
      const gone = applied.filter(({ uid }) => deleted.has(uid));
      return { deleted: gone.map((object) => `${describeObject(object)} was deleted after it was applied`) };
    } catch (error) {
      this.findings = undefined;
      this.driftedAfter = last?.endedAt;
      signal.throwIfAborted();
      return failedOutcome(stop.signal.aborted ? `the cluster took more than ${TIMEOUT / 1000} s to list them` : error);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
    }
  }
}
