import type { ApplySpec } from "../../api/addons.ts";
import { jsonEqual } from "../../encoding/json.ts";
import { backoff } from "../../kube/backoff.ts";
import { type ContainerStatus, type Pod, pods } from "../../kube/builtin.ts";
import type { Kube } from "../../kube/client.ts";
import { hasCode, ignoring } from "../../kube/errors.ts";
import { pathOf } from "../../kube/resource.ts";
import { apiMessageOf } from "../errors.ts";
import type { AddonLogger } from "./logger.ts";
import { Notifier } from "./notifier.ts";

type Template = NonNullable<ApplySpec["podLogStreamTemplateSpec"]>;

/** Bun runs 256 requests at once, and the watches and applies need some. */
export const MAX_LOG_STREAMS = 100;
const LONGEST_READ = 24 * 3_600_000;
const STAMPED = /^(\d{4}-\d\d-\d\dT[\d:]{8})(?:\.(\d+))?(Z|[+-][\d:]{5}) (.*)$/s;

/** The log of one container, across its restarts and broken connections, with each line shown once. */
class ContainerLog {
  readonly abort = new AbortController();
  private readonly notifier = new Notifier();
  /** The time of the latest line, in a form that sorts. */
  private cursor = "";
  /** The runs of the container that have been read to their end. */
  private readonly finished = new Set<string | undefined>([undefined]);

  constructor(
    private kube: Kube,
    private readonly pod: Pod["metadata"],
    private status: ContainerStatus,
    private readonly sinceTime: string | undefined,
    private readonly logger: AddonLogger,
  ) {
    void this.run();
  }

  update(kube: Kube, status: ContainerStatus): void {
    if (!jsonEqual(status, this.status)) this.notifier.notify();
    [this.kube, this.status] = [kube, status];
  }

  private async run(): Promise<void> {
    const { signal } = this.abort;
    for (let tries = 1; !signal.aborted; tries++) {
      const { cursor } = this;
      const done = await this.catchUp().catch((error) => {
        // 400 and 404: the container or the pod has just gone.
        if (!signal.aborted && !hasCode(error, 400, 404))
          this.logger.warn(`Cannot read the log of ${this.source}: ${apiMessageOf(error)}`);
      });
      if (this.cursor !== cursor) tries = 1;
      await this.notifier.wait(signal, done ? undefined : backoff(tries, 500, 10_000));
    }
  }

  private get source(): string {
    return `${this.pod.name}/${this.status.name}`;
  }

  /** Returns whether no more lines can come until the status changes. */
  private async catchUp(): Promise<boolean> {
    const { state, lastState } = this.status;
    const [earlier, ended] = [lastState?.terminated?.containerID, state?.terminated?.containerID];
    if (!this.finished.has(earlier)) await this.read({ previous: true }).catch(ignoring(400));
    this.finished.add(earlier);
    if (state?.running || !this.finished.has(ended)) await this.read({ follow: true });
    this.finished.add(ended);
    return !state?.running;
  }

  private read(which: { previous: true } | { follow: true }): Promise<void> {
    const seen = this.cursor;
    const sinceTime = seen ? `${seen.slice(0, 19)}Z` : this.sinceTime;
    const query = { container: this.status.name, timestamps: true, sinceTime, ...which };
    const path = `${pathOf(pods, this.pod)}/log`;
    return this.kube.lines({ method: "GET", path, query, timeout: LONGEST_READ, signal: this.abort.signal }, (line) => {
      const [, second, fraction = "", zone, text] = STAMPED.exec(line) ?? [];
      // A line without a time is the kubelet's own, such as that an earlier run's log is gone.
      if (text === undefined) return void ("follow" in which && this.logger.warn(`${this.source}: ${line}`));
      const time = new Date(`${second}${zone}`).toISOString().slice(0, 20) + fraction.padEnd(9, "0");
      if (time <= seen) return;
      if (time > this.cursor) this.cursor = time;
      this.logger.output(this.source, text);
    });
  }
}

/** Streams the logs of a changing set of pods. */
export class PodLogs {
  private readonly streams = new Map<string, ContainerLog>();

  constructor(private readonly logger: AddonLogger) {}

  show(kube: Kube, found: Pod[], { sinceTime, onlyContainers = [], ignoreContainers = [] }: Template = {}): void {
    const shown = ({ name }: ContainerStatus): boolean =>
      (onlyContainers.length === 0 || onlyContainers.includes(name)) && !ignoreContainers.includes(name);
    const containers = found.flatMap(({ metadata, status: pod }) =>
      [...(pod?.initContainerStatuses ?? []), ...(pod?.containerStatuses ?? [])]
        .filter(shown)
        .map((status) => ({ key: `${metadata.uid}/${status.name}`, metadata, status })),
    );
    this.stop(new Set(containers.map(({ key }) => key)));
    for (const { key, metadata, status } of containers) {
      const known = this.streams.get(key);
      if (known) known.update(kube, status);
      else if (this.streams.size < MAX_LOG_STREAMS)
        this.streams.set(key, new ContainerLog(kube, metadata, status, sinceTime, this.logger));
      else this.logger.warn(`Only the logs of ${MAX_LOG_STREAMS} containers are shown; choose with onlyContainers.`);
    }
  }

  stop(except = new Set<string>()): void {
    for (const [key, stream] of this.streams) {
      if (except.has(key)) continue;
      stream.abort.abort();
      this.streams.delete(key);
    }
  }
}
