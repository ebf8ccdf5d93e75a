import { ADDON_API, addonSets, addons, imageMaps } from "../../../lib/api/addons.ts";
import { Kube } from "../../../lib/kube/client.ts";
import { Unreachable } from "../../../lib/kube/errors.ts";
import { ModelKube } from "../client.ts";

/** Longer than the requests between a read and the write that rests on it take, unless one of them stalls. */
const MOMENT = 300;
const SERVED = { resources: [addons, addonSets, imageMaps].map(({ plural }) => ({ name: plural })) };

/** The latest stretch of time in which a manager could not see what changed. */
class BlindSpan {
  private from = 0;
  private until = 0;

  extend(from, until) {
    if (from > this.until + MOMENT) this.from = from;
    this.until = Math.max(this.until, until);
  }

  /** The earliest time that what it does now may rest on. */
  since(now) {
    return (now <= this.until + MOMENT ? this.from : now) - MOMENT;
  }
}

/** A manager's connections to both kinds of cluster. It tells the checks who sent each write, and what they could know. */
export class AddonKube extends ModelKube {
  /** The last attempt that it began for each add-on. */
  attempts = new Map();
  private readonly stalled = new BlindSpan();
  private readonly stalledOrStale = new BlindSpan();

  override holdBack(plural, until) {
    this.stalledOrStale.extend(this.site.clock.now, until);
    super.holdBack(plural, until);
  }

  override request(call, api = this.site.api) {
    if (call.path === `/apis/${ADDON_API}`) return Promise.resolve(SERVED);
    if (call.method === "GET") return super.request(call, api);
    const { clock, world } = this.site;
    const sent = clock.now;
    const sender = {
      kube: this,
      attempts: new Map(this.attempts),
      liveSince: this.stalled.since(sent),
      cachedSince: this.stalledOrStale.since(sent),
    };
    const serve = () => world.checks.from(sender, () => api.serve(call));
    return super.request(call, { serve }).finally(() => {
      if (clock.now > sent + MOMENT / 10)
        for (const span of [this.stalled, this.stalledOrStale]) span.extend(sent, clock.now);
    });
  }

  /** A request of a real client with these options. One that is given up may still land. */
  requestWorkload(server, call, { signal, timeout = 15_000 }) {
    const { clock, world } = this.site;
    const workload = world.workloads.get(server);
    const { promise, resolve, reject } = Promise.withResolvers();
    const giveUp = () => reject(new Unreachable("no answer", call.path, undefined));
    if (signal?.aborted) giveUp();
    else if (clock.now >= workload.downUntil) this.request(call, workload).then(resolve, reject);
    const timer = clock.after(timeout, giveUp);
    signal?.addEventListener("abort", giveUp);
    return promise.finally(() => {
      clock.cancel(timer);
      signal?.removeEventListener("abort", giveUp);
    });
  }
}

/** The controllers make their own clients of workload clusters. Each goes through the manager whose step it is. */
export function routeWorkloadClients(clock) {
  Kube.prototype.text = async function (call) {
    return JSON.stringify(await clock.current.kube.requestWorkload(this.server, call, this.options));
  };
  // The real one waits in a line that all simulated processes would share, and that a dead one would block.
  Kube.prototype.request = async function (call) {
    return this.parse(await this.text(call));
  };
}
