import { readFileSync } from "node:fs";
import { truncate } from "../encoding/text.ts";
import { sleep } from "../kube/backoff.ts";
import type { Component, Description, Home } from "./home.ts";
import { isAlive, startDetached } from "./processes.ts";

const PATIENCE = 90_000;

/** Starts components, noting each at once so that `down` finds it whatever happens next. */
export class Launcher {
  constructor(
    readonly home: Home,
    readonly description: Description,
    private readonly signal: AbortSignal,
  ) {}

  start(name: Component, command: string[]): void {
    // etcd refuses to start when a variable repeats one of its flags, and no proxy belongs on loopback.
    const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !key.startsWith("ETCD_")));
    const noProxy = ["127.0.0.1", env.NO_PROXY ?? env.no_proxy].filter(Boolean).join();
    const options = { cwd: process.cwd(), env: { ...env, NO_PROXY: noProxy, no_proxy: noProxy } };
    const { pid, birth } = startDetached(command, this.home.log(name), options);
    this.description.pids[name] = pid;
    this.description.births[name] = birth;
    this.home.write(this.description);
  }

  /** Waits for a condition, and fails at once with a component's last words if that ends meanwhile. */
  async until(what: string, holds: () => Promise<unknown>): Promise<void> {
    for (const deadline = Date.now() + PATIENCE; !(await holds().catch(() => false)); await sleep(50)) {
      if (this.signal.aborted) throw new Error("interrupted");
      const [dead] = this.home.started().find(([, started]) => !isAlive(started)) ?? [];
      if (dead) {
        const lastWords = readFileSync(this.home.log(dead), "utf8").trim().split("\n").at(-1) ?? "";
        throw new Error(`${dead} ended while starting: ${truncate(lastWords, 400)} (see ${this.home.log(dead)})`);
      }
      if (Date.now() > deadline)
        throw new Error(`gave up waiting for ${what}; see the logs in ${this.home.path("logs")}`);
    }
  }
}
