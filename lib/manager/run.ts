import { hostname } from "node:os";
import { FIELD_MANAGER } from "../api/keys.ts";
import { VERSION } from "../api/version.ts";
import { REPORTERS } from "../catalog/events.ts";
import { sample } from "../catalog/metrics.ts";
import { setUpAddons } from "../controllers/addon/index.ts";
import { JobEngine } from "../controllers/jobs.ts";
import type { Manager, ManagerScope } from "../controllers/manager.ts";
import { Metrics } from "../controllers/metrics.ts";
import { setUpPreviews } from "../controllers/preview/index.ts";
import { createQueues, type Queues, stuckKey } from "../controllers/queues.ts";
import { setUpStore } from "../controllers/store/index.ts";
import { ObjectCopier } from "../controllers/store/objects.ts";
import { setUpWatches } from "../controllers/watches.ts";
import { parseExact } from "../encoding/json.ts";
import { printable } from "../encoding/text.ts";
import { Kube, type KubeOptions } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import type { ApiTarget } from "../kube/kubeconfig.ts";
import { Recorder, referenceTo } from "../kube/recorder.ts";
import { keyOf } from "../kube/resource.ts";
import { whoami } from "../kube/reviews.ts";
import { allInformers, createCaches } from "../observe/caches.ts";
import { DependencyTracker } from "../observe/dependencies.ts";
import { publishManagerInfo } from "../observe/manager-info.ts";
import { SchemaCache } from "../observe/schema-cache.ts";
import { preloadRecords } from "../observe/stored.ts";
import { openStore } from "../store/open.ts";
import type { Logger } from "../term/logger.ts";
import type { ManagerSettings } from "../workspace/settings.ts";
import { activeJobs, cachedObjects, processSamples } from "./collectors.ts";
import type { TlsVersion } from "./diagnostics.ts";
import { type Address, serveMetrics, serveProbes } from "./diagnostics.ts";
import { GoLeader } from "./go-leader.ts";
import { createElection, type LeaderOptions, leaderLeaseName, managerNamespace, runAsLeader } from "./leadership.ts";
import { ownImage, preflight } from "./preflight.ts";

interface ManagerOptions {
  target: ApiTarget;
  settings: ManagerSettings;
  scope: ManagerScope;
  concurrency: number;
  maxActiveJobs: number;
  clusterMaxActiveJobs: number;
  /** Further roots to trust when reading images. */
  registryCa?: string;
  leader?: LeaderOptions;
  healthAddress?: Address;
  metricsAddress?: Address;
  insecureMetrics: boolean;
  tlsMinVersion: TlsVersion;
  log: Logger;
}

const EVENT_FLUSH = 2000;

function reporter(recorder: Recorder, metrics: Metrics, log: Logger): Manager["report"] {
  return (resource, object, ...reports) => {
    for (const report of reports) {
      if ("metric" in report) metrics.add(report);
      else {
        recorder.record(referenceTo(resource, object), report);
        const level = report.type === "Warning" ? "warn" : report.reason === "ConditionChanged" ? "debug" : "info";
        log[level](report.note, { object: `${resource.kind}/${keyOf(object.metadata)}`, reason: report.reason });
      }
    }
  };
}

async function publishInfo(kube: Kube, { settings, scope, leader }: ManagerOptions): Promise<void> {
  await publishManagerInfo(kube, managerNamespace(), {
    version: VERSION,
    user: await whoami(kube),
    scope: { namespace: scope.namespace, watchFilter: scope.watchFilter },
    leaderLease: leader && leaderLeaseName(leader, scope),
    settings,
  });
}

