import { drainMicrotasks } from "bun:jsc";

const { setImmediate } = globalThis;
const EPOCH = Date.UTC(2030, 0, 1);

/** A simulated process. Once it is dead, its timers never fire. */
export class Process {
  alive = true;
  constructor(public name: string) {}
}

/**
 * Simulated time and randomness. Each step runs one timer and all the promises that follow from it, so a seed fixes
 * every order.
 */
export class Clock {
  now = EPOCH;
  /** Whose step this is. */
  current = new Process("world");
  readonly world = this.current;
  private timers = [];
  private serial = 0;

  constructor(private seed: number) {}

  /** mulberry32 */
  random() {
    this.seed = (this.seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(this.seed ^ (this.seed >>> 15), 1 | this.seed);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }

  upTo(most) {
    return Math.floor(this.random() * (most + 1));
  }

  uuid() {
    const serial = String(++this.serial).padStart(8, "0");
    return `${serial}-0000-4000-8000-0000${serial}`;
  }

  after(delay, run, owner = this.current) {
    const timer = { at: this.now + Math.max(0, delay), run, owner, unref() {} };
    // The soonest is last.
    this.timers.splice(this.timers.findLastIndex(({ at }) => at > timer.at) + 1, 0, timer);
    return timer;
  }

  cancel(timer) {
    const index = this.timers.indexOf(timer);
    if (index >= 0) this.timers.splice(index, 1);
  }

  sleep(delay) {
    return new Promise((resolve) => this.after(delay, resolve));
  }

  async advance(span, afterStep) {
    const end = this.now + span;
    for (let timer = this.timers.at(-1); timer?.at <= end; timer = this.timers.at(-1)) {
      this.timers.pop();
      if (!timer.owner.alive) continue;
      [this.now, this.current] = [timer.at, timer.owner];
      timer.run();
      drainMicrotasks();
      afterStep();
    }
    [this.now, this.current] = [end, this.world];
    // A rejection that nothing handles is reported only in a real turn of the event loop.
    await new Promise(setImmediate);
  }

  /** Replaces the real clock and random numbers, for the whole process. */
  install() {
    Date.now = () => this.now;
    performance.now = () => this.now - EPOCH;
    Math.random = () => this.random();
    crypto.randomUUID = () => this.uuid();
    crypto.getRandomValues = (bytes) => bytes.fill(7);
    globalThis.setTimeout = (run, delay, argument) => this.after(delay, () => run(argument));
    globalThis.setImmediate = (run) => this.after(0, run);
    AbortSignal.timeout = (delay) => {
      const timeout = new AbortController();
      this.after(delay, () => timeout.abort());
      return timeout.signal;
    };
    globalThis.clearTimeout = (timer) => timer && this.cancel(timer);
  }
}
