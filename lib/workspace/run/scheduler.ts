import type { Operation } from "../../api/contract.ts";
import { isExclusive } from "../../api/contract.ts";

const PRIORITIES = ["change", "check", "preview"] as const;
type Priority = (typeof PRIORITIES)[number];
export type JobPurpose = Operation | "preview";

/** After this many changes in a row, a check that waits gets a turn. */
const CHECK_TURN = 8;
/** After this many checks in a row, a preview that waits gets the turn of the next one. */
const PREVIEW_TURN = 8;

const priorityOf = (op: JobPurpose): Priority => (op === "preview" ? op : isExclusive(op) ? "change" : "check");
const namespaceOf = (key: string): string => key.slice(0, key.indexOf("/"));

/**
 * Shares out the cap on running Jobs among objects, whose keys start with their namespace. Applies, destroys and
 * restores go first, namespaces take turns, and the rest never fill more than half the slots nor starve. A tenth of
 * the slots is out of any one namespace's reach. Previews come last, and fill at most a quarter.
 */
export class JobScheduler {
  private readonly taken: Record<Priority, Set<string>> = { change: new Set(), check: new Set(), preview: new Set() };
  /** By namespace, in the order of their turns. */
  private readonly waiting: Record<Priority, Map<string, Set<string>>> = {
    change: new Map(),
    check: new Map(),
    preview: new Map(),
  };
  private changesInARow = 0;
  private checksInARow = 0;

  constructor(
    private readonly limit: number,
    private readonly wake: (key: string) => void,
  ) {}

  /** Returns whether the object may start a Job. If not, it is woken when it may. Either way it must `release`. */
  request(key: string, op: JobPurpose, urgent = false): boolean {
    const priority = urgent ? "change" : priorityOf(op);
    if (this.taken[priority].has(key)) return true;
    for (const other of PRIORITIES) if (other !== priority) this.drop(key, other);
    const namespace = namespaceOf(key);
    this.waiting[priority].set(namespace, (this.waiting[priority].get(namespace) ?? new Set<string>()).add(key));
    this.dispatch(key);
    return this.taken[priority].has(key);
  }

  /** Counts a Job that is running, whoever started it. */
  occupy(job: string, op: JobPurpose): void {
    this.taken[priorityOf(op)].add(job);
  }

  /** Gives up an object's slot or its place in the queue, or the slot of a Job that has ended. */
  release(key: string): void {
    for (const priority of PRIORITIES) this.drop(key, priority);
    this.dispatch();
  }

  private drop(key: string, priority: Priority): void {
    this.taken[priority].delete(key);
    const queue = this.waiting[priority].get(namespaceOf(key));
    if (queue?.delete(key) && queue.size === 0) this.waiting[priority].delete(namespaceOf(key));
  }

  /** The first namespace in line that has not used up its share. */
  private nextNamespace(priority: Priority): string | undefined {
    const share = Math.max(1, this.limit - Math.ceil(this.limit / 10));
    const taken = PRIORITIES.flatMap((one) => [...this.taken[one]]);
    return this.waiting[priority]
      .keys()
      .find((namespace) => taken.filter((key) => namespaceOf(key) === namespace).length < share);
  }

  private nextPriority(): Priority | undefined {
    const { change, check, preview } = this.taken;
    if (change.size + check.size + preview.size >= this.limit) return undefined;
    const waits = (priority: Priority, used: number, part: number): boolean =>
      used < Math.max(1, Math.floor(this.limit / part)) && this.nextNamespace(priority) !== undefined;
    const checkWaits = waits("check", check.size + preview.size, 2);
    const previewWaits = waits("preview", check.size + preview.size, 2) && waits("preview", preview.size, 4);
    const otherWaits = checkWaits || previewWaits;
    if (this.nextNamespace("change") !== undefined && !(otherWaits && this.changesInARow >= CHECK_TURN)) {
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
    for (let priority = this.nextPriority(); priority; priority = this.nextPriority()) {
      const namespace = this.nextNamespace(priority) as string;
      const queue = this.waiting[priority].get(namespace) as Set<string>;
      const key = queue.values().next().value as string;
      queue.delete(key);
      this.waiting[priority].delete(namespace);
      if (queue.size > 0) this.waiting[priority].set(namespace, queue);
      this.taken[priority].add(key);
      if (key !== asker) this.wake(key);
    }
  }
}
