import { existsSync, readdirSync, readFileSync } from "node:fs";
import { Launcher } from "../../../lib/sandbox/launcher.ts";
import { isAlive, sendSignal, stopProcess } from "../../../lib/sandbox/processes.ts";

const pick = (items) => items[Math.floor(Math.random() * items.length)];

/** Kills the processes of one sandbox, and starts its components again. */
export class Killer {
  counts = {};

  constructor({ home }) {
    this.home = home;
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

  killComponent(component) {
    return this.restart(component, async ({ pid }) => {
      sendSignal(pid, "SIGKILL");
      this.count(component);
      await Bun.sleep(500 + Math.random() * 3000);
    });
  }

  killRunner(name) {
    const runners = (existsSync(this.home.path("pods")) ? readdirSync(this.home.path("pods")) : []).flatMap((pod) => {
      const file = this.home.path("pods", pod, "process.json");
      const started = existsSync(file) && JSON.parse(readFileSync(file, "utf8"));
      return started && isAlive(started) ? [started] : [];
    });
    const victim = pick(runners);
    if (!victim) return;
    sendSignal(victim.pid, name);
    this.count(`runner ${name}`);
  }

  count(what) {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  /** Each kind of blow comes once in a round, in a new order. */
  async rage(over) {
    const blows = [
      ...["manager", "manager", "kube-apiserver", "etcd"].map((component) => () => this.killComponent(component)),
      ...["SIGKILL", "SIGKILL", "SIGKILL", "SIGTERM", "SIGTERM"].map((name) => () => this.killRunner(name)),
    ];
    while (!over.aborted) {
      for (const blow of blows.toSorted(() => Math.random() - 0.5)) {
        await Bun.sleep(2000 + Math.random() * 6000);
        if (!over.aborted) await blow();
      }
    }
  }
}
