import { failedOutcome } from "../../addons/engine.ts";
import { type AddonDecision, type AddonSnapshot, type AddonWait, decideAddon } from "../../addons/model/decide.ts";
import { cycleOf } from "../../addons/model/dependencies.ts";
import { disableSources, readDisableState } from "../../addons/model/disable.ts";
import { revisionOf } from "../../addons/model/inputs.ts";
import type { AddonAttempt } from "../../addons/model/record.ts";
import { isPresent } from "../../addons/model/record.ts";
import { type AddonReadiness, addonStatusOf } from "../../addons/model/status.ts";
import { ADDON, type Addon, addons } from "../../api/addons.ts";
import { newEvent } from "../../catalog/events.ts";
import { sample } from "../../catalog/metrics.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { CAPI_API } from "../../kinds/capi.ts";
import { configMaps } from "../../kube/builtin.ts";
import { hasCode, ignoring } from "../../kube/errors.ts";
import { keyOf, type ObjectKey } from "../../kube/resource.ts";
import { indexKey } from "../../observe/caches.ts";
import { passesFilter } from "../../observe/manager-info.ts";
import { CLAIM_GRACE } from "../../workspace/decide/active-run.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Manager } from "../manager.ts";
import type { AddonCaches } from "./caches.ts";
import type { AddonInputReader } from "./inputs.ts";
import type { CommandState } from "./jobs.ts";
import { commandOf, commandOperation, observeCommand } from "./jobs.ts";
import { isCurrent } from "./live.ts";
import { appliedDependents, awaitedDependency } from "./order.ts";
import { ReadinessChecker } from "./readiness.ts";
import { StoredAddonRecord } from "./records.ts";
import type { JobAttempt } from "./runs.ts";
import { AddonRuns } from "./runs.ts";
import type { WorkloadClusters } from "./workload-clusters.ts";

/** Pods, disableSources and the results of Jobs are polled: a watch for each would use up the process's connections. */
const POLL = { least: 500, most: 10_000, calm: 60_000 };
const MAX_ROUNDS = 6;

/** The result of a round: a status to write, "again" to decide once more, or "asleep" until the next reconcile. */
type Step = AddonWait | AddonReadiness | "again" | "asleep";

interface CachedAddon {
  uid?: string;
  /** The version of the add-on that the record goes with. Another may come from a manager that has written the record. */
  version?: string;
  stored: StoredAddonRecord;
  readiness: ReadinessChecker;
  /** The last Job that was found to exist. */
  seenJob?: string;
}

const clusterKey = ({ metadata: { namespace }, spec }: Addon): ObjectKey => ({ namespace, name: spec.clusterName });

const slotKey = (key: string): string => `${key}/addon`;

const WAITING_FOR_SLOT: AddonWait = {
  reason: "WaitingForJobSlot",
  message: "The command waits for a free slot under --max-active-jobs.",
};

export class AddonController {
  private readonly cached = new Map<string, CachedAddon>();

  constructor(
    private readonly manager: Manager,
    private readonly caches: AddonCaches,
    private readonly reader: AddonInputReader,
    private readonly targets: WorkloadClusters,
    private readonly wake: (key: string) => void,
    private readonly signal: AbortSignal,
  ) {}

  async reconcile(key: string): Promise<number | undefined> {
    const [namespace, name = ""] = key.split("/");
    for (let round = 0; round < MAX_ROUNDS; round++) {
      const addon = this.caches.addons.get({ namespace, name });
      if (!addon || !passesFilter(this.manager.scope, addon.metadata)) return this.forget(key);
      try {
        const cached = await this.load(addon);
        const snapshot = await this.observe(addon, cached);
        const decision = decideAddon(snapshot);
        const step = await this.act(snapshot, decision, cached);
        if (step !== WAITING_FOR_SLOT) this.manager.jobs.release(slotKey(key));
        if (step === "again") continue;
        if (step !== "asleep") await this.writeStatus(snapshot, step, cached);
        return this.requeueDelay(snapshot, decision);
      } catch (error) {
        this.cached.delete(key);
        this.manager.jobs.release(slotKey(key));
        if (this.signal.aborted) return undefined;
        // The cache is behind, and its next event causes another reconcile.
        if (hasCode(error, 409)) return POLL.least;
        this.manager.report(addons, addon, newEvent("AddonFailed", failedOutcome(error).error));
        throw error;
      }
    }
    return POLL.least;
  }

  private forget(key: string): undefined {
    this.cached.delete(key);
    this.manager.jobs.release(slotKey(key));
    this.manager.metrics.perObject.delete(`addon ${key}`);
  }

  private async load(addon: Addon): Promise<CachedAddon> {
    const { uid, resourceVersion: version } = addon.metadata;
    const known = this.cached.get(keyOf(addon.metadata));
    if (known && known.version === version) return known;
    const stored = await StoredAddonRecord.read(this.manager.kube, addon);
    const entry = {
      ...(known && known.uid === uid ? known : { readiness: new ReadinessChecker() }),
      uid,
      version,
      stored,
    };
    this.cached.set(keyOf(addon.metadata), entry);
    return entry;
  }

