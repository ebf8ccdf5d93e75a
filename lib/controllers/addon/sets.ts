import { revisionOf } from "../../addons/model/inputs.ts";
import type { SetSnapshot } from "../../addons/set/members.ts";
import { membersOf } from "../../addons/set/members.ts";
import type { SetStep } from "../../addons/set/rollout.ts";
import { memberAddon, needsFinalizer, nextSetStep } from "../../addons/set/rollout.ts";
import { addonSetStatusOf, namesOfMembers } from "../../addons/set/status.ts";
import type { Addon, AddonSet, AddonSetStatus } from "../../api/addons.ts";
import { ADDON, addonSets, addons } from "../../api/addons.ts";
import { LABEL } from "../../api/keys.ts";
import { newEvent } from "../../catalog/events.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { mapLimited } from "../../io/map-limited.ts";
import { kubeconfigName } from "../../kinds/kubeconfig.ts";
import { secrets } from "../../kube/builtin.ts";
import { hasCode } from "../../kube/errors.ts";
import { passesFilter } from "../../observe/manager-info.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Manager } from "../manager.ts";
import type { AddonCaches } from "./caches.ts";
import type { AddonInputReader } from "./inputs.ts";
import { isCurrent } from "./live.ts";

const MAX_CONFLICTS = 5;
const READ_AT_ONCE = 10;
const AFTER_CONFLICT = 200;

/** Keeps one add-on for each Cluster that a set selects, and rolls changes out to them in batches. */
export class AddonSetController {
  constructor(
    private readonly manager: Manager,
    private readonly caches: AddonCaches,
    private readonly inputs: AddonInputReader,
  ) {}

  async reconcile(key: string): Promise<number | undefined> {
    const { scope, settings } = this.manager;
    const [namespace, name = ""] = key.split("/");
    const set = this.caches.sets.get({ namespace, name });
    if (!set || !passesFilter(scope, set.metadata)) return undefined;
    const snapshot = await this.observe(set);
    const step = nextSetStep(snapshot);
    try {
      if (await this.isOutdated(snapshot, step)) return AFTER_CONFLICT;
      if (await this.ensureFinalizer(set, needsFinalizer(set, step.members))) return AFTER_CONFLICT;
      const refusal = await this.act(snapshot, step).catch((error) => {
        if (!hasCode(error, 400, 403, 413, 422)) throw error;
        return error.detail;
      });
      if (step.relabels.length > 0 && !refusal) return AFTER_CONFLICT;
      await this.writeStatus(set, addonSetStatusOf(snapshot, step, refusal));
      return refusal ? settings.retryBaseDelay : scope.syncPeriod;
    } catch (error) {
      if (hasCode(error, 404, 409)) return AFTER_CONFLICT;
      throw error;
    }
  }

  private async observe(set: AddonSet): Promise<SetSnapshot> {
    const { kube, caches, now } = this.manager;
    const { namespace } = set.metadata;
    const shared = await this.inputs.shared(namespace, set.spec.template.spec);
    const clusters = [...caches.clusters.by("namespace", namespace)];
    const addons = [...this.caches.addons.by("namespace", namespace)];
    const revision = shared.problem ?? revisionOf(shared);
    const snapshot = { set, clusters, addons, revision, uninitialized: new Set<string>(), now: now() };
    for (const { name, addon, cluster } of membersOf(snapshot)) {
      if (addon || cluster?.status?.initialization?.controlPlaneInitialized) continue;
      // After a move a running Cluster has no status for a while, but it has its kubeconfig.
      const kubeconfig = await kube.get(secrets, { namespace, name: kubeconfigName(name) }, { metadataOnly: true });
      if (!kubeconfig) snapshot.uninitialized.add(name);
    }
    return snapshot;
  }

