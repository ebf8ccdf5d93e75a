import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { METRICS, type MetricName, type Sample } from "../catalog/metrics.ts";

type Instrument = Counter | Gauge | Histogram;

/** The catalogue's metrics. Gauges are kept as plain samples, and become series only when they are scraped. */
export class Metrics {
  private readonly registry = new Registry();
  private readonly instruments = new Map<MetricName, Instrument>();
  /** Each object's gauges, by its key. */
  readonly perObject = new Map<string, Sample[]>();

  /** `computed` gives the gauges that are counted at scrape time. */
  constructor(private readonly computed: () => Sample[]) {
    for (const [name, entry] of Object.entries(METRICS)) {
      const config = {
        name,
        help: `[ALPHA] ${entry.help}`,
        labelNames: Object.keys(entry.labels),
        registers: [this.registry],
      };
      const instrument =
        entry.type === "histogram"
          ? new Histogram({ ...config, buckets: [...entry.buckets] })
          : new (entry.type === "counter" ? Counter : Gauge)(config);
      this.instruments.set(name as MetricName, instrument);
    }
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
    for (const instrument of this.instruments.values()) if (instrument instanceof Gauge) instrument.reset();
    for (const gauges of this.perObject.values()) for (const gauge of gauges) this.add(gauge);
    for (const gauge of this.computed()) this.add(gauge);
    return this.registry.metrics();
  }
}
