import { JobEngine } from "../../lib/controllers/jobs.ts";
import { createPreviewQueue } from "../../lib/controllers/preview/index.ts";
import { createQueues } from "../../lib/controllers/queues.ts";
import { setUpStore } from "../../lib/controllers/store/index.ts";
import { setUpWatches } from "../../lib/controllers/watches.ts";
import { ADAPTERS } from "../../lib/kinds/index.ts";
import { allInformers, createCaches } from "../../lib/observe/caches.ts";
import { DependencyTracker } from "../../lib/observe/dependencies.ts";
import { preloadRecords } from "../../lib/observe/stored.ts";
import { DEFAULT_SETTINGS } from "../../lib/workspace/default-settings.ts";
import { ModelBucket } from "./bucket.ts";
import { ModelKube } from "./client.ts";
import { Process } from "./clock.ts";
import { modelCopier } from "./cluster-copier.ts";

const SETTINGS = { ...DEFAULT_SETTINGS, retryBaseDelay: 2000, driftInterval: 0, stateBackups: 2, runnerImage: "captf" };
export const SYNC_PERIOD = 600_000;
const RECONCILES = "controller_runtime_reconcile_total";

function connectStore(site, manager, objectQueue) {
  const { kube } = manager;
  kube.bucket = new ModelBucket(site, kube.process.name, (downtime) => site.crash(kube, downtime));
  return setUpStore(manager, objectQueue, {
    namespace: "captf-system",
    async open() {
      // A manager that starts with a fleet has much else to do.
      if (!kube.bucket.opened && site.world.resting) await site.clock.sleep(1500);
      kube.bucket.opened = true;
      return kube.bucket.client;
    },
    createClusterCopier: (_manager, connection) => modelCopier(site, kube.process, connection),
  });
}

/** What the controllers share in one process. */
export function modelManager(kube, shard) {
  const { site, process } = kube;
  const { clock, world } = site;
  const say = (message, fields) => world.checks.logged(`${process.name} ${message} ${JSON.stringify(fields)}`);
  const caches = createCaches(kube, ADAPTERS, undefined, shard);
  return {
    kube,
    caches,
    settings: SETTINGS,
    scope: { watchFilter: shard, syncPeriod: SYNC_PERIOD },
    log: { error: say, warn: say, info: say, debug() {} },
    metrics: {
      add: ({ metric }) => metric === RECONCILES && world.count("reconcile"),
      perObject: new Map(),
      collectors: [],
    },
    dependencies: new DependencyTracker(),
    jobs: new JobEngine(kube, caches, 3),
    mayWrite: () => true,
    readCaches: new Map(),
    now: () => clock.now,
    report(_resource, { metadata }, ...reports) {
      for (const { reason, note } of reports)
        if (reason && reason !== "ConditionChanged") say(reason, [metadata.name, note]);
      if (reports.some(({ reason }) => reason === "StateRecovered")) world.storeChecks.stateTaken(site, metadata.name);
      if (reports.some(({ reason, note }) => reason === "JobFailed" && note.startsWith("The destroy")))
        world.checks.destroyFailed(metadata.name);
    },
  };
}

/** The real caches, queues and controllers, with no election: two of these are two leaders. */
export function startManager(site, shard = site.world.shards[0]) {
  const { clock, world } = site;
  const process = new Process(`manager-${++world.managers}`);
  const kube = new ModelKube(site, process);
  const manager = modelManager(kube, shard);
  const { signal } = new AbortController();
  const queues = createQueues(manager, 4, { signal });
  setUpWatches(manager, queues);
  const previews = world.previews ? [createPreviewQueue(manager)] : [];
  const stores = world.hasStore ? connectStore(site, manager, queues.objects) : [];
  const boot = async () => {
    const informers = [...allInformers(manager.caches), ...previews.map(({ informer }) => informer)];
    for (const informer of informers) void informer.run(signal, (error) => world.violate("model", error.stack));
    await Promise.all([preloadRecords(manager, undefined), ...informers.map(({ synced }) => synced)]);
    for (const queue of [...Object.values(queues), ...stores, ...previews.map((one) => one.queue)])
      void queue.run(signal);
  };
  clock.after(0, boot, process);
  kube.shard = shard;
  return kube;
}
