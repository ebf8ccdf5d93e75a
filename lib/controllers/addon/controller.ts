import { type Decision, decide, type Hindrance, type Situation } from "../../addons/core/decide.ts";
import { judgeSwitch, switchKeys } from "../../addons/core/disable.ts";
import { injectionOf } from "../../addons/core/images.ts";
import type { Attempt } from "../../addons/core/record.ts";
import { type Pods, statusOf } from "../../addons/core/status.ts";
import { failure } from "../../addons/engine.ts";
import { ADDON, type Addon, addons, type ImageMap } from "../../api/addons.ts";
import { newEvent } from "../../catalog/events.ts";
import { sample } from "../../catalog/metrics.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { CAPI_API } from "../../kinds/capi.ts";
import { configMaps, secrets } from "../../kube/builtin.ts";
import { hasCode, ignoring } from "../../kube/errors.ts";
import type { Informer } from "../../kube/informer.ts";
import { keyOf, type ObjectKey } from "../../kube/resource.ts";
import { passesFilter } from "../../observe/manager-info.ts";
import type { Manager } from "../manager.ts";
import { commandOf, commandOperation, observeCommand } from "./jobs.ts";
import { ReadinessChecker } from "./readiness.ts";
import { addonRecordKey, StoredAddonRecord } from "./records.ts";
import { AddonRuns } from "./runs.ts";
import type { WorkloadClusters } from "./workload-clusters.ts";

export interface AddonCaches {
  addons: Informer<Addon>;
  imageMaps: Informer<ImageMap>;
}

/** Pods, kubeconfigs, ConfigMaps and the results of Jobs are polled: a watch for each would use up the process's connections. */
const POLL = { least: 500, most: 10_000 };
const MAX_ROUNDS = 6;

/** What a round leaves: something to show, a reason to decide again, or a wait that something else ends. */
type Step = Hindrance | Pods | "again" | "asleep";

interface Memo {
  uid?: string;
  stored: StoredAddonRecord;
  readiness: ReadinessChecker;
}

const clusterKey = ({ metadata, spec }: Addon): ObjectKey => ({
  namespace: metadata.namespace,
  name: spec.clusterName,
});

const slotKey = (key: string): string => `${key}/addon`;

const WAITING_FOR_SLOT: Hindrance = {
  reason: "WaitingForJobSlot",
  message: "The command waits for its turn under --max-active-jobs.",
};

export class AddonController {
  private readonly memos = new Map<string, Memo>();

