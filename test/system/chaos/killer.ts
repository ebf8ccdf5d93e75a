import { existsSync, readdirSync, readFileSync } from "node:fs";
import { Launcher } from "../../../lib/sandbox/launcher.ts";
import { isAlive, sendSignal, stopProcess } from "../../../lib/sandbox/processes.ts";
import { until } from "../../support/until.ts";

const pick = (items) => items[Math.floor(Math.random() * items.length)];

/** Kills the processes of one sandbox, and starts its components again. */
export class Killer {
  counts = {};

  constructor(sandbox) {
    this.sandbox = sandbox;
    this.home = sandbox.home;
  }

  async restart(component, end) {
    const [, started] = this.home.started().find(([name]) => name === component);
    if (!isAlive(started)) throw new Error(`${component} has ended by itself; see ${this.home.log(component)}`);
    const command = readFileSync(`/proc/${started.pid}/cmdline`, "utf8").split("\0").slice(0, -1);
    await end(started);
    // Without fsync, etcd may forget what it has acknowledged, which no real cluster's does.
    const durable = command.filter((word) => word !== "--unsafe-no-fsync");
    new Launcher(this.home, this.home.read(), new AbortController().signal).start(component, durable);
  }

  makeEtcdDurable() {
    return this.restart("etcd", (started) => stopProcess(started, 30_000));
  }

  killComponent(component, beforeRestart = async () => {}) {
    return this.restart(component, async ({ pid }) => {
      sendSignal(pid, "SIGKILL");
      this.count(component);
      await Bun.sleep(500 + Math.random() * 3000);
      await beforeRestart();
    });
  }

  /** A manager exits if the API server is away while it starts, and here no kubelet would start it again. */
  async killManager() {
    const { sandbox } = this;
    const starts = () => sandbox.managerLog().split("Started").length;
    const before = starts();
    await this.killComponent("manager", () =>
      until("the API server", () => sandbox.kube.text({ method: "GET", path: "/readyz" }).catch(() => "")),
    );
    await until(
      "the manager to start",
      () => starts() > before,
      async () => sandbox.managerLog().slice(-2000),
    );
  }

  runners() {
    return (existsSync(this.home.path("pods")) ? readdirSync(this.home.path("pods")) : []).flatMap((pod) => {
      const file = this.home.path("pods", pod, "process.json");
      const started = existsSync(file) && JSON.parse(readFileSync(file, "utf8"));
      return started && isAlive(started) ? [started] : [];
    });
  }

  /** The first of each signal waits for a runner, so that even a short run has sent both. */
  async killRunner(name, over) {
    const kind = `runner ${name}`;
    let victim = pick(this.runners());
    while (!victim && !this.counts[kind] && !over.aborted) {
      await Bun.sleep(200 + Math.random() * 400);
      victim = pick(this.runners());
    }
    if (!victim) return;
    sendSignal(victim.pid, name);
    this.count(kind);
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  /** Each kind of kill comes once in a round, in a new order. */
  async run(over, pause) {
    const kills = [
      () => this.killManager(),
      () => this.killManager(),
      ...["kube-apiserver", "etcd"].map((component) => () => this.killComponent(component)),
      ...["SIGKILL", "SIGKILL", "SIGKILL", "SIGTERM", "SIGTERM"].map((name) => () => this.killRunner(name, over)),
    ];
    while (!over.aborted) {
      for (const kill of kills.toSorted(() => Math.random() - 0.5)) {
        await Bun.sleep(pause * (0.4 + Math.random() * 1.2));
        if (!over.aborted) await kill();
      }
    }
  }
}