  /** Whether a live read shows that the step's changes rest on an earlier set, source or Cluster. */
  private async isOutdated({ set, clusters, revision }: SetSnapshot, { writes, removals }: SetStep): Promise<boolean> {
    const { kube, caches } = this.manager;
    const { namespace } = set.metadata;
    const changed = [...writes.map(({ member }) => member.name), ...removals.map(({ spec }) => spec.clusterName)];
    if (changed.length === 0) return false;
    const seen = new Map(clusters.map((cluster) => [cluster.metadata.name, cluster]));
    const current = [
      ...(await mapLimited(changed, READ_AT_ONCE, (name) =>
        isCurrent(kube, caches.clusters, { namespace, name }, seen.get(name)),
      )),
      await isCurrent(kube, this.caches.sets, set.metadata, set),
      typeof revision !== "string" || (await this.inputs.hasRevision(namespace, set.spec.template.spec, revision)),
    ];
    return current.includes(false);
  }

  /** Returns whether it had to change that. */
  private async ensureFinalizer(set: AddonSet, wanted: boolean): Promise<boolean> {
    const { finalizers = [], resourceVersion, deletionTimestamp } = set.metadata;
    if (wanted === finalizers.includes(ADDON.finalizer) || (wanted && deletionTimestamp)) return false;
    const next = wanted ? [...finalizers, ADDON.finalizer] : finalizers.filter((name) => name !== ADDON.finalizer);
    const metadata = { resourceVersion, finalizers: next };
    this.caches.sets.put(await this.manager.kube.patch(addonSets, set.metadata, { metadata }));
    return true;
  }

  private async act(snapshot: SetSnapshot, { writes, removals, relabels }: SetStep): Promise<undefined> {
    const { kube } = this.manager;
    const labels = { [LABEL.watchFilter]: snapshot.set.metadata.labels?.[LABEL.watchFilter] ?? null };
    for (const { metadata } of relabels) {
      const { resourceVersion } = metadata;
      this.caches.addons.put(await kube.patch(addons, metadata, { metadata: { resourceVersion, labels } }));
    }
    for (const write of writes) this.caches.addons.put(await this.write(snapshot, write));
    for (const { metadata } of removals) {
      // Conditional, since the add-on may have been paused or taken out of the set.
      const preconditions = { uid: metadata.uid, resourceVersion: metadata.resourceVersion };
      await kube.delete(addons, metadata, { preconditions });
      const deleting = await kube.get(addons, metadata);
      if (deleting) this.caches.addons.put(deleting);
    }
    const batch = writes.flatMap(({ member, isNew }) => (isNew ? [] : member));
    if (batch.length > 0)
      this.manager.report(
        addonSets,
        snapshot.set,
        newEvent("RolloutBatchStarted", `Updating ${namesOfMembers(batch)}.`),
      );
  }

  /** An add-on's own controller writes to it too. That must not cut a batch short, but another's change of its batch must. */
  private async write(snapshot: SetSnapshot, write: SetStep["writes"][number]): Promise<Addon> {
    const { kube } = this.manager;
    const seen = write.member.addon;
    if (!seen) return kube.create(addons, memberAddon(snapshot, write));
    for (let conflicts = 0, live: Addon | undefined = seen; ; conflicts++) {
      try {
        return await kube.update(addons, memberAddon(snapshot, write, live));
      } catch (error) {
        if (!hasCode(error, 409) || conflicts === MAX_CONFLICTS) throw error;
        live = await kube.get(addons, seen.metadata);
        const marks = (of?: Addon): unknown => [of?.metadata.uid, of?.metadata.generation, of?.metadata.labels];
        const batchOf = (of?: Addon): unknown => of?.metadata.annotations?.[ADDON.batch];
        if (!jsonEqual([marks(live), batchOf(live)], [marks(seen), batchOf(seen)])) throw error;
      }
    }
  }

  private async writeStatus(set: AddonSet, status: AddonSetStatus): Promise<void> {
    if (jsonEqual(status, set.status)) return;
    this.caches.sets.put(await this.manager.kube.replaceStatus(addonSets, set, status));
    const [ready, before] = [conditionOf(status, "Ready"), conditionOf(set.status, "Ready")];
    if (!ready || ready.reason === before?.reason || ready.status === "Unknown") return;
    const note = `Ready is ${ready.status} (${ready.reason}): ${ready.message}`;
    this.manager.report(addonSets, set, newEvent("AddonReadyChanged", note, ready.status === "False"));
  }
}
