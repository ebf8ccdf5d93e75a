import { Kube } from "../../lib/kube/client.ts";
import { ApiError, Unreachable } from "../../lib/kube/errors.ts";
import { parsePath, selector } from "./api.ts";

const TARGET = { cluster: { server: "https://model.invalid" }, user: {} };
const TIMEOUT = 15_000;
export const WRITE_FAULTS = ["crash before", "crash after", "lost request", "lost reply", "late write", "stall"];

/** A trap with `named` counts only the writes of whole objects whose names match that. */
const concerns = ({ named }, { body }) => !named || body?.metadata?.name?.match(named);

/** The real client's verbs, over a network in which the schedule injects faults. */
export class ModelKube extends Kube {
  /** Each takes effect at the write that its `writes` counts down to. */
  traps = [];
  /** Changes to these resources are held back until the given time. */
  private readonly lag = new Map();
  /** That of the same manager. */
  bucket;

  constructor(
    readonly site,
    readonly process,
    private readonly allows = (_call, _target) => true,
  ) {
    super(TARGET, { userAgent: process.name });
  }

  holdBack(plural, until) {
    this.lag.set(plural, until);
  }

  override request(call, api = this.site.api) {
    const { clock, world } = this.site;
    const target = parsePath(call.path);
    const writing = call.method !== "GET";
    const trap = writing ? this.traps.find((one) => concerns(one, call) && one.writes-- === 0) : undefined;
    const how = trap?.how;
    if (trap) world.count(how);
    if (writing) world.requestedWrites++;
    if (this.bucket && call.method === "POST" && target.plural === "jobs")
      world.storeChecks.jobRequested(this.site, this.bucket, call.body);
    if (how === "crash before") return new Promise(() => trap.crash());
    const { promise, resolve, reject } = Promise.withResolvers();
    const lose = (delay) => clock.after(delay, () => reject(new Unreachable("no answer", call.path, undefined)));
    const land = () => {
      try {
        if (!this.allows(call, target)) throw new ApiError(403, "forbidden", call.path);
        const answer = api.serve(call);
        if (writing) world.trace(`${this.process.name} ${call.method} ${target.plural}/${answer.metadata.name}`);
        return () => resolve(answer);
      } catch (error) {
        if (!(error instanceof ApiError)) world.violate("model", error.stack);
        return () => reject(error);
      }
    };
    const latency = 1 + clock.upTo(8);
    if (how === undefined) clock.after(latency, () => land()());
    else if (how === "lost request") lose(latency);
    else if (how === "stall") clock.after(trap.delay, () => land()());
    else if (how === "crash after") clock.after(latency, () => trap.crash(land()));
    else {
      // The write lands though its sender has given up, or died.
      clock.after(how === "late write" ? Math.min(trap.delay, 2 * TIMEOUT) : latency, land, clock.world);
      lose(latency + 1);
    }
    return promise;
  }

  override watch({ plural }, { labelSelector }, { resourceVersion }, onEvent) {
    const { clock, api } = this.site;
    if (resourceVersion !== String(api.version) && this.site.changedAt[plural] > Number(resourceVersion))
      return Promise.reject(new ApiError(410, "too old", plural));
    const selects = selector(labelSelector);
    let last = 0;
    const listener = (changed, before, after) => {
      if (!this.process.alive) return api.listeners.delete(listener);
      if (changed !== plural || !(selects(before) || selects(after))) return;
      const gone = () => ({ ...before, metadata: { ...before.metadata, resourceVersion: String(api.version) } });
      const event = selects(after) ? { type: "MODIFIED", object: after } : { type: "DELETED", object: gone() };
      last = Math.max(last, clock.now + clock.upTo(12), this.lag.get(plural) ?? 0);
      clock.after(last - clock.now, () => onEvent(event), this.process);
    };
    api.listeners.add(listener);
    return new Promise(() => {});
  }
}
