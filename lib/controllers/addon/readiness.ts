import { failedOutcome } from "../../addons/engine.ts";
import type { AddonSnapshot } from "../../addons/model/decide.ts";
import { describeObject, groupKind, type ObjectRef } from "../../addons/model/objects.ts";
import type { AddonReadiness } from "../../addons/model/status.ts";
import { PodDiscovery } from "../../addons/pod-discovery.ts";
import { TargetClient } from "../../addons/target-client.ts";
import { ADDON } from "../../api/addons.ts";
import { fingerprint } from "../../encoding/json.ts";
import { ignoring } from "../../kube/errors.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import { labelValue } from "../../workspace/resources/names.ts";

const TIMEOUT = 20_000;

/** Notices which objects of one apply are being deleted. An object stays on the list after it is gone, since it is still missing. */
class DeletionTracker {
  private readonly noted = new Set<ObjectRef>();

  constructor(
    private readonly connection: TargetClient,
    private readonly name: string,
    private readonly applied: ObjectRef[],
  ) {}

  /** Takes one request for each kind and namespace. */
  async check(): Promise<string[]> {
    const labelSelector = `${ADDON.label}=${labelValue(this.name)}`;
    const groups = Map.groupBy(this.applied, (object) => `${groupKind(object)} ${object.namespace}`);
    for (const objects of groups.values()) {
      const [first] = objects;
      const resource = first && (await this.connection.resourceOf(first));
      if (!resource) continue;
      const selection = { namespace: first.namespace, labelSelector, metadataOnly: true };
      const found = await this.connection.kube.list(resource, selection).catch(ignoring(403, 404, 405, 406));
      const terminating = new Set(
        found?.items.flatMap(({ metadata }) => (metadata.deletionTimestamp ? metadata.uid : [])),
      );
      for (const object of objects) if (terminating.has(object.uid)) this.noted.add(object);
    }
    return [...this.noted].map((object) => `${describeObject(object)} was deleted after it was applied`);
  }
}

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
