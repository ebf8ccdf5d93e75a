import { ENGINE_ENV } from "../../lib/install/manager.ts";
import { freePorts, isAlive, sendSignal, startDetached, stopProcess } from "../../lib/sandbox/processes.ts";
import { CHECK_SECONDS } from "./fleet.ts";
import { memoryOf, say, sumOf, waitFor } from "./measure.ts";

const WRITES = /rest_client_requests_total\{(?=.*method="(?!GET))/;

/** The compiled manager with the RBAC and environment of an installation, and its default flags but for the interval of checks. */
export class BenchManager {
  /** The longest stall of its event loop while it was probed, in milliseconds. */
  stall = 0;

  constructor({ home, binary }, { driftInterval = `${CHECK_SECONDS}s`, shard = undefined } = {}) {
    const [health, metrics] = freePorts(2).map((port) => `127.0.0.1:${port}`);
    Object.assign(this, { healthUrl: `http://${health}`, metricsUrl: `http://${metrics}/metrics` });
    const flags = [
      `--kubeconfig=${home.kubeconfig("manager")}`,
      "--runner-image=sandbox.local/captf",
      `--health-addr=${health}`,
      `--diagnostics-address=${metrics}`,
      "--insecure-diagnostics",
      `--drift-default-interval=${driftInterval}`,
      ...(shard ? [`--watch-filter=${shard}`] : []),
    ];
    const options = { cwd: home.directory, env: ENGINE_ENV };
    this.process = startDetached([binary, "manager", ...flags], home.log("manager"), options);
    this.pid = this.process.pid;
    process.once("exit", () => isAlive(this.process) && sendSignal(this.pid, "SIGKILL"));
    this.scraper = setInterval(() => this.scrape().catch(() => {}), 15_000);
  }

  ready() {
    const answers = () =>
      fetch(`${this.healthUrl}/readyz`).then(
        ({ ok }) => ok,
        () => (isAlive(this.process) ? false : Promise.reject(new Error("the manager has exited"))),
      );
    return waitFor(answers, 50);
  }

  async scrape() {
    return (await fetch(this.metricsUrl)).text();
  }

  /** Waits until nothing is queued or being worked on, by the controllers that match. */
  async idle(interval = 500, controllers = /\w+/) {
    await this.ready();
    const busy = new RegExp(
      `(workqueue_depth|controller_runtime_active_workers)\\{controller="(${controllers.source})"`,
    );
    await waitFor(async () => sumOf(await this.scrape(), busy) === 0, interval);
  }

  async cachedObjects() {
    return sumOf(await this.scrape(), /captf_cached_objects/);
  }

  async writes() {
    return sumOf(await this.scrape(), WRITES);
  }

  get peak() {
    return memoryOf(this.pid, "VmHWM");
  }

  probe() {
    const worker = new Worker(new URL("prober.ts", import.meta.url));
    worker.onmessage = ({ data }) => {
      this.stall = Math.max(this.stall, data);
      if (data > 100) say(`A stall of ${Math.round(data)} ms`);
    };
    worker.postMessage({ url: `${this.healthUrl}/healthz`, pid: this.pid });
    return { [Symbol.dispose]: () => worker.terminate() };
  }

  async [Symbol.asyncDispose]() {
    clearInterval(this.scraper);
    await stopProcess(this.process, 10_000);
  }
}
