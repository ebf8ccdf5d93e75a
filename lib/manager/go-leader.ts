import { MANAGER_ACCOUNT } from "../api/keys.ts";
import { sleep } from "../kube/backoff.ts";
import { leases } from "../kube/builtin.ts";
import type { Kube } from "../kube/client.ts";
import { messageOf } from "../kube/errors.ts";
import { Informer } from "../kube/informer.ts";
import { keyOf } from "../kube/resource.ts";
import { GO_LEADER_SELECTOR, goLeaseNamespaces, heldGoLeases, renewalOf } from "../observe/go-leader.ts";
import type { Logger } from "../term/logger.ts";
import { managerNamespace } from "./leadership.ts";

const POLL = 1000;
/** What controller-runtime gives a Lease unless it is told otherwise. */
const DEFAULT_LEASE_SECONDS = 15;

/** Keeps this manager from working beside the Go provider, whose leader has a Lease of another name. */
export class GoLeader {
  absent = false;

  constructor(
    private readonly kube: Kube,
    private readonly namespace: string | undefined,
    private readonly log: Logger,
  ) {}

  /** Starts the work once that provider has no leader, and rejects as soon as it has one again. */
  async whileAbsent(signal: AbortSignal, work: () => Promise<void>): Promise<void> {
    const found = await this.waitForExpiry(signal);
    if (!found) return;
    const returned = Promise.withResolvers<never>();
    for (const namespace of found.namespaces) {
      const watch = new Informer(this.kube, leases, { namespace, fieldSelector: GO_LEADER_SELECTOR });
      watch.onChange((_before, lease) => {
        if (!lease?.spec?.holderIdentity || found.expired.has(renewalOf(lease))) return;
        this.absent = false;
        returned.reject(
          new Error(
            `stopped, because the Go provider has taken its Lease ${keyOf(lease.metadata)}; run only one of the two`,
          ),
        );
      });
      void watch.run(signal, (error) => this.log.warn(`A watch failed: ${messageOf(error)}`));
    }
    this.absent = true;
    await Promise.race([work(), returned.promise]);
  }

  /** A Lease has expired once this process has seen it unchanged for its whole duration. Undefined if the signal aborts. */
  private async waitForExpiry(
    signal: AbortSignal,
  ): Promise<{ namespaces: (string | undefined)[]; expired: Set<string> } | undefined> {
    let firstSeen = new Map<string, number>();
    let namespaces: (string | undefined)[] | undefined;
    let announced = "";
    for (; !signal.aborted; await sleep(POLL, signal)) {
      try {
        namespaces ??= await goLeaseNamespaces(this.kube, [
          managerNamespace(),
          MANAGER_ACCOUNT.namespace,
          this.namespace,
        ]);
        const asked = performance.now();
        const held = await heldGoLeases(this.kube, namespaces);
        const before = firstSeen;
        firstSeen = new Map(held.map(renewalOf).map((renewal) => [renewal, before.get(renewal) ?? performance.now()]));
        const live = held.find(
          (lease) =>
            asked <
            (firstSeen.get(renewalOf(lease)) ?? 0) + (lease.spec?.leaseDurationSeconds ?? DEFAULT_LEASE_SECONDS) * 1000,
        );
        if (!live) return { namespaces, expired: new Set(firstSeen.keys()) };
        const lease = keyOf(live.metadata);
        if (lease !== announced)
          this.log.warn("Waiting until the Go provider's leader Lease is released or expires; stop that manager", {
            lease,
          });
        announced = lease;
      } catch (error) {
        this.log.warn(`The Go provider's leader Lease could not be looked for: ${messageOf(error)}`);
      }
    }
    return undefined;
  }
}
