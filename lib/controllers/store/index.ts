import type { TerraformObject } from "../../api/kinds.ts";
import { STATE_STORE_NAME } from "../../api/schemas/state-store.ts";
import { jsonEqual } from "../../encoding/json.ts";
import type { KindAdapter } from "../../kinds/adapter.ts";
import { messageOf } from "../../kube/errors.ts";
import type { Informer } from "../../kube/informer.ts";
import type { Worker, WorkQueue } from "../../kube/queue.ts";
import { indexKey, workKey, workKeyOf } from "../../observe/caches.ts";
import { sweepCluster } from "../../store/sweep.ts";
import { workspaceRef } from "../../workspace/resources/names.ts";
import type { Manager } from "../manager.ts";
import { measuredQueue } from "../queues.ts";
import type { OpenStore } from "./connection.ts";
import { StoreConnection } from "./connection.ts";
import { configuredStore, StoreController } from "./controller.ts";
import type { ClusterCopier } from "./indexes.ts";
import { StateCopier } from "./states.ts";
import { Tombstones } from "./tombstones.ts";

const COPIES_AT_ONCE = 8;
const SWEEP = { first: 3_600_000, every: 86_400_000 };

/** Has the retention applied to every cluster, once a day. */
function sweeper({ caches, scope, log, now }: Manager, connection: StoreConnection): Worker {
  let due = now() + SWEEP.first;
  return async () => {
    const { client } = connection;
    if (now() < due || !client) return Math.max(due - now(), SWEEP.first);
    for (const ref of await client.listOwners(scope.namespace)) {
      const cluster = caches.clusters.get({ namespace: ref.namespace, name: ref.cluster });
      await sweepCluster(client, ref, cluster?.metadata.uid, now()).catch((error) =>
        log.warn(`Old copies were not deleted: ${messageOf(error)}`, { cluster: `${ref.namespace}/${ref.cluster}` }),
      );
    }
    due = now() + SWEEP.every;
    return SWEEP.every;
  };
}

interface StoreOptions {
  /** Where the manager keeps its own Leases. */
  namespace: string;
  open: OpenStore;
  createClusterCopier(manager: Manager, connection: StoreConnection): ClusterCopier;
}

/** Gives the manager its store, and returns the queues that keep that. `objectQueue` reconciles what runs a module. */
export function setUpStore(manager: Manager, objectQueue: WorkQueue, options: StoreOptions): WorkQueue[] {
  const { caches, metrics } = manager;
  const connection = new StoreConnection(manager.now);
  const tombstones = new Tombstones(manager, connection, options.namespace);
  const states = new StateCopier(manager, connection);
  const objects = options.createClusterCopier(manager, connection);
  const copying = measuredQueue(manager, ["statecopy"], COPIES_AT_ONCE, (key) => states.reconcile(key));
  const copyState = (key: string | undefined): void => {
    if (!key || !(configuredStore(caches) || states.backlog().since)) return;
    states.note(key);
    copying.add(key);
  };
  const wake = (keysIn: (informer: Informer<TerraformObject>, adapter: KindAdapter) => string[]): void => {
    for (const { adapter, objects: informer } of caches.kinds)
      for (const key of keysIn(informer, adapter)) {
        objectQueue.add(key, "low");
        copyState(key);
        objects.copyNamespace(key.slice(0, key.indexOf("/")));
      }
  };
  const controller = new StoreController(manager, connection, tombstones, {
    open: options.open,
    onChange: () => wake((informer) => informer.indexed("key")),
    backlog() {
      const parts = [states.backlog(), objects.backlog()];
      const times = parts.flatMap(({ since }) => since ?? []);
      return {
        since: times.length > 0 ? Math.min(...times) : undefined,
        error: parts.find(({ error }) => error)?.error,
      };
    },
  });
  const sweep = sweeper(manager, connection);
  const queue = measuredQueue(manager, ["terraformstatestore"], 2, (key) =>
    key === "sweep" ? sweep(key) : controller.reconcile(),
  );

  connection.onOwnerChange = ({ namespace, cluster }) =>
    wake((informer, adapter) =>
      Array.from(informer.by("cluster", indexKey(namespace, cluster) ?? ""), ({ metadata }) =>
        workKey(workspaceRef(adapter, metadata)),
      ),
    );
  connection.onTrouble = () => {
    controller.noteTrouble();
    queue.add(STATE_STORE_NAME);
  };
  caches.stores.onChange((before, after) => {
    if (!jsonEqual(before?.spec, after?.spec)) for (const key of [STATE_STORE_NAME, "sweep"]) queue.add(key);
  });
  for (const informer of [caches.stateSecrets, caches.ownSecrets])
    informer.onChange((_before, after) => {
      if (after && /^(tfstate|captf-inputs)-/.test(after.metadata.name)) copyState(workKeyOf(after));
    });
  metrics.collectors.push(() => controller.samples());
  manager.store = { connection, tombstones, objects, copyState };
  return [queue, copying, ...(objects.queue ? [objects.queue] : [])];
}
