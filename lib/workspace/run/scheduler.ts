import type { Operation } from "../../api/contract.ts";
import { isExclusive } from "../../api/contract.ts";

type Priority = "change" | "check";

/** After this many changes in a row, a check that waits gets a turn. */
const CHECK_TURN = 8;

const priorityOf = (op: Operation): Priority => (isExclusive(op) ? "change" : "check");
const namespaceOf = (key: string): string => key.slice(0, key.indexOf("/"));

/**
 * Shares out the cap on running Jobs among objects, whose keys start with their namespace. Applies, destroys and
 * restores go first, namespaces take turns, and the rest never fill more than half the slots nor starve. A tenth of
 * the slots is out of any one namespace's reach.
 */
export class JobScheduler {
  private readonly taken: Record<Priority, Set<string>> = { change: new Set(), check: new Set() };
  /** By namespace, in the order of their turns. */
  private readonly waiting: Record<Priority, Map<string, Set<string>>> = { change: new Map(), check: new Map() };
  private changesInARow = 0;

  constructor(
    private readonly limit: number,
    private readonly wake: (key: string) => void,
  ) {}

  /** Returns whether the object may start a Job. If not, it is woken when it may. Either way it must `release`. */
  request(key: string, op: Operation, urgent = false): boolean {
    const priority = urgent ? "change" : priorityOf(op);
    if (this.taken[priority].has(key)) return true;
    this.drop(key, priority === "change" ? "check" : "change");
    const namespace = namespaceOf(key);
    this.waiting[priority].set(namespace, (this.waiting[priority].get(namespace) ?? new Set<string>()).add(key));
    this.dispatch(key);
    return this.taken[priority].has(key);
  }

  /** Counts a Job that is running, whoever started it. */
  occupy(job: string, op: Operation): void {
    this.taken[priorityOf(op)].add(job);
  }

  /** Gives up an object's slot or its place in the queue, or the slot of a Job that has ended. */
  release(key: string): void {
    this.drop(key, "change");
    this.drop(key, "check");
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
    const taken = [...this.taken.change, ...this.taken.check];
    return this.waiting[priority]
      .keys()
      .find((namespace) => taken.filter((key) => namespaceOf(key) === namespace).length < share);
  }

  private nextPriority(): Priority | undefined {
    const { change, check } = this.taken;
    if (change.size + check.size >= this.limit) return undefined;
    const checkWaits =
      check.size < Math.max(1, Math.floor(this.limit / 2)) && this.nextNamespace("check") !== undefined;
    const priority =
      this.nextNamespace("change") !== undefined && !(checkWaits && this.changesInARow >= CHECK_TURN)
        ? "change"
        : checkWaits && "check";
    if (priority) this.changesInARow = priority === "change" && checkWaits ? this.changesInARow + 1 : 0;
    return priority || undefined;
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
