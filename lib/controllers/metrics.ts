import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { ADDON_METRICS } from "../catalog/addons.ts";
import { CONTROLLER_METRICS, OTHER_CONTROLLERS } from "../catalog/controller-metrics.ts";
import type { LabelSets } from "../catalog/metrics.ts";
import {
  everyLabelSet,
  METRICS,
  type MetricEntry,
  type MetricName,
  type Sample,
  watchedDecisions,
} from "../catalog/metrics.ts";
import { ADAPTERS } from "../kinds/index.ts";
import { ObjectGauges } from "./object-gauges.ts";

const kinds = ADAPTERS.map(({ kind }) => kind);

export const LABEL_SETS: LabelSets = {
  kinds,
  controllers: [...kinds.map((kind) => kind.toLowerCase()), ...OTHER_CONTROLLERS],
};

type Instrument = Counter | Gauge | Histogram;

/** The catalogue's metrics. */
export class Metrics {
  readonly perObject = new ObjectGauges();
  /** Each gives samples that are counted at scrape time. */
  readonly collectors: (() => Sample[])[] = [];
  private readonly registry = new Registry();
  private readonly instruments = new Map<MetricName, Instrument>();
  private readonly refilled: [Instrument, MetricEntry][] = [];

  constructor() {
    for (const [name, entry] of Object.entries<MetricEntry>({ ...METRICS, ...ADDON_METRICS, ...CONTROLLER_METRICS })) {
      const help = name.startsWith("captf_") ? `[ALPHA] ${entry.help}` : entry.help;
      const config = { name, help, labelNames: Object.keys(entry.labels), registers: [this.registry] };
      const instrument =
        entry.type === "histogram"
          ? new Histogram({ ...config, buckets: [...(entry.buckets ?? [])] })
          : new (entry.type === "counter" ? Counter : Gauge)(config);
      this.instruments.set(name as MetricName, instrument);
      if (entry.type === "gauge" || entry.scraped) this.refilled.push([instrument, entry]);
      this.zero(instrument, entry);
    }
    for (const zero of kinds.flatMap(watchedDecisions)) this.add(zero);
  }

  get contentType(): string {
    return this.registry.contentType;
  }

  add({ metric, labels, value }: Sample): void {
    const instrument = this.instruments.get(metric);
    if (instrument instanceof Histogram) instrument.observe(labels, value);
    else instrument?.inc(labels, value);
  }

  /** In pieces, since a large fleet has megabytes of it. */
  async render(): Promise<AsyncGenerator<string>> {
    for (const [instrument, entry] of this.refilled) {
      instrument.reset();
      this.zero(instrument, entry);
    }
    for (const collect of this.collectors) for (const gauge of collect()) this.add(gauge);
    // All are read before the first pause, after which another scrape may refill them.
    const families = await Promise.all(
      [...this.instruments].map(async ([name, instrument]) => ({
        name,
        isGauge: instrument instanceof Gauge,
        text: await this.registry.getSingleMetricAsString(name),
      })),
    );
    return this.withObjectGauges(families);
  }

  private async *withObjectGauges(
    families: { name: MetricName; isGauge: boolean; text: string }[],
  ): AsyncGenerator<string> {
    for (const { name, isGauge, text } of families) {
      yield `${text}\n`;
      if (isGauge) yield* this.perObject.render(name);
    }
  }

  private zero(instrument: Instrument, entry: MetricEntry): void {
    if (entry.zeroed && !(instrument instanceof Histogram))
      for (const labels of everyLabelSet(entry, LABEL_SETS)) instrument.inc(labels, 0);
  }
}
