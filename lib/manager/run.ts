import { hostname } from "node:os";
import { FIELD_MANAGER } from "../api/keys.ts";
import { VERSION } from "../api/version.ts";
import { parseExact } from "../core/json.ts";
import { Slots } from "../core/slots.ts";
import type { Settings } from "../core/snapshot.ts";
import { Kube } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import type { Target } from "../kube/kubeconfig.ts";
import { type Worker, WorkQueue } from "../kube/queue.ts";
import { Recorder, referenceTo } from "../kube/recorder.ts";
import { keyOf } from "../kube/resource.ts";
import { allInformers, createCaches } from "./caches.ts";
import type { Manager, Scope } from "./context.ts";
import { type Address, scrapeTimeGauges, serve } from "./diagnostics.ts";
import { IdentityController } from "./identity.ts";
import { Interests } from "./interests.ts";
import type { Log } from "./log.ts";
import { Metrics } from "./metrics.ts";
import { reconcileNamespace } from "./namespace.ts";
import { preflight } from "./preflight.ts";
import { reconcile } from "./reconcile.ts";
import { TemplateController } from "./template.ts";
import { type Queues, wire } from "./wiring.ts";

export interface ManagerOptions {
  target: Target;
  settings: Settings;
  scope: Scope;
  concurrency: number;
  maxActiveJobs: number;
  /** Further roots to trust when reading images. */
  registryCa?: string;
  healthAddress?: Address;
  metricsAddress?: Address;
  log: Log;
}

const EVENT_FLUSH = 2000;

/** Runs until the signal aborts, then finishes the reconciles in hand. */
export async function runManager(options: ManagerOptions, signal: AbortSignal): Promise<void> {
  const { settings, scope, log } = options;
  const kube = new Kube(options.target, { userAgent: FIELD_MANAGER, parse: parseExact });
  const caches = createCaches(kube, await preflight(kube, log), scope.namespace);
  if (!settings.runnerImage)
    throw new Error("Jobs need the manager's image; pass --runner-image or set CAPTF_MANAGER_IMAGE");

  const reporter = { controller: "captf.io/manager", instance: hostname(), action: "Reconcile" };
  const recorder = new Recorder(kube, reporter, (error) => log.debug(`An Event was dropped: ${messageOf(error)}`));
  const metrics = new Metrics(() => scrapeTimeGauges(caches));
  const manager: Manager = {
    kube,
    caches,
    settings,
    scope,
    log,
    metrics,
    interests: new Interests(),
    slots: new Slots(options.maxActiveJobs, (key) => queues.objects.add(key)),
    memos: new Map(),
    now: Date.now,
    report(resource, object, ...reports) {
      for (const report of reports) {
        if ("metric" in report) metrics.add(report);
        else {
          recorder.record(referenceTo(resource, object), report);
          const level = report.type === "Warning" ? "warn" : report.reason === "ConditionChanged" ? "debug" : "info";
          log[level](report.note, { object: `${resource.kind}/${keyOf(object.metadata)}`, reason: report.reason });
        }
      }
    },
  };

  const queue = (concurrency: number, work: Worker): WorkQueue =>
    new WorkQueue({
      concurrency,
      work,
      onError: (key, error) => log.error(`A reconcile failed: ${messageOf(error)}`, { key }),
    });
  const identities = new IdentityController(manager);
  const templates = new TemplateController(manager, { ca: options.registryCa, signal });
  const queues: Queues = {
    objects: queue(options.concurrency, (key) => reconcile(manager, key)),
    identities: queue(4, (key) => identities.reconcile(key)),
    templates: queue(4, (key) => templates.reconcile(key)),
    namespaces: queue(4, (key) => reconcileNamespace(manager, key)),
  };
  wire(manager, queues);

  let synced = false;
  const servers = [
    options.healthAddress &&
      serve(options.healthAddress, {
        "/healthz": () => new Response("ok\n"),
        "/readyz": () => (synced ? new Response("ok\n") : new Response("the caches are filling\n", { status: 503 })),
      }),
    options.metricsAddress &&
      serve(options.metricsAddress, {
        "/metrics": async () =>
          new Response(await metrics.render(), { headers: { "content-type": metrics.contentType } }),
      }),
  ];
  const informers = allInformers(caches);
  const watching = Promise.all(
    informers.map((informer) => informer.run(signal, (error) => log.warn(`A watch failed: ${messageOf(error)}`))),
  );
  await Promise.race([Promise.all(informers.map((informer) => informer.synced)), watching]);
  synced = true;
  log.info("Started", { version: VERSION, server: kube.server });
  await Promise.all([...Object.values(queues).map((each) => each.run(signal)), watching]);
  await recorder.flush(EVENT_FLUSH);
  for (const server of servers) await server?.stop(true);
}
