import type { Operation } from "../../api/contract.ts";
import { isExclusive } from "../../api/contract.ts";

const PRIORITIES = ["change", "check", "preview"] as const;
type Priority = (typeof PRIORITIES)[number];
export type JobPurpose = Operation | "preview";

/** After this many changes in a row, a check that waits gets a turn. */
const CHECK_TURN = 8;
/** After this many checks in a row, a preview that waits gets the turn of the next one. */
const PREVIEW_TURN = 8;

/** A cluster's checks start only while it uses less than this part of its cap. */
const CLUSTER_CHECK_SHARE = 0.8;

/** The cluster that a Job counts toward, as namespace/name, and how many that may run. 0 is no cap. */
export interface ClusterCap {
  cluster: string;
  limit: number;
}

const priorityOf = (op: JobPurpose): Priority => (op === "preview" ? op : isExclusive(op) ? "change" : "check");
const namespaceOf = (key: string): string => key.slice(0, key.indexOf("/"));

/**
 * Shares out the cap on running Jobs among objects, whose keys start with their namespace. Applies, destroys and
 * restores go first. Checks and previews together fill at most half the slots, and previews at most a quarter, but
 * neither starves. Namespaces take turns, and one namespace gets at most nine tenths of the slots. A cluster at its own
 * cap delays no other. An urgent request counts toward that cap, but does not wait for it.
 */
export class JobScheduler {
  private readonly taken: Record<Priority, Set<string>> = { change: new Set(), check: new Set(), preview: new Set() };
  /** By namespace, in the order of their turns. */
  private readonly waiting: Record<Priority, Map<string, Set<string>>> = {
    change: new Map(),
    check: new Map(),
    preview: new Map(),
  };
  /** For the keys, waiting or not, that belong to a cluster. */
  private readonly caps = new Map<string, ClusterCap>();
  /** By cluster: how many of its changes have started since a check that its cap holds last had a turn. */
  private readonly overtaken = new Map<string, number>();
  private changesInARow = 0;
  private checksInARow = 0;

  constructor(
    private readonly limit: number,
    private readonly wake: (key: string) => void,
  ) {}

  /** Returns whether the object may start a Job. If not, it is woken when it may. Either way it must `release`. */
  request(key: string, op: JobPurpose, urgent = false, cap?: ClusterCap): boolean {
    if (cap) this.caps.set(key, urgent ? { ...cap, limit: 0 } : cap);
    const priority = urgent ? "change" : priorityOf(op);
    if (this.taken[priority].has(key)) return true;
    for (const other of PRIORITIES) if (other !== priority) this.drop(key, other);
    const namespace = namespaceOf(key);
    this.waiting[priority].set(namespace, (this.waiting[priority].get(namespace) ?? new Set<string>()).add(key));
    this.dispatch(key);
    return this.taken[priority].has(key);
  }

  /** Counts a Job that is running, whoever started it. */
  occupy(job: string, op: JobPurpose, cluster?: string): void {
    if (cluster) this.caps.set(job, { cluster, limit: 0 });
    this.taken[priorityOf(op)].add(job);
  }

  /** Gives up an object's slot or its place in the queue, or the slot of a Job that has ended. */
  release(key: string): void {
    for (const priority of PRIORITIES) this.drop(key, priority);
    this.caps.delete(key);
    this.dispatch();
  }

  /** Whether its cluster's cap alone would keep this request waiting. */
  isHeldByCluster(key: string, op: JobPurpose): boolean {
    return !this.fitsCluster(priorityOf(op))(key);
  }

  private takenKeys(): string[] {
    return PRIORITIES.flatMap((priority) => [...this.taken[priority]]);
  }

  private fitsCluster(priority: Priority): (key: string) => boolean {
    const used = Map.groupBy(this.takenKeys(), (key) => this.caps.get(key)?.cluster);
    const share = priority === "change" ? 1 : CLUSTER_CHECK_SHARE;
    return (key) => {
      const cap = this.caps.get(key);
      return !cap?.limit || (used.get(cap.cluster)?.length ?? 0) < cap.limit * share;
    };
  }

  private drop(key: string, priority: Priority): void {
    this.taken[priority].delete(key);
    const queue = this.waiting[priority].get(namespaceOf(key));
    if (queue?.delete(key) && queue.size === 0) this.waiting[priority].delete(namespaceOf(key));
  }

  /** The first in line whose namespace has not used up its share, nor its cluster its cap. */
  private nextKey(priority: Priority): string | undefined {
    if (this.waiting[priority].size === 0) return undefined;
    const share = Math.max(1, this.limit - Math.ceil(this.limit / 10));
    const taken = this.takenKeys();
    const fits = this.fitsCluster(priority);
    for (const [namespace, queue] of this.waiting[priority]) {
      const key = taken.filter((one) => namespaceOf(one) === namespace).length < share && queue.values().find(fits);
      if (key) return key;
    }
    return undefined;
  }

  /** Changes that keep a cluster at its cap would starve its checks, so now and then one gets the slot of a change. */
  private checkInPlaceOf(change: string): string | undefined {
    const { cluster, limit } = this.caps.get(change) ?? {};
    if (!cluster || !limit) return undefined;
    const queue = this.waiting.check.get(namespaceOf(change));
    const check = queue?.values().find((key) => this.caps.get(key)?.cluster === cluster);
    const count = this.overtaken.get(cluster) ?? 0;
    const room = this.taken.check.size + this.taken.preview.size < Math.max(1, Math.floor(this.limit / 2));
    const due = count >= CHECK_TURN && room;
    if (check && !due) this.overtaken.set(cluster, count + 1);
    else this.overtaken.delete(cluster);
    return due ? check : undefined;
  }

  private nextPriority(): Priority | undefined {
    const { change, check, preview } = this.taken;
    if (change.size + check.size + preview.size >= this.limit) return undefined;
    const waits = (priority: Priority, used: number, part: number): boolean =>
      used < Math.max(1, Math.floor(this.limit / part)) && this.nextKey(priority) !== undefined;
    const checkWaits = waits("check", check.size + preview.size, 2);
    const previewWaits = waits("preview", check.size + preview.size, 2) && waits("preview", preview.size, 4);
    const otherWaits = checkWaits || previewWaits;
    if (this.nextKey("change") !== undefined && !(otherWaits && this.changesInARow >= CHECK_TURN)) {
      this.changesInARow = otherWaits ? this.changesInARow + 1 : 0;
      return "change";
    }
    if (!otherWaits) return undefined;
    const priority = checkWaits && !(previewWaits && this.checksInARow >= PREVIEW_TURN) ? "check" : "preview";
    this.changesInARow = 0;
    this.checksInARow = priority === "check" && previewWaits ? this.checksInARow + 1 : 0;
    return priority;
  }

  private dispatch(asker?: string): void {
    for (let turn = this.nextPriority(); turn; turn = this.nextPriority()) {
      const next = this.nextKey(turn) as string;
      const check = turn === "change" ? this.checkInPlaceOf(next) : undefined;
      const [key, priority] = check ? [check, "check" as const] : [next, turn];
      const namespace = namespaceOf(key);
      const queue = this.waiting[priority].get(namespace) as Set<string>;
      queue.delete(key);
      this.waiting[priority].delete(namespace);
      if (queue.size > 0) this.waiting[priority].set(namespace, queue);
      this.taken[priority].add(key);
      if (key !== asker) this.wake(key);
    }
  }
}
