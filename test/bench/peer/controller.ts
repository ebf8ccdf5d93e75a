import { readFileSync, writeFileSync } from "node:fs";
import { freePorts, isAlive, startDetached, stopProcess } from "../../../lib/sandbox/processes.ts";
import { cpuOf, memoryOf, sumOf, waitFor } from "../measure.ts";

/** Either controller, as a process. Both have controller-runtime's metrics. */
export class ControllerProcess {
  constructor({ sandbox: { home }, command, env }) {
    const [health, metrics] = freePorts(2).map((port) => `127.0.0.1:${port}`);
    this.metricsUrl = `http://${metrics}/metrics`;
    this.log = home.log("manager");
    this.began = performance.now();
    this.process = startDetached(command({ health, metrics }), this.log, { cwd: home.directory, env });
  }

  get seconds() {
    return (performance.now() - this.began) / 1000;
  }

  /** Its own threads only: the runs are children of a node. */
  get cpuSeconds() {
    return cpuOf(this.process.pid) / 1000;
  }

  get peakMib() {
    return memoryOf(this.process.pid, "VmHWM");
  }

  resetPeak() {
    writeFileSync(`/proc/${this.process.pid}/clear_refs`, "5");
  }

  /** Whether it has reconciled at least so many times, and has nothing queued or in hand. */
  async idleAfter(reconciles) {
    const text = await fetch(this.metricsUrl).then(
      (response) => response.text(),
      () => "",
    );
    const busy = sumOf(text, /(workqueue_depth|controller_runtime_active_workers)/);
    return busy === 0 && sumOf(text, /controller_runtime_reconcile_total/) >= reconciles;
  }

  /** Fails with the end of the log if the process ends, or the time runs out. */
  until(what, seconds, holds, interval = 100) {
    const deadline = this.seconds + seconds;
    const fail = (why) => {
      throw new Error(`${why}. Its log ends with:\n${readFileSync(this.log, "utf8").slice(-3000)}`);
    };
    return waitFor(() => {
      if (!isAlive(this.process)) fail(`The controller ended before ${what}`);
      if (this.seconds > deadline) fail(`The controller ran for ${seconds} s without ${what}`);
      return holds();
    }, interval);
  }

  [Symbol.asyncDispose]() {
    return stopProcess(this.process, 30_000);
  }
}
