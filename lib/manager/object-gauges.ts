import type { MetricName, Sample } from "../catalog/metrics.ts";
import { same } from "../core/json.ts";

function lineOf({ metric, labels, value }: Sample): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
  return `${metric}{${pairs}} ${value}\n`;
}

/** Each object's gauges. prom-client would build every series anew for each scrape, and stall the manager meanwhile. */
export class ObjectGauges {
  private readonly samples = new Map<string, Sample[]>();
  private readonly rendered = new Map<MetricName, Buffer>();

  get(key: string): Sample[] | undefined {
    return this.samples.get(key);
  }

  set(key: string, samples: Sample[]): void {
    const before = this.samples.get(key) ?? [];
    if (same(before, samples)) return;
    const lacking = (from: Sample[], among: Sample[]): Sample[] =>
      from.filter((one) => !among.some((other) => same(one, other)));
    for (const { metric } of [...lacking(before, samples), ...lacking(samples, before)]) this.rendered.delete(metric);
    if (samples.length > 0) this.samples.set(key, samples);
    else this.samples.delete(key);
  }

  delete(key: string): void {
    this.set(key, []);
  }

  /** The series of one metric, in Prometheus's text format. */
  render(metric: MetricName): Buffer {
    return this.rendered.getOrInsertComputed(metric, () => {
      let text = "";
      for (const samples of this.samples.values())
        for (const sample of samples) if (sample.metric === metric) text += lineOf(sample);
      return Buffer.from(text);
    });
  }
}
