import type { StateStore } from "../../api/schemas/state-store.ts";
import { STATE_STORE_NAME, stateStores } from "../../api/schemas/state-store.ts";
import type { Condition } from "../../catalog/conditions.ts";
import { newCondition } from "../../catalog/conditions.ts";
import { newEvent } from "../../catalog/events.ts";
import type { Sample } from "../../catalog/metrics.ts";
import { sample } from "../../catalog/metrics.ts";
import { fingerprint, jsonEqual } from "../../encoding/json.ts";
import { printable, timestamp, truncate } from "../../encoding/text.ts";
import { hasCode, ignoring } from "../../kube/errors.ts";
import type { Caches } from "../../observe/caches.ts";
import { holdsObjectOf } from "../../observe/caches.ts";
import { StoreError } from "../../store/bucket.ts";
import type { ClusterRef, StoreClient } from "../../store/client.ts";
import { conditionOf, withTransitionTimes } from "../../workspace/status/conditions.ts";
import type { Manager } from "../manager.ts";
import type { OpenStore, StoreConnection } from "./connection.ts";
import type { Backlog } from "./indexes.ts";
import type { Tombstones } from "./tombstones.ts";

/** So often the owners are listed, and so soon a manager with nothing to run sees a takeover. */
export const STORE_POLL = 10_000;
export const MAX_STORE_LAG = 60_000;
/** A manager that starts compares every object with the store, which in a large fleet takes longer and finds nothing. */
export const MAX_FIRST_LAG = 300_000;
const PROBE_EVERY = 600_000;
/** However often requests fail. */
const PROBE_AT_MOST_EVERY = 2000;

export function configuredStore({ stores }: Caches): StateStore | undefined {
  return stores.get({ name: STATE_STORE_NAME });
}

export function upToDateCondition({ since, error }: Backlog, firstTriedAt: number, now: number): Condition {
  const allowed = (since ?? 0) <= firstTriedAt ? MAX_FIRST_LAG : MAX_STORE_LAG;
  if (since === undefined || (error === undefined && now <= since + allowed))
    return newCondition("UpToDate", "UpToDate", "Each change reaches the store.");
  const why = error ? `: ${truncate(printable(error), 900)}` : "";
  return newCondition(
    "UpToDate",
    "Lagging",
    `What has changed since ${timestamp(since)} is not all in the store${why}.`,
  );
}

interface StoreHooks {
  open: OpenStore;
  backlog(): Backlog;
  /** The store can be used again, or is another, or has other keys, or is gone. */
  onChange(): void;
}

/** Connects to the store, watches its health and its owners, and keeps its status. */
export class StoreController {
  private probed = { at: -Infinity, id: "", troubled: false };
  private reported?: Condition[];
  private announced = "";
  private firstTriedAt?: number;

  constructor(
    private readonly manager: Manager,
    private readonly connection: StoreConnection,
    private readonly tombstones: Tombstones,
    private readonly hooks: StoreHooks,
  ) {}

  noteTrouble(): void {
    this.probed.troubled = true;
  }

  async reconcile(): Promise<number | undefined> {
    const { manager, connection, probed, tombstones } = this;
    const store = configuredStore(manager.caches);
    const early = probed.at + PROBE_AT_MOST_EVERY - manager.now();
    if (store && probed.troubled && early > 0) return early;
    const interrupted = !connection.client || tombstones.waiting;
    try {
      await this.connect(store);
    } finally {
      connection.firstTry.resolve();
    }
    const now = JSON.stringify([connection.location, connection.client?.sealer.id, connection.fault]);
    if (now !== this.announced || (interrupted && connection.client && !connection.fault)) this.hooks.onChange();
    this.announced = now;
    this.firstTriedAt ??= manager.now();
    if (!store) return undefined;
    await this.writeStatus(store);
    return connection.fault ? STORE_POLL / 2 : STORE_POLL;
  }

  samples(): Sample[] {
    if (!configuredStore(this.manager.caches) || !this.manager.mayWrite()) return [];
    const labels = { name: STATE_STORE_NAME } as const;
    const { since = this.manager.now() } = this.hooks.backlog();
    return [
      sample("captf_state_store_up", labels, Number(this.connection.client !== undefined && !this.connection.fault)),
      sample("captf_state_store_lag_seconds", labels, (this.manager.now() - since) / 1000),
    ];
  }

  /** A store that can be read and not written still shows a takeover. */
  private async connect(store: StateStore | undefined): Promise<void> {
    const { manager, connection } = this;
    const { kube, caches, scope, now } = manager;
    const { endpoint, bucket, prefix } = store?.spec ?? {};
    connection.moveTo(store ? fingerprint([endpoint, bucket, prefix]) : "");
    let readable: StoreClient | undefined;
    try {
      if (store) {
        const client = await this.hooks.open(kube, store);
        const inUse = ({ namespace, cluster }: ClusterRef): boolean => holdsObjectOf(caches, namespace, cluster);
        await connection.refreshOwners(client, scope.namespace, inUse);
        readable = client;
        const id = fingerprint([store.spec, client.sealer.id]);
        const { probed } = this;
        if (connection.fault || probed.troubled || probed.id !== id || now() >= probed.at + PROBE_EVERY) {
          this.probed = { at: now(), id, troubled: false };
          await client.probe(now());
        }
        await this.tombstones.deliver(client);
      }
      [connection.client, connection.fault] = [readable, undefined];
    } catch (error) {
      if (!(error instanceof StoreError) && !hasCode(error, 403)) throw error;
      this.probed = { ...this.probed, at: now(), troubled: false };
      [connection.client, connection.fault] = [readable, error.message];
    }
  }

  private conditions(): Condition[] {
    const { fault } = this.connection;
    const { since, error = fault } = this.hooks.backlog();
    return [
      fault
        ? newCondition("Ready", "StoreUnusable", `First applies wait, and all other work goes on: ${printable(fault)}.`)
        : newCondition("Ready", "StoreUsable", "The bucket can be written and read, and the key decrypts."),
      upToDateCondition({ since, error }, this.firstTriedAt ?? 0, this.manager.now()),
    ];
  }

  /** Managers with a part of the objects each may share it. One that has no fault of its own to end leaves another's standing. */
  private async writeStatus(store: StateStore): Promise<void> {
    const { kube, caches, scope, now } = this.manager;
    const shared = Boolean(scope.namespace || scope.watchFilter);
    const own = this.conditions();
    const conditions = own.map((found, at) => {
      const standing = conditionOf(store.status, found.type);
      const unchanged = shared && found.status === "True" && this.reported?.[at]?.status === "True";
      return unchanged && standing?.observedGeneration === store.metadata.generation ? (standing ?? found) : found;
    });
    const status = { conditions: withTransitionTimes(conditions, store, now()) };
    if (!jsonEqual(status, store.status)) {
      const written = await kube.replaceStatus(stateStores, store, status).catch(ignoring(404, 409));
      if (!written) return;
      caches.stores.put(written);
      for (const { type, status, reason, message } of conditions)
        if ((conditionOf(store.status, type)?.status ?? "True") !== status)
          this.manager.report(
            stateStores,
            store,
            newEvent("StateStoreChanged", `${reason}: ${message}`, status !== "True"),
          );
    }
    this.reported = own;
  }
}
