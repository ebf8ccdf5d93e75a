import { DeletionTracker } from "../../addons/deletions.ts";
import { failedOutcome } from "../../addons/engine.ts";
import type { AddonSnapshot } from "../../addons/model/decide.ts";
import type { AddonReadiness } from "../../addons/model/status.ts";
import { PodDiscovery } from "../../addons/pod-discovery.ts";
import { TargetClient } from "../../addons/target-client.ts";
import { fingerprint } from "../../encoding/json.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";

const TIMEOUT = 20_000;

/** Checks one add-on's pods repeatedly, and caches their owners until the next apply. */
export class ReadinessChecker {
  private current?: { id: string; discovery: PodDiscovery; deletions: DeletionTracker; stop: AbortController };

  async check(
    target: ApiTarget,
    { addon, record: { last } }: AddonSnapshot,
    signal: AbortSignal,
  ): Promise<AddonReadiness> {
    const id = fingerprint([target, last?.endedAt]);
    if (this.current?.id !== id) {
      const stop = new AbortController();
      const connection = new TargetClient(target, { signal: stop.signal });
      const applied = last?.made?.objects ?? [];
      const discovery = new PodDiscovery(connection, addon.spec, applied);
      this.current = { id, stop, discovery, deletions: new DeletionTracker(connection, addon.metadata.name, applied) };
    }
    const { discovery, deletions, stop } = this.current;
    const giveUp = (): void => stop.abort();
    const timer = setTimeout(giveUp, TIMEOUT);
    signal.addEventListener("abort", giveUp);
    try {
      const deleted = await deletions.check();
      return deleted.length > 0 ? { deleted } : await discovery.readiness();
    } catch (error) {
      this.current = undefined;
      signal.throwIfAborted();
      return failedOutcome(stop.signal.aborted ? `the cluster took more than ${TIMEOUT / 1000} s to list them` : error);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
    }
  }
}
