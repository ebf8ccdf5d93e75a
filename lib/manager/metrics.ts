import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { ADDON_METRICS } from "../catalog/addons.ts";
import { CONTROLLER_METRICS } from "../catalog/controller-metrics.ts";
import {
  everyLabelSet,
  METRICS,
  type MetricEntry,
  type MetricName,
  type Sample,
  WATCHED_DECISIONS,
} from "../catalog/metrics.ts";

type Instrument = Counter | Gauge | Histogram;

/** The catalogue's metrics. Gauges are kept as plain samples, and become series only when they are scraped. */
export class Metrics {
  /** Each object's gauges, by its key. */
  readonly perObject = new Map<string, Sample[]>();
  /** Each gives samples that are counted at scrape time. */
  readonly collectors: (() => Sample[])[] = [];
  private readonly registry = new Registry();
  private readonly instruments = new Map<MetricName, Instrument>();
  private readonly refilled: [Instrument, MetricEntry][] = [];

  constructor() {
    for (const [name, entry] of Object.entries<MetricEntry>({ ...METRICS, ...ADDON_METRICS, ...CONTROLLER_METRICS })) {
      const help = name in CONTROLLER_METRICS ? entry.help : `[ALPHA] ${entry.help}`;
      const config = { name, help, labelNames: Object.keys(entry.labels), registers: [this.registry] };
      const instrument =
        entry.type === "histogram"
          ? new Histogram({ ...config, buckets: [...(entry.buckets ?? [])] })
          : new (entry.type === "counter" ? Counter : Gauge)(config);
      this.instruments.set(name as MetricName, instrument);
      if (entry.type === "gauge" || entry.scraped) this.refilled.push([instrument, entry]);
      this.zero(instrument, entry);
    }
    for (const zero of WATCHED_DECISIONS) this.add(zero);
  }

  get contentType(): string {
    return this.registry.contentType;
  }

  add({ metric, labels, value }: Sample): void {
    const instrument = this.instruments.get(metric);
    if (instrument instanceof Histogram) instrument.observe(labels, value);
    else instrument?.inc(labels, value);
  }

  render(): Promise<string> {
    for (const [instrument, entry] of this.refilled) {
      instrument.reset();
      this.zero(instrument, entry);
    }
    for (const gauges of this.perObject.values()) for (const gauge of gauges) this.add(gauge);
    for (const collect of this.collectors) for (const gauge of collect()) this.add(gauge);
    return this.registry.metrics();
  }

  private zero(instrument: Instrument, entry: MetricEntry): void {
    if (entry.zeroed && !(instrument instanceof Histogram))
      for (const labels of everyLabelSet(entry)) instrument.inc(labels, 0);
  }
}
