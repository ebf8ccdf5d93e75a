import { readFileSync } from "node:fs";
import { truncate } from "../encoding/text.ts";
import { sleep } from "../kube/backoff.ts";
import type { Component, SandboxDirectory, SandboxInfo } from "./directory.ts";
import { isAlive, startDetached } from "./processes.ts";

const TIMEOUT = 90_000;

/** Starts components, recording each at once so that `down` finds it whatever happens next. */
export class Launcher {
  constructor(
    readonly sandbox: SandboxDirectory,
    readonly info: SandboxInfo,
    private readonly signal: AbortSignal,
  ) {}

  start(name: Component, command: string[]): void {
    // etcd refuses to start when a variable repeats one of its flags, and no proxy belongs on loopback.
    const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !key.startsWith("ETCD_")));
    const noProxy = ["127.0.0.1", env.NO_PROXY ?? env.no_proxy].filter(Boolean).join();
    const options = { cwd: process.cwd(), env: { ...env, NO_PROXY: noProxy, no_proxy: noProxy } };
    const { pid, birth } = startDetached(command, this.sandbox.log(name), options);
    this.info.pids[name] = pid;
    this.info.births[name] = birth;
    this.sandbox.write(this.info);
  }

  /** Waits for a condition, and fails at once with the last line of its log if a component exits meanwhile. */
  async until(what: string, holds: () => Promise<unknown>): Promise<void> {
    for (const deadline = Date.now() + TIMEOUT; !(await holds().catch(() => false)); await sleep(50)) {
      if (this.signal.aborted) throw new Error("interrupted");
      const [dead] = this.sandbox.started().find(([, started]) => !isAlive(started)) ?? [];
      if (dead) {
        const lastLine = readFileSync(this.sandbox.log(dead), "utf8").trim().split("\n").at(-1) ?? "";
        throw new Error(`${dead} ended while starting: ${truncate(lastLine, 400)} (see ${this.sandbox.log(dead)})`);
      }
      if (Date.now() > deadline)
        throw new Error(`timed out waiting for ${what}; see the logs in ${this.sandbox.path("logs")}`);
    }
  }
}