  private async observe(addon: Addon, { stored, readiness }: CachedAddon): Promise<AddonSnapshot> {
    const { kube, caches, settings, scope, now } = this.manager;
    const { namespace } = addon.metadata;
    const cluster = caches.clusters.get(clusterKey(addon));
    // A move brings the record while the Cluster is paused, perhaps after the add-on.
    if (!cluster || cluster.spec?.paused) this.cached.delete(keyOf(addon.metadata));
    const data = new Map<string, Record<string, string> | undefined>();
    for (const { name } of disableSources(addon.spec)) {
      const found = await kube.get(configMaps, { namespace, name });
      data.set(name, found && (found.data ?? {}));
    }
    const disableState = readDisableState(addon.spec, (name) => data.get(name));
    const unwanted = addon.metadata.deletionTimestamp !== undefined || disableState.state === "Disabled";
    const read = this.reader.forCluster(cluster);
    const siblings = [...this.caches.addons.by("cluster", keyOf(clusterKey(addon)))];
    return {
      addon,
      cluster,
      record: stored.value,
      disableState,
      ownedElsewhere: caches.kinds.some(
        ({ objects }) => objects.count("ownedElsewhere", indexKey(namespace, addon.spec.clusterName) ?? "") > 0,
      ),
      drifted: readiness.hasDrifted(stored.value),
      inputs: await read(addon, unwanted),
      order: {
        cycle: cycleOf(addon, siblings),
        awaited: unwanted ? undefined : await awaitedDependency(read, addon, siblings),
        dependents: unwanted && isPresent(stored.value) ? await appliedDependents(kube, addon, siblings) : [],
      },
      now: now(),
      retryBaseDelay: settings.retryBaseDelay,
      syncPeriod: scope.syncPeriod,
    };
  }

  private async act(snapshot: AddonSnapshot, decision: AddonDecision, cached: CachedAddon): Promise<Step> {
    const { stored, readiness } = cached;
    const { addon } = snapshot;
    const { metadata } = addon;
    if (decision.do === "finalize") return this.finalize(snapshot, stored);
    if (await this.ensureOwnerAndFinalizer(snapshot)) return "again";
    if (decision.do === "wait") return decision;
    // The garbage collector would delete a new Job at once.
    if (metadata.finalizers?.includes("foregroundDeletion") && decision.do === "start") return "asleep";

    const isOurs = (): boolean =>
      passesFilter(this.manager.scope, (this.caches.addons.get(metadata) ?? addon).metadata);
    const runs = new AddonRuns(this.manager, snapshot, stored, this.signal, isOurs);
    const job = decision.do === "follow" ? await this.observeJob(snapshot, decision.open, cached) : undefined;
    if (decision.do === "follow" && job?.is !== "ended")
      return (job && (await runs.follow(decision.open, job))) ?? "again";
    const result = job?.is === "ended" ? job.result : {};
    const reach =
      decision.do === "follow" && !result.made
        ? { target: undefined }
        : await this.targets.connect(clusterKey(addon), keyOf(metadata));
    if (!reach) return "asleep";
    if ("reason" in reach) return decision.do === "rest" ? { error: reach.message } : reach;

    const { target } = reach;
    if (decision.do === "start" && !this.mayStart(addon, decision.action)) return WAITING_FOR_SLOT;
    if (decision.do === "start") {
      await stored.ensureExists();
      if (await this.isOutdated(snapshot)) return "again";
    }
    let step: Step = "again";
    let failed = false;
    if (decision.do === "follow") failed = await runs.recordResult(decision.open, result, target);
    else if (target && decision.do === "start") failed = await runs.start(decision, target);
    else if (target) step = await readiness.check(target, snapshot, this.signal);
    if (failed || (step !== "again" && "error" in step)) this.targets.forget(clusterKey(addon));
    // A repair may be due now.
    else if (!snapshot.drifted && readiness.hasDrifted(stored.value)) return "again";
    return step;
  }

  /** It comes after the record was read, and the write that follows is conditional on that. So no edit is ever undone. */
  private async isOutdated({ addon, cluster, inputs }: AddonSnapshot): Promise<boolean> {
    const { kube, caches } = this.manager;
    const { metadata, spec } = addon;
    const current = await Promise.all([
      isCurrent(kube, this.caches.addons, metadata, addon),
      isCurrent(kube, caches.clusters, clusterKey(addon), cluster),
      metadata.deletionTimestamp !== undefined || this.reader.hasRevision(metadata.namespace, spec, revisionOf(inputs)),
    ]);
    return current.includes(false);
  }