  constructor(
    private readonly manager: Manager,
    private readonly caches: AddonCaches,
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
        const situation = await this.observe(addon);
        const decision = decide(situation);
        const step = await this.act(situation, decision);
        if (step !== WAITING_FOR_SLOT) this.manager.jobs.release(slotKey(key));
        if (step === "again") continue;
        if (step !== "asleep") await this.show(situation, step);
        return this.delay(situation, decision);
      } catch (error) {
        this.memos.delete(key);
        this.manager.jobs.release(slotKey(key));
        if (this.signal.aborted) return undefined;
        // The cache is behind, and its next event brings us back.
        if (hasCode(error, 409)) return POLL.least;
        this.manager.report(addons, addon, newEvent("AddonFailed", failure(error).error));
        throw error;
      }
    }
    return POLL.least;
  }

  private forget(key: string): undefined {
    this.memos.delete(key);
    this.manager.jobs.release(slotKey(key));
    this.manager.metrics.perObject.delete(`addon ${key}`);
  }

  private async memoOf(addon: Addon): Promise<Memo> {
    const { uid } = addon.metadata;
    const known = this.memos.get(keyOf(addon.metadata));
    if (known && known.uid === uid) return known;
    const memo = {
      uid,
      stored: await StoredAddonRecord.read(this.manager.kube, addon),
      readiness: new ReadinessChecker(),
    };
    this.memos.set(keyOf(addon.metadata), memo);
    return memo;
  }

  private async observe(addon: Addon): Promise<Situation> {
    const { kube, caches, settings, scope, now } = this.manager;
    const { namespace } = addon.metadata;
    const cluster = caches.clusters.get(clusterKey(addon));
    const { stored } = await this.memoOf(addon);
    // A move brings the record while the Cluster is paused, perhaps after the add-on.
    if (!cluster || cluster.spec?.paused) this.memos.delete(keyOf(addon.metadata));
    const data = new Map<string, Record<string, string> | undefined>();
    for (const { name } of switchKeys(addon.spec)) {
      const found = await kube.get(configMaps, { namespace, name });
      data.set(name, found && (found.data ?? {}));
    }
    const maps = (addon.spec.imageMaps ?? []).flatMap((name) => this.caches.imageMaps.get({ namespace, name }) ?? []);
    return {
      addon,
      cluster,
      record: stored.value,
      switch: judgeSwitch(addon.spec, (name) => data.get(name)),
      images: maps.flatMap((map) => injectionOf(map) ?? []),
      now: now(),
      retryBaseDelay: settings.retryBaseDelay,
      syncPeriod: scope.syncPeriod,
    };
  }

  private async act(situation: Situation, decision: Decision): Promise<Step> {
    const { addon } = situation;
    const { metadata } = addon;
    if (decision.do === "finalize") return this.finalize(addon);
    if (await this.claim(situation)) return "again";
    if (decision.do === "wait") return decision;
    // The collector would take a Job at once.
    if (metadata.finalizers?.includes("foregroundDeletion") && decision.do === "start") return "asleep";

    const { stored, readiness } = await this.memoOf(addon);
    const runs = new AddonRuns(this.manager, situation, stored, this.signal);
    const job =
      decision.do === "follow"
        ? await observeCommand(this.manager, { namespace: metadata.namespace, name: decision.open.job })
        : undefined;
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
    let step: Step = "again";
    let failed = false;
    if (decision.do === "follow") failed = await runs.recordResult(decision.open, result, target);
    else if (target && decision.do === "start") failed = await runs.start(decision, target);
    else if (target) step = await readiness.check(target, situation, this.signal);
    if (failed || (step !== "again" && "error" in step)) this.targets.forget(clusterKey(addon));
    return step;
  }

  private mayStart({ metadata, spec }: Addon, action: Attempt["action"]): boolean {
    const key = keyOf(metadata);
    return (
      !commandOf(spec, action) ||
      this.manager.jobs.request(slotKey(key), commandOperation(action), () => this.wake(key))
    );
  }

  /** The owner makes the add-on move and go with its Cluster, without ever holding up that deletion. */
  private async claim({ addon, cluster }: Situation): Promise<boolean> {
    const { finalizers = [], ownerReferences = [], resourceVersion, deletionTimestamp } = addon.metadata;
    const { name = "", uid = "" } = cluster?.metadata ?? {};
    const owned = !cluster || ownerReferences.some((owner) => owner.uid === uid);
    if (deletionTimestamp || cluster?.metadata.deletionTimestamp || (owned && finalizers.includes(ADDON.finalizer)))
      return false;
    const others = ownerReferences.filter((owner) => owner.kind !== "Cluster" || owner.name !== name);
    await this.patch(addon, {
      resourceVersion,
      finalizers: [...new Set([...finalizers, ADDON.finalizer])],
      ownerReferences: owned ? undefined : [...others, { apiVersion: CAPI_API, kind: "Cluster", name, uid }],
    });
    return true;
  }

  private async finalize(addon: Addon): Promise<Step> {
    const { finalizers = [], resourceVersion } = addon.metadata;
    if (!finalizers.includes(ADDON.finalizer)) return "asleep";
    await this.manager.kube.delete(secrets, addonRecordKey(addon.metadata));
    this.forget(keyOf(addon.metadata));
    this.targets.forget(clusterKey(addon));
    await this.patch(addon, { resourceVersion, finalizers: finalizers.filter((name) => name !== ADDON.finalizer) });
    return "asleep";
  }

  private async patch(addon: Addon, metadata: object): Promise<void> {
    const patched = await this.manager.kube.patch(addons, addon.metadata, { metadata }).catch(ignoring(404));
    if (patched) this.caches.addons.put(patched);
  }

  private async show(situation: Situation, found: Hindrance | Pods): Promise<void> {
    const { kube, metrics } = this.manager;
    const { addon } = situation;
    const { namespace, name } = addon.metadata;
    const status = statusOf(situation, found);
    const [ready, before] = [status, addon.status].map((each) =>
      each?.conditions?.find(({ type }) => type === "Ready"),
    );
    const gauge = sample("captf_addon_ready", { namespace, name }, Number(ready?.status === "True"));
    metrics.perObject.set(`addon ${keyOf(addon.metadata)}`, ready?.reason === "Disabled" ? [] : [gauge]);
    if (jsonEqual(status, addon.status)) return;
    const written = await kube.replaceStatus(addons, addon, status).catch(ignoring(404));
    if (!written) return;
    this.caches.addons.put(written);
    if (!ready || ready.reason === before?.reason || ready.reason.endsWith("Failed")) return;
    const bad = ready.status === "False" && ready.reason !== "Disabled";
    this.manager.report(
      addons,
      addon,
      newEvent("AddonReadyChanged", `Ready is ${ready.status} (${ready.reason}): ${ready.message}`, bad),
    );
  }

  /** Soon after a change things move quickly, so the polls begin close together. */
  private delay({ addon, record, now }: Situation, decision: Decision): number | undefined {
    if (decision.do === "finalize") return undefined;
    const changed =
      record.open?.startedAt ?? record.last?.endedAt ?? Date.parse(addon.metadata.creationTimestamp ?? "");
    const poll = Math.min(POLL.most, Math.max(POLL.least, (now - changed) / 10));
    return Math.min(poll, "until" in decision && decision.until ? decision.until - now : poll);
  }
}
