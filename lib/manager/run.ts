import { hostname } from "node:os";
import { FIELD_MANAGER } from "../api/keys.ts";
import { VERSION } from "../api/version.ts";
import { REPORTERS } from "../catalog/events.ts";
import { sample } from "../catalog/metrics.ts";
import type { Manager, Scope } from "../controllers/manager.ts";
import { Metrics } from "../controllers/metrics.ts";
import { createQueues, type Queues, wedgedKey } from "../controllers/queues.ts";
import { wire } from "../controllers/watches.ts";
import { parseExact } from "../encoding/json.ts";
import type { Stored } from "../kube/builtin.ts";
import { Kube, type KubeOptions } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import type { Informer } from "../kube/informer.ts";
import type { Target } from "../kube/kubeconfig.ts";
import type { WorkQueue } from "../kube/queue.ts";
import { Recorder, referenceTo } from "../kube/recorder.ts";
import { keyOf } from "../kube/resource.ts";
import { whoami } from "../kube/whoami.ts";
import { allInformers, createCaches } from "../observe/caches.ts";
import { Interests } from "../observe/dependencies.ts";
import { publishCard } from "../observe/manager-info.ts";
import { preloadRecords } from "../observe/stored.ts";
import type { Log } from "../term/logger.ts";
import { Slots } from "../workspace/run/scheduler.ts";
import type { Settings } from "../workspace/snapshot.ts";
import { activeJobs, processSamples } from "./collectors.ts";
import { type Address, serveMetrics, serveProbes } from "./diagnostics.ts";
import { createElection, homeNamespace, type LeaderOptions, lead, leaderLeaseName } from "./leadership.ts";
import { ownImage, preflight } from "./preflight.ts";

/** Further controllers. They bound their own work, so the liveness probe does not watch their queues. */
export type Extension = (
  manager: Manager,
  registry: { ca?: string; signal: AbortSignal },
) => Promise<{ informers: Informer<Stored>[]; queues: WorkQueue[] }>;

export interface ManagerOptions {
  extension: Extension;
  target: Target;
  settings: Settings;
  scope: Scope;
  concurrency: number;
  maxActiveJobs: number;
  /** Further roots to trust when reading images. */
  registryCa?: string;
  leader?: LeaderOptions;
  healthAddress?: Address;
  metricsAddress?: Address;
  insecureMetrics: boolean;
  log: Log;
}

const EVENT_FLUSH = 2000;

function reporter(recorder: Recorder, metrics: Metrics, log: Log): Manager["report"] {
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

async function introduce(kube: Kube, { settings, scope, leader }: ManagerOptions): Promise<void> {
  await publishCard(kube, homeNamespace(), {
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
    onAnswer: (method, code) =>
      metrics.add(sample("rest_client_requests_total", { method, host, code: String(code ?? "<error>") })),
  };
  // For the election and the reviews of scrapes, which a standby needs too.
  const unfenced = new Kube(target, connection);
  const election = leader && createElection(unfenced, leader, scope, log);
  const mayWrite = (): boolean => election?.leading ?? true;
  const kube = new Kube(target, { ...connection, mayWrite });
  const caches = createCaches(kube, await preflight(kube, log), scope.namespace);
  const settings = { ...options.settings, runnerImage: options.settings.runnerImage || (await ownImage(kube)) };

  const source = { controller: REPORTERS.manager, instance: hostname(), action: "Reconcile" };
  const recorder = new Recorder(kube, source, (error) => log.debug(`An Event was dropped: ${messageOf(error)}`));
  const manager: Manager = {
    kube,
    caches,
    settings,
    scope,
    log,
    metrics,
    interests: new Interests(),
    slots: new Slots(options.maxActiveJobs, (key) => queues.objects.add(key)),
    mayWrite,
    memos: new Map(),
    now: Date.now,
    report: reporter(recorder, metrics, log),
  };
  const registry = { ca: options.registryCa, signal };
  const queues: Queues = createQueues(manager, options.concurrency, registry);
  wire(manager, queues);
  const extension = await options.extension(manager, registry);
  metrics.collectors.push(processSamples, () => activeJobs(caches));
  if (leader)
    metrics.collectors.push(() => [
      sample("leader_election_master_status", { name: leaderLeaseName(leader, scope) }, Number(election?.leading)),
    ]);

  let synced = false;
  const healthz = (): string | undefined => {
    const key = wedgedKey(Object.values(queues));
    return key && `the reconcile of ${key} does not end`;
  };
  const servers = [
    options.healthAddress &&
      serveProbes(options.healthAddress, {
        "/healthz": healthz,
        "/readyz": () => (synced ? undefined : "the caches are filling"),
      }),
    options.metricsAddress &&
      (await serveMetrics(options.metricsAddress, manager, options.insecureMetrics ? undefined : unfenced)),
  ];
  const informers = [...allInformers(caches), ...extension.informers];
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
    const introduced = introduce(kube, { ...options, settings }).catch((error) =>
      log.warn(`ctl cannot learn the flags: ${messageOf(error)}`),
    );
    await Promise.all([
      introduced,
      ...[...Object.values(queues), ...extension.queues].map((queue) => queue.run(signal)),
    ]);
    await recorder.flush(EVENT_FLUSH);
  };
  await (election ? lead(election, log, signal, work) : work());
  await watching;
  for (const server of servers) await server?.stop(true);
}
