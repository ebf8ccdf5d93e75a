import { type Sample, sample } from "../catalog/metrics.ts";
import { ADAPTERS } from "../kinds/index.ts";
import { messageOf } from "../kube/errors.ts";
import { type Worker, WorkQueue } from "../kube/queue.ts";
import { kindCode } from "../workspace/resources/names.ts";
import { IdentityController } from "./identity.ts";
import { MachineTemplateController } from "./machine-template.ts";
import type { Manager, RegistryAccess } from "./manager.ts";
import { reconcileNamespace } from "./namespace.ts";
import { reconcilePolicy } from "./policy.ts";
import { reconcileWorkspace } from "./workspace/reconcile.ts";

export type Queues = Record<"objects" | "identities" | "policies" | "templates" | "namespaces", WorkQueue>;

const SIDE_CONCURRENCY = 4;
/** Every request has a deadline, so a reconcile that takes this long will never end. */
const STUCK_AFTER = 10 * 60_000;

const BY_CODE = new Map(ADAPTERS.map(({ kind, code }) => [code, kind.toLowerCase()]));

function queueSamples(
  queue: WorkQueue,
  concurrency: number,
  controller: string,
  isOwn: (key: string) => boolean,
): Sample[] {
  const labels = { controller, name: controller };
  const ages = queue
    .working()
    .filter(({ key }) => isOwn(key))
    .map(({ age }) => age / 1000);
  const unfinished = ages.reduce((sum, age) => sum + age, 0);
  return [
    sample("workqueue_depth", labels, queue.waiting().filter(isOwn).length),
    sample("workqueue_unfinished_work_seconds", labels, unfinished),
    sample("workqueue_longest_running_processor_seconds", labels, Math.max(0, ...ages)),
    sample("controller_runtime_active_workers", { controller }, ages.length),
    sample("controller_runtime_max_concurrent_reconciles", { controller }, concurrency),
  ];
}

/** A queue whose keys are reported under one controller, or under several by the code at the end of each key. */
export function measuredQueue(
  { metrics, log }: Manager,
  names: string[],
  concurrency: number,
  work: Worker,
): WorkQueue {
  const nameOf = (key: string): string => (names.length > 1 && BY_CODE.get(kindCode(key))) || (names[0] as string);
  const queue = new WorkQueue({
    concurrency,
    work,
    onError: (key, error) => log.error(`A reconcile failed: ${messageOf(error)}`, { controller: nameOf(key), key }),
    onAdded: (key) => metrics.add(sample("workqueue_adds_total", { controller: nameOf(key), name: nameOf(key) })),
    onWorked(key, { waited, took, result }) {
      const controller = nameOf(key);
      const labels = { controller, name: controller };
      metrics.add(sample("controller_runtime_reconcile_total", { controller, result }));
      metrics.add(sample("controller_runtime_reconcile_errors_total", { controller }, Number(result === "error")));
      metrics.add(sample("controller_runtime_reconcile_time_seconds", { controller }, took / 1000));
      metrics.add(sample("workqueue_retries_total", labels, Number(result === "error")));
      metrics.add(sample("workqueue_queue_duration_seconds", labels, waited / 1000));
      metrics.add(sample("workqueue_work_duration_seconds", labels, took / 1000));
    },
  });
  metrics.collectors.push(() =>
    names.flatMap((name) => queueSamples(queue, concurrency, name, (key) => nameOf(key) === name)),
  );
  return queue;
}

export function createQueues(manager: Manager, concurrency: number, registry: RegistryAccess): Queues {
  const identities = new IdentityController(manager);
  const templates = new MachineTemplateController(manager, registry);
  const side = (name: string, work: Worker): WorkQueue => measuredQueue(manager, [name], SIDE_CONCURRENCY, work);
  const objects: WorkQueue = measuredQueue(manager, [...BY_CODE.values()], concurrency, (key) =>
    reconcileWorkspace(manager, key, () => objects.add(key)),
  );
  return {
    objects,
    identities: side("terraformclusteridentity", (key) => identities.reconcile(key)),
    policies: side("terraformpolicy", (key) => reconcilePolicy(manager, key)),
    templates: side("terraformmachinetemplate", (key) => templates.reconcile(key)),
    namespaces: side("namespace", (key) => reconcileNamespace(manager, key)),
  };
}

/** The key of a reconcile that is stuck for good, if there is one. Only a restart frees that object. */
export function stuckKey(queues: WorkQueue[]): string | undefined {
  return queues.flatMap((queue) => queue.working()).find(({ age }) => age > STUCK_AFTER)?.key;
}
