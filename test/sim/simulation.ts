import { Clock } from "./clock.ts";

export const MINUTE = 60_000;

export class Violation extends Error {
  constructor(
    readonly invariant,
    detail,
  ) {
    super(`${invariant}: ${detail}`);
  }
}

/** What every schedule has: a clock, a trace, and the first invariant that it breaks. */
export class Simulation {
  runners = new Set();
  runnerTraps = [];
  lines = [];
  managers = 0;
  requestedWrites = 0;

  constructor(
    readonly schedule,
    private readonly counts,
  ) {
    this.clock = new Clock(schedule.timing);
    this.clock.install();
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }
  trace(line) {
    this.lines.push(`${(performance.now() / 1000).toFixed(3)} ${line}`);
  }
  /** Thrown between steps, since the code under test would catch it. */
  violate(invariant, detail) {
    this.broken ??= new Violation(invariant, detail);
  }

  async advance(span) {
    const check = () => {
      if (this.broken) throw this.broken;
    };
    await this.clock.advance(span, check);
    check();
  }

  async play(perform) {
    for (const step of this.schedule.steps) {
      await this.advance(step.wait);
      this.trace(`>>> ${JSON.stringify(step)}`);
      this.clock.after(0, () => perform(this, step));
    }
    await this.advance(20_000);
  }

  async stopFaults(calm) {
    this.trace(">>> the faults stop");
    calm();
    // Longer than any delay that a fault has set off.
    await this.advance(MINUTE);
    calm();
  }
}
