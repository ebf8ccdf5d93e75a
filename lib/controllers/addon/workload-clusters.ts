import type { AddonWait } from "../../addons/model/decide.ts";
import { TargetClient } from "../../addons/target-client.ts";
import { fingerprint } from "../../encoding/json.ts";
import { printable, truncate } from "../../encoding/text.ts";
import { kubeconfigName, workloadTarget } from "../../kinds/kubeconfig.ts";
import { backoff } from "../../kube/backoff.ts";
import { secrets } from "../../kube/builtin.ts";
import { ApiError, messageOf, Unreachable } from "../../kube/errors.ts";
import type { ApiTarget } from "../../kube/kubeconfig.ts";
import { WorkQueue } from "../../kube/queue.ts";
import { keyOf, type ObjectKey } from "../../kube/resource.ts";
import type { Manager } from "../manager.ts";

const PROBE_TIMEOUT = 5000;
/** Bun runs 256 requests at once, and the management cluster's must still get a turn. */
const PROBES = 64;
const RETRY = { base: 1000, cap: 60_000 };

interface ProbeState {
  target: ApiTarget;
  id: string;
  /** Of the Secret that the target was last read from. */
  version?: string;
  /** Undefined until the first probe has ended. */
  reachable?: boolean;
  fault?: string;
  failures: number;
  retryAt: number;
  waiting: Set<string>;
}

/** Undefined while the first probe is under way. */
type ClusterAccess = { target: ApiTarget } | AddonWait | undefined;

/** Tracks which workload clusters are reachable. Probes run apart from the reconciles, so that a dead cluster holds no worker. */
export class WorkloadClusters {
  readonly probes: WorkQueue;
  private readonly known = new Map<string, ProbeState>();

  constructor(
    private readonly manager: Pick<Manager, "kube" | "caches">,
    private readonly wake: (key: string) => void,
    private readonly signal: AbortSignal,
  ) {
    this.probes = new WorkQueue({ concurrency: PROBES, work: (key) => this.probe(key), onError() {} });
  }

  /** `waiter` is woken by the probe, if there is one to wait for. */
  async connect(cluster: ObjectKey, waiter: string): Promise<ClusterAccess> {
    const name = kubeconfigName(cluster.name);
    const { kube, caches } = this.manager;
    const secretKey = { namespace: cluster.namespace, name };
    const cached = caches.bootstrapSecrets.get(secretKey) ?? caches.ownSecrets.get(secretKey);
    const last = this.known.get(keyOf(cluster));
    if (last?.reachable && cached && cached.metadata.resourceVersion === last.version) return { target: last.target };
    const secret = await kube.get(secrets, secretKey);
    if (!secret) return { reason: "WaitingForCluster", message: `Waiting for the Secret ${name}.` };
    let target: ApiTarget;
    try {
      target = workloadTarget(secret);
    } catch (error) {
      return { reason: "KubeconfigInvalid", message: messageOf(error) };
    }
    const [key, id] = [keyOf(cluster), fingerprint(target)];
    const before = this.known.get(key);
    const known: ProbeState =
      before?.id === id ? before : { target, id, failures: 0, retryAt: 0, waiting: before?.waiting ?? new Set() };
    known.version = secret.metadata.resourceVersion;
    this.known.set(key, known);
    if (known.reachable) return { target };
    known.waiting.add(waiter);
    if (Date.now() >= known.retryAt) this.probes.add(key, known.failures > 0 ? "low" : "high");
    return known.reachable === undefined ? undefined : { reason: "TargetUnreachable", message: known.fault ?? "" };
  }

  /** The next work on this cluster waits for a probe. */
  forget(cluster: ObjectKey): void {
    const known = this.known.get(keyOf(cluster));
    this.known.delete(keyOf(cluster));
    for (const waiter of known?.waiting ?? []) this.wake(waiter);
  }

  private async probe(key: string): Promise<undefined> {
    const known = this.known.get(key);
    if (!known || known.reachable || Date.now() < known.retryAt) return;
    const { target } = known;
    try {
      const { kube } = new TargetClient(target, { timeout: PROBE_TIMEOUT, signal: this.signal });
      await kube.text({ method: "GET", path: "/api" });
      known.reachable = true;
    } catch (error) {
      // A tenant chooses the address, so the response is never quoted.
      const failure = error instanceof Unreachable ? error.detail : messageOf(error);
      const cause = error instanceof ApiError ? `it answers ${error.code}` : failure;
      known.fault = truncate(printable(`cannot use the API server at ${target.cluster.server}: ${cause}`), 1000);
      known.reachable = false;
      known.retryAt = Date.now() + backoff(++known.failures, RETRY.base, RETRY.cap);
    }
    for (const waiter of known.waiting) this.wake(waiter);
    known.waiting.clear();
  }
}
