import { sleep } from "./backoff.ts";
import { type Lease, leases } from "./builtin.ts";
import type { Kube } from "./client.ts";
import { ignoring } from "./errors.ts";
import { Informer } from "./informer.ts";
import { microTime, type ObjectKey } from "./resource.ts";

/** Times are milliseconds, and each must be longer than the next. */
export interface ElectionOptions {
  lease: ObjectKey;
  identity: string;
  leaseDuration: number;
  renewDeadline: number;
  retryPeriod: number;
}

/**
 * Leader election on a Lease. Another replica takes over once it has seen no change for the lease duration, by its own clock.
 * The leader's term ends earlier, a renew deadline after it last sent a renewal, so no two clocks need agree.
 */
export class Election {
  /** By both clocks: the monotonic one stands still while a machine is suspended, and the other can be set back. */
  private term = { monotonic: 0, wall: 0 };

  constructor(
    private readonly kube: Kube,
    private readonly options: ElectionOptions,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Checked before every write, since a process that was frozen resumes its work before its timers fire. */
  get leading(): boolean {
    return performance.now() < this.term.monotonic && Date.now() < this.term.wall;
  }

  /** Resolves once this process leads, or the signal aborts. */
  async acquire(signal: AbortSignal): Promise<void> {
    const { lease: key, retryPeriod, leaseDuration } = this.options;
    const over = new AbortController();
    let changed = new AbortController();
    // The watch only shortens the wait, so that a Lease which is given up is taken at once.
    const fieldSelector = `metadata.name=${key.name}`;
    const watch = new Informer(this.kube, leases, { namespace: key.namespace, fieldSelector });
    watch.onChange((_before, after) => (after?.spec?.holderIdentity ? undefined : changed.abort()));
    void watch.run(over.signal, this.onError);
    let seen = { version: "", at: 0, held: false };
    while (!signal.aborted) {
      changed = new AbortController();
      try {
        const lease = await this.kube.get(leases, key);
        const { holderIdentity, leaseDurationSeconds = leaseDuration / 1000 } = lease?.spec ?? {};
        // A Lease that was deleted while it was held has to expire, like one that is not renewed.
        const version = lease?.metadata.resourceVersion ?? "deleted";
        if (version !== seen.version)
          seen = { version, at: performance.now(), held: lease ? Boolean(holderIdentity) : seen.held };
        const free =
          !seen.held ||
          holderIdentity === this.options.identity ||
          performance.now() > seen.at + leaseDurationSeconds * 1000;
        if (free && (await this.write(lease))) break;
      } catch (error) {
        this.onError(error);
      }
      await sleep(retryPeriod, AbortSignal.any([signal, changed.signal]));
    }
    over.abort();
  }

  /** Renews until the signal aborts. Resolves to false as soon as the term is over instead. */
  async hold(signal: AbortSignal): Promise<boolean> {
    const { retryPeriod } = this.options;
    for (await sleep(retryPeriod, signal); !signal.aborted; await sleep(retryPeriod, signal)) {
      if (!this.leading) return false;
      const answered = new AbortController();
      void this.renew()
        .catch(this.onError)
        .finally(() => answered.abort());
      await sleep(this.term.monotonic - performance.now(), answered.signal);
      if (!this.leading) return false;
    }
    return true;
  }

  /** Lets another replica take over without waiting. Call it only when all work has ended. */
  async release(): Promise<void> {
    this.term = { monotonic: 0, wall: 0 };
    const lease = await this.kube.get(leases, this.options.lease);
    if (lease?.spec?.holderIdentity !== this.options.identity) return;
    await this.kube.update(leases, { ...lease, spec: { ...lease.spec, holderIdentity: undefined } });
  }

  private async renew(): Promise<void> {
    const lease = await this.kube.get(leases, this.options.lease);
    if (lease && lease.spec?.holderIdentity !== this.options.identity) this.term = { monotonic: 0, wall: 0 };
    else if (this.leading) await this.write(lease);
  }

  private async write(current: Lease | undefined): Promise<boolean> {
    const { lease: key, identity, leaseDuration, renewDeadline } = this.options;
    const term = { monotonic: performance.now() + renewDeadline, wall: Date.now() + renewDeadline };
    const now = microTime(Date.now());
    const { holderIdentity, acquireTime, leaseTransitions = 0 } = current?.spec ?? {};
    const same = holderIdentity === identity;
    const spec = {
      holderIdentity: identity,
      leaseDurationSeconds: Math.ceil(leaseDuration / 1000),
      acquireTime: same ? acquireTime : now,
      renewTime: now,
      leaseTransitions: leaseTransitions + Number(current !== undefined && !same),
    };
    const writing = current
      ? this.kube.update(leases, { ...current, spec })
      : this.kube.create(leases, { metadata: key, spec });
    if (!(await writing.catch(ignoring(409)))) return false;
    this.term = term;
    return this.leading;
  }
}
