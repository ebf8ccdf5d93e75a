import { Connection } from "../../addons/connection.ts";
import type { Situation } from "../../addons/core/decide.ts";
import type { Pods } from "../../addons/core/status.ts";
import { Deletions } from "../../addons/deletions.ts";
import { Discovery } from "../../addons/discovery.ts";
import { failure } from "../../addons/engine.ts";
import { fingerprint } from "../../encoding/json.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";

const TIMEOUT = 20_000;

/** Looks at one add-on's pods again and again, and remembers their owners until the next apply. */
export class ReadinessChecker {
  private current?: { id: string; discovery: Discovery; deletions: Deletions; stop: AbortController };

  async check(target: ApiTarget, { addon, record: { last } }: Situation, signal: AbortSignal): Promise<Pods> {
    const id = fingerprint([target, last?.endedAt]);
    if (this.current?.id !== id) {
      const stop = new AbortController();
      const connection = new Connection(target, { signal: stop.signal });
      const applied = last?.made?.objects ?? [];
      const discovery = new Discovery(connection, addon.spec, applied);
      this.current = { id, stop, discovery, deletions: new Deletions(connection, addon.metadata.name, applied) };
    }
    const { discovery, deletions, stop } = this.current;
    const giveUp = (): void => stop.abort();
    const timer = setTimeout(giveUp, TIMEOUT);
    signal.addEventListener("abort", giveUp);
    try {
      const deleted = await deletions.look();
      return deleted.length > 0 ? { deleted } : await discovery.readiness();
    } catch (error) {
      this.current = undefined;
      signal.throwIfAborted();
      return failure(stop.signal.aborted ? `the cluster took more than ${TIMEOUT / 1000} s to list them` : error);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
    }
  }
}
