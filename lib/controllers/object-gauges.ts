import type { MetricName, Sample } from "../catalog/metrics.ts";
import { nextTurn } from "../io/turns.ts";

const RENDERED_AT_ONCE = 2000;

/** A metric with the labels that many objects share, which are all but the namespace and the name. */
interface Series {
  metric: MetricName;
  labels: Sample["labels"];
  /** What each of its lines starts with. */
  start: string;
}

/** One array, since a fleet has many: the labels of the object as text, and then each series with its value. */
type Gauges = (string | Series | number)[];

const pairsOf = (labels: Sample["labels"]): string[] =>
  Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);

/** Each object's gauges. prom-client would build every series anew for each scrape, and stall the manager meanwhile. */
export class ObjectGauges {
  private readonly series = new Map<string, Series>();
  private readonly objects = new Map<string, Gauges>();

  /** Without their namespace and name. */
  get(key: string): Sample[] {
    const gauges = this.objects.get(key) ?? [];
    return gauges.flatMap((series, at) =>
      typeof series === "object"
        ? { metric: series.metric, labels: series.labels, value: gauges[at + 1] as number }
        : [],
    );
  }

  /** The first sample names the object. */
  set(key: string, samples: Sample[]): void {
    const { namespace = "", name = "" } = samples[0]?.labels ?? {};
    const own: Gauges = [pairsOf({ namespace, name }).join()];
    const series = samples.flatMap((sample) => [this.seriesOf(sample), sample.value]);
    if (series.length > 0) this.objects.set(key, own.concat(series));
    else this.delete(key);
  }

  delete(key: string): void {
    this.objects.delete(key);
  }

  /** The series of one metric as they are now, in Prometheus's text format. */
  async *render(metric: MetricName): AsyncGenerator<string> {
    if (!this.series.values().some((series) => series.metric === metric)) return;
    const objects = [...this.objects.values()];
    for (let first = 0; first < objects.length; first += RENDERED_AT_ONCE) {
      let text = "";
      for (const gauges of objects.slice(first, first + RENDERED_AT_ONCE))
        for (let at = 1; at < gauges.length; at += 2) {
          const series = gauges[at] as Series;
          if (series.metric === metric) text += `${series.start}${gauges[0]}} ${gauges[at + 1]}\n`;
        }
      if (text) yield text;
      await nextTurn();
    }
  }

  private seriesOf({ metric, labels: { namespace: _namespace, name: _name, ...labels } }: Sample): Series {
    const start = `${metric}{${[...pairsOf(labels), ""].join()}`;
    return this.series.getOrInsert(start, { metric, labels, start });
  }
}
