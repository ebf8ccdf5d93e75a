import { LABEL } from "../api/keys.ts";
import type { Exported } from "../kinds/adapter.ts";
import type { Meta, Pod, Resource, Stored } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import type { Caches } from "../observe/caches.ts";
import type { Interests } from "../observe/dependencies.ts";
import type { StoredRecord } from "../state/records.ts";
import type { Log } from "../term/logger.ts";
import type { Report } from "../workspace/report/report.ts";
import type { Slots } from "../workspace/run/scheduler.ts";
import type { Settings, StateView } from "../workspace/snapshot.ts";
import type { Metrics } from "./metrics.ts";

/** A state without its bulk: its summary, and the metadata of its Secrets. */
export interface StateDigest {
  view: StateView;
  parts: Meta[];
  strays: Meta[];
}

/** What was last read of one object. Each entry is good while its stamp, made from the caches, stays the same. */
export interface Memo {
  record?: { stamp?: string; value: StoredRecord };
  state?: { stamp: string; value: StateDigest };
  exports?: { id: string; value: Exported };
  /** The run's pod as last seen, in case it is removed before the run is recorded. */
  pod?: Pod;
  /** Why the last decision was taken. */
  reason?: string;
  /** Reconciles in a row that did not come to rest. */
  conflicts?: number;
  /** When a failed reconcile was last reported. */
  complainedAt?: number;
}

export interface Scope {
  namespace?: string;
  watchFilter?: string;
  syncPeriod: number;
}

export function passesFilter({ watchFilter }: Pick<Scope, "watchFilter">, { labels }: Pick<Meta, "labels">): boolean {
  return !watchFilter || labels?.[LABEL.watchFilter] === watchFilter;
}

/** What it takes to gather a snapshot. */
export interface Observer {
  kube: Kube;
  caches: Caches;
  settings: Settings;
  interests: Interests;
  memos: Map<string, Memo>;
  now(): number;
}

/** What every controller works with. */
export interface Manager extends Observer {
  scope: Scope;
  slots: Slots;
  /** Whether this manager leads, for writes that do not go through `kube`. */
  mayWrite(): boolean;
  metrics: Metrics;
  log: Log;
  report(resource: Resource<unknown>, object: Stored, ...reports: Report[]): void;
}

export function memoOf({ memos }: Observer, key: string): Memo {
  const memo = memos.get(key) ?? {};
  memos.set(key, memo);
  return memo;
}

/** Has the next look read the record and the state from the API server. */
export function forgetStored(manager: Observer, key: string): void {
  const memo = memoOf(manager, key);
  memo.record = memo.state = undefined;
}
