import type { Operation } from "../../api/contract.ts";
import { isExclusive } from "../decide/preconditions.ts";

type Lane = "change" | "check";

/** After this many changes in a row, a check that waits gets a turn. */
const CHECK_TURN = 8;

const laneOf = (op: Operation): Lane => (isExclusive(op) ? "change" : "check");
const namespaceOf = (key: string): string => key.slice(0, key.indexOf("/"));

/**
 * Shares out the cap on running Jobs among objects, whose keys start with their namespace. Applies, destroys and
 * restores go first, namespaces take turns, and the rest never fill more than half the slots nor starve. A tenth of
 * the slots is out of any one namespace's reach.
 */
export class Slots {
  private readonly taken: Record<Lane, Set<string>> = { change: new Set(), check: new Set() };
  /** By namespace, in the order of their turns. */
  private readonly waiting: Record<Lane, Map<string, Set<string>>> = { change: new Map(), check: new Map() };
  private changesInARow = 0;

  constructor(
    private readonly limit: number,
    private readonly wake: (key: string) => void,
  ) {}

  /** Tells whether the object may start a Job. If not, it is woken when it may. Either way it must `leave`. */
  request(key: string, op: Operation): boolean {
    const lane = laneOf(op);
    if (this.taken[lane].has(key)) return true;
    this.drop(key, lane === "change" ? "check" : "change");
    const namespace = namespaceOf(key);
    this.waiting[lane].set(namespace, (this.waiting[lane].get(namespace) ?? new Set<string>()).add(key));
    this.dispatch(key);
    return this.taken[lane].has(key);
  }

  /** Counts a Job that is running, whoever started it. */
  occupy(job: string, op: Operation): void {
    this.taken[laneOf(op)].add(job);
  }

  /** Gives up an object's slot or its place in the queue, or the slot of a Job that has ended. */
  leave(key: string): void {
    this.drop(key, "change");
    this.drop(key, "check");
    this.dispatch();
  }

  private drop(key: string, lane: Lane): void {
    this.taken[lane].delete(key);
    const queue = this.waiting[lane].get(namespaceOf(key));
    if (queue?.delete(key) && queue.size === 0) this.waiting[lane].delete(namespaceOf(key));
  }

  /** The first namespace in line that has not used up its share. */
  private nextNamespace(lane: Lane): string | undefined {
    const share = Math.max(1, this.limit - Math.ceil(this.limit / 10));
    const taken = [...this.taken.change, ...this.taken.check];
    return this.waiting[lane]
      .keys()
      .find((namespace) => taken.filter((key) => namespaceOf(key) === namespace).length < share);
  }

  private nextLane(): Lane | undefined {
    const { change, check } = this.taken;
    if (change.size + check.size >= this.limit) return undefined;
    const checkWaits =
      check.size < Math.max(1, Math.floor(this.limit / 2)) && this.nextNamespace("check") !== undefined;
    const lane =
      this.nextNamespace("change") !== undefined && !(checkWaits && this.changesInARow >= CHECK_TURN)
        ? "change"
        : checkWaits && "check";
    if (lane) this.changesInARow = lane === "change" && checkWaits ? this.changesInARow + 1 : 0;
    return lane || undefined;
  }

  private dispatch(asker?: string): void {
    for (let lane = this.nextLane(); lane; lane = this.nextLane()) {
      const namespace = this.nextNamespace(lane) as string;
      const queue = this.waiting[lane].get(namespace) as Set<string>;
      const key = queue.values().next().value as string;
      queue.delete(key);
      this.waiting[lane].delete(namespace);
      if (queue.size > 0) this.waiting[lane].set(namespace, queue);
      this.taken[lane].add(key);
      if (key !== asker) this.wake(key);
    }
  }
}