/** Runs until the signal aborts, then finishes the reconciles in hand. A standby keeps its caches warm, and writes nothing. */
export async function runManager(options: ManagerOptions, signal: AbortSignal): Promise<void> {
  const { target, scope, leader, log } = options;
  const metrics = new Metrics();
  const { host } = new URL(target.cluster.server);
  const connection: KubeOptions = {
    userAgent: FIELD_MANAGER,
    parse: parseExact,
    onResponse: (method, code) =>
      metrics.add(sample("rest_client_requests_total", { method, host, code: String(code ?? "<error>") })),
  };
  // For the election and the reviews of scrapes, which a standby needs too.
  const unfenced = new Kube(target, connection);
  const election = leader && createElection(unfenced, leader, scope, log);
  const goLeader = new GoLeader(unfenced, scope.namespace, log);
  const mayWrite = (): boolean => goLeader.absent && (election?.leading ?? true);
  const kube = new Kube(target, { ...connection, mayWrite });
  const caches = createCaches(kube, await preflight(kube, log), scope.namespace, scope.watchFilter);
  const settings = { ...options.settings, runnerImage: options.settings.runnerImage || (await ownImage(kube)) };

  const source = { controller: REPORTERS.manager, instance: hostname(), action: "Reconcile" };
  const recorder = new Recorder(kube, source, (error) => log.debug(`An Event was dropped: ${messageOf(error)}`));
  const registry = { ca: options.registryCa, signal };
  const manager: Manager = {
    kube,
    caches,
    settings,
    scope,
    log,
    metrics,
    dependencies: new DependencyTracker(),
    jobs: new JobEngine(kube, caches, options.maxActiveJobs, options.clusterMaxActiveJobs),
    mayWrite,
    readCaches: new Map(),
    schemas: new SchemaCache({ kube, now: Date.now }, registry, (image, error) =>
      log.info(`The image's variables are not checked: ${printable(messageOf(error))}`, { image }),
    ),
    now: Date.now,
    report: reporter(recorder, metrics, log),
  };
  const queues: Queues = createQueues(manager, options.concurrency, registry);
  setUpWatches(manager, queues);
  const addons = await setUpAddons(manager, registry);
  const storeQueues = setUpStore(manager, queues.objects, {
    namespace: managerNamespace(),
    open: openStore,
    createClusterCopier: (_, connection) => new ObjectCopier(manager, connection, addons.informers),
  });
  const previews = await setUpPreviews(manager);
  metrics.collectors.push(processSamples, () => activeJobs(caches));
  if (leader)
    metrics.collectors.push(() => [
      sample("leader_election_master_status", { name: leaderLeaseName(leader, scope) }, Number(election?.leading)),
    ]);

  let synced = false;
  const healthz = (): string | undefined => {
    const key = stuckKey(Object.values(queues));
    return key && `the reconcile of ${key} does not end`;
  };
  const servers = [
    options.healthAddress &&
      serveProbes(options.healthAddress, {
        "/healthz": healthz,
        "/readyz": () => (synced ? undefined : "the caches are filling"),
      }),
    options.metricsAddress &&
      (await serveMetrics(
        options.metricsAddress,
        manager,
        options.tlsMinVersion,
        options.insecureMetrics ? undefined : unfenced,
      )),
  ];
  const informers = [...allInformers(caches), ...addons.informers, ...previews.informers];
  metrics.collectors.push(() => cachedObjects(informers));
  const watching = Promise.all(
    informers.map((informer) => informer.run(signal, (error) => log.warn(`A watch failed: ${messageOf(error)}`))),
  );
  const preloaded = preloadRecords(manager, scope.namespace).catch((error) =>
    log.warn(`The records will be read one by one: ${messageOf(error)}`),
  );
  await Promise.race([Promise.all([preloaded, ...informers.map((informer) => informer.synced)]), watching]);
  synced = true;
  log.info("Started", { version: VERSION, server: kube.server });

  const work = async (): Promise<void> => {
    const published = publishInfo(kube, { ...options, settings }).catch((error) =>
      log.warn(`ctl cannot learn the flags: ${messageOf(error)}`),
    );
    await Promise.all([
      published,
      ...[...Object.values(queues), ...storeQueues, ...addons.queues, ...previews.queues].map((queue) =>
        queue.run(signal),
      ),
    ]);
    await recorder.flush(EVENT_FLUSH);
  };
  await goLeader.whileAbsent(signal, () => (election ? runAsLeader(election, log, signal, work) : work()));
  await watching;
  for (const server of servers) await server?.stop(true);
}