  /** The record names a Job before that exists, so the add-on's former shard may still be creating one that was never seen. */
  private async observeJob(
    { addon, now }: AddonSnapshot,
    { job, startedAt }: JobAttempt,
    cached: CachedAddon,
  ): Promise<CommandState> {
    const state = await observeCommand(this.manager, { namespace: addon.metadata.namespace, name: job });
    if (state.is !== "gone") cached.seenJob = job;
    return cached.seenJob !== job && now < startedAt + CLAIM_GRACE ? { is: "pending" } : state;
  }

  private mayStart({ metadata, spec }: Addon, action: AddonAttempt["action"]): boolean {
    const key = keyOf(metadata);
    if (!commandOf(spec, action)) return true;
    return this.manager.jobs.request(slotKey(key), commandOperation(action), () => this.wake(key));
  }

  /** The owner reference makes the add-on move and be deleted with its Cluster, without blocking that deletion. */
  private async ensureOwnerAndFinalizer(snapshot: AddonSnapshot): Promise<boolean> {
    const { addon, cluster } = snapshot;
    const { finalizers = [], ownerReferences = [], resourceVersion, deletionTimestamp } = addon.metadata;
    const { name = "", uid = "" } = cluster?.metadata ?? {};
    const owned = !cluster || ownerReferences.some((owner) => owner.uid === uid);
    if (deletionTimestamp || cluster?.metadata.deletionTimestamp || (owned && finalizers.includes(ADDON.finalizer)))
      return false;
    // A reference to an earlier Cluster of the name would have the garbage collector delete the add-on.
    if (await this.isOutdated(snapshot)) return true;
    const others = ownerReferences.filter((owner) => owner.kind !== "Cluster" || owner.name !== name);
    await this.patch(addon, {
      resourceVersion,
      finalizers: [...new Set([...finalizers, ADDON.finalizer])],
      ownerReferences: owned ? undefined : [...others, { apiVersion: CAPI_API, kind: "Cluster", name, uid }],
    });
    return true;
  }

  private async finalize(snapshot: AddonSnapshot, stored: StoredAddonRecord): Promise<Step> {
    const { addon } = snapshot;
    const { finalizers = [], resourceVersion } = addon.metadata;
    if (!finalizers.includes(ADDON.finalizer)) return "asleep";
    if (await this.isOutdated(snapshot)) return "again";
    await stored.delete();
    this.forget(keyOf(addon.metadata));
    this.targets.forget(clusterKey(addon));
    await this.patch(addon, { resourceVersion, finalizers: finalizers.filter((name) => name !== ADDON.finalizer) });
    return "asleep";
  }

  private async patch(addon: Addon, metadata: object): Promise<void> {
    const patched = await this.manager.kube.patch(addons, addon.metadata, { metadata }).catch(ignoring(404));
    if (patched) this.caches.addons.put(patched);
  }

  private async writeStatus(
    snapshot: AddonSnapshot,
    found: AddonWait | AddonReadiness,
    cached: CachedAddon,
  ): Promise<void> {
    const { kube, metrics } = this.manager;
    const { addon } = snapshot;
    const { namespace, name } = addon.metadata;
    const status = addonStatusOf(snapshot, found);
    const [ready, before] = [conditionOf(status, "Ready"), conditionOf(addon.status, "Ready")];
    const gauge = sample("captf_addon_ready", { namespace, name }, Number(ready?.status === "True"));
    metrics.perObject.set(`addon ${keyOf(addon.metadata)}`, ready?.reason === "Disabled" ? [] : [gauge]);
    if (jsonEqual(status, addon.status)) return;
    const written = await kube.replaceStatus(addons, addon, status).catch(ignoring(404));
    if (!written) return;
    cached.version = this.caches.addons.put(written).metadata.resourceVersion;
    if (!ready || ready.reason === before?.reason || ready.reason.endsWith("Failed")) return;
    const bad = ready.status === "False" && ready.reason !== "Disabled";
    const note = `Ready is ${ready.status} (${ready.reason}): ${ready.message}`;
    this.manager.report(addons, addon, newEvent("AddonReadyChanged", note, bad));
  }

  /** Soon after a change things move quickly, so the polls begin close together. */
  private requeueDelay({ addon, record, now }: AddonSnapshot, decision: AddonDecision): number | undefined {
    if (decision.do === "finalize") return undefined;
    const changed =
      record.open?.startedAt ?? record.last?.endedAt ?? Date.parse(addon.metadata.creationTimestamp ?? "");
    const ready = conditionOf(this.caches.addons.get(addon.metadata)?.status, "Ready");
    const settled = decision.do === "rest" && ready?.status === "True";
    // A watch ends a wait, except that a shard has none for another's TerraformCluster.
    const calm = (settled || (decision.do === "wait" && !this.manager.caches.shard)) && !addon.spec.disableSource;
    // A repair is no change.
    const quiet = now - (settled ? Date.parse(ready.lastTransitionTime) : changed);
    const poll = Math.max(POLL.least, calm ? Math.min(POLL.calm, quiet) : Math.min(POLL.most, quiet / 10));
    return Math.min(poll, "until" in decision && decision.until ? decision.until - now : poll);
  }
}
