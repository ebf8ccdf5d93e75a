import { nextTurn } from "../io/turns.ts";
import { backoff } from "./backoff.ts";

/** Changes have high priority. Timers and the first list have low priority. */
type Priority = "high" | "low";

/** Resolves to the milliseconds after which the key is reconciled again, if any. A rejection is retried with backoff. */
export type Worker = (key: string) => Promise<number | undefined>;

type WorkResult = "success" | "error" | "requeue_after";

interface QueueOptions {
  concurrency: number;
  work: Worker;
  onError: (key: string, error: unknown) => void;
  onAdded?: (key: string) => void;
  /** Times are milliseconds. */
  onWorked?: (key: string, pass: { waited: number; took: number; result: WorkResult }) => void;
}

const RETRY = { base: 200, cap: 60_000 };
const LONGEST_TIMER = 2 ** 31 - 1;
/** Every so many turns go to the low lane, which a steady stream of changes would otherwise starve. */
const LOW_TURN = 10;

/** Merges duplicate keys, and never works on one key twice at once. */
export class WorkQueue {
  private readonly lanes = { high: new Set<string>(), low: new Set<string>() };
  /** Keys being worked on, each with the priority at which it was added again meanwhile. */
  private readonly active = new Map<string, Priority | undefined>();
  /** When each key was queued or, once it is active, taken up. */
  private readonly since = new Map<string, number>();
  private readonly timers = new Map<string, Timer>();
  private readonly failures = new Map<string, number>();
  private phase: "idle" | "running" | "stopped" = "idle";
  private turn = 0;
  private pumping = false;
  private drained?: () => void;
  /** One function for all timers, since a closure for each would keep its reconcile's variables too. */
  private readonly addDue = (key: string): void => this.add(key, "low");

  constructor(private readonly options: QueueOptions) {}

  /** What is added before the queue runs comes from a first listing. */
  add(key: string, priority: Priority = this.phase === "idle" ? "low" : "high"): void {
    if (this.active.has(key)) {
      if (this.active.get(key) !== "high") this.active.set(key, priority);
      return;
    }
    if (this.lanes.high.has(key)) return;
    if (!this.lanes.low.has(key)) {
      this.since.set(key, performance.now());
      this.options.onAdded?.(key);
    } else if (priority === "high") this.lanes.low.delete(key);
    this.lanes[priority].add(key);
    // Deferred, so that the changes of one batch of events merge before any work starts.
    if (this.phase === "running") queueMicrotask(() => this.pump());
  }

  waiting(): string[] {
    return [...this.lanes.high, ...this.lanes.low];
  }

  /** Each key that is being worked on, and for how many milliseconds. */
  working(): { key: string; age: number }[] {
    return Array.from(this.active.keys(), (key) => ({ key, age: performance.now() - (this.since.get(key) ?? 0) }));
  }

  /** Resolves once the signal has aborted and the active work has ended. */
  async run(signal: AbortSignal): Promise<void> {
    if (!signal.aborted) {
      this.phase = "running";
      // A standby may have held these for days, which is no sign of a slow queue.
      for (const key of this.since.keys()) this.since.set(key, performance.now());
      void this.pump();
      await new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }));
    }
    this.phase = "stopped";
    for (const timer of this.timers.values()) clearTimeout(timer);
    if (this.active.size > 0) await new Promise<void>((resolve) => (this.drained = resolve));
  }

  /** Starts one key in each turn of the event loop. Work that only reads caches never waits, and would stall it. */
  private async pump(): Promise<void> {
    if (this.pumping) return;
    this.pumping = true;
    const { high, low } = this.lanes;
    while (this.phase === "running" && this.active.size < this.options.concurrency && high.size + low.size > 0) {
      const lane = high.size === 0 || (++this.turn % LOW_TURN === 0 && low.size > 0) ? low : high;
      const key = lane.values().next().value as string;
      lane.delete(key);
      this.active.set(key, undefined);
      void this.process(key);
      await nextTurn();
    }
    this.pumping = false;
  }

  private async process(key: string): Promise<void> {
    clearTimeout(this.timers.get(key));
    this.timers.delete(key);
    const began = performance.now();
    const waited = began - (this.since.get(key) ?? began);
    this.since.set(key, began);
    let delay: number | undefined;
    try {
      delay = await this.options.work(key);
      this.failures.delete(key);
    } catch (error) {
      const failures = (this.failures.get(key) ?? 0) + 1;
      this.failures.set(key, failures);
      delay = backoff(failures, RETRY.base, RETRY.cap);
      this.options.onError(key, error);
    }
    const result = this.failures.has(key) ? "error" : delay === undefined ? "success" : "requeue_after";
    this.options.onWorked?.(key, { waited, took: performance.now() - began, result });
    this.since.delete(key);
    const again = this.active.get(key);
    this.active.delete(key);
    if (this.phase === "stopped") {
      if (this.active.size === 0) this.drained?.();
      return;
    }
    if (again) this.add(key, again);
    else if (delay !== undefined) {
      const timer = setTimeout(this.addDue, Math.min(Math.max(0, delay), LONGEST_TIMER), key);
      this.timers.set(key, timer);
    }
    void this.pump();
  }
}
