import { fingerprint } from "../../core/json.ts";
import type { Target } from "../../kube/kubeconfig.ts";
import { Connection } from "../connection.ts";
import type { Situation } from "../core/decide.ts";
import type { Pods } from "../core/status.ts";
import { Discovery } from "../discovery.ts";
import { failure } from "../engine.ts";

const PATIENCE = 20_000;

/** Looks at one add-on's pods again and again, and remembers their owners until the next apply. */
export class Lookout {
  private current?: { id: string; discovery: Discovery; stop: AbortController };

  async look(target: Target, { addon, record: { last } }: Situation, signal: AbortSignal): Promise<Pods> {
    const id = fingerprint([target, last?.endedAt]);
    if (this.current?.id !== id) {
      const stop = new AbortController();
      const connection = new Connection(target, { signal: stop.signal });
      this.current = { id, stop, discovery: new Discovery(connection, addon.spec, last?.made?.objects ?? []) };
    }
    const { discovery, stop } = this.current;
    const giveUp = (): void => stop.abort();
    const timer = setTimeout(giveUp, PATIENCE);
    signal.addEventListener("abort", giveUp);
    try {
      return await discovery.readiness();
    } catch (error) {
      this.current = undefined;
      signal.throwIfAborted();
      return failure(stop.signal.aborted ? `the cluster took more than ${PATIENCE / 1000} s to list them` : error);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
    }
  }
}
