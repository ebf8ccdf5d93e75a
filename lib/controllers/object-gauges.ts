import type { MetricName, Sample } from "../catalog/metrics.ts";
import { jsonEqual } from "../encoding/json.ts";
import { nextTurn } from "../kube/backoff.ts";

const RENDERED_AT_ONCE = 1000;

function lineOf({ metric, labels, value }: Sample): string {
  const pairs = Object.entries(labels).map(([label, text]) => `${label}=${JSON.stringify(text)}`);
  return `${metric}{${pairs}} ${value}\n`;
}

async function seriesOf(metric: MetricName, objects: Sample[][]): Promise<Buffer> {
  const parts: Buffer[] = [];
  for (let first = 0; first < objects.length; first += RENDERED_AT_ONCE) {
    await nextTurn();
    let text = "";
    for (const samples of objects.slice(first, first + RENDERED_AT_ONCE))
      for (const sample of samples) if (sample.metric === metric) text += lineOf(sample);
    parts.push(Buffer.from(text));
  }
  return Buffer.concat(parts);
}

/** Each object's gauges. prom-client would build every series anew for each scrape, and stall the manager meanwhile. */
export class ObjectGauges {
  private readonly samples = new Map<string, Sample[]>();
  private readonly rendered = new Map<MetricName, Promise<Buffer>>();

  get(key: string): Sample[] | undefined {
    return this.samples.get(key);
  }

  set(key: string, samples: Sample[]): void {
    const before = this.samples.get(key) ?? [];
    if (jsonEqual(before, samples)) return;
    const lacking = (from: Sample[], among: Sample[]): Sample[] =>
      from.filter((one) => !among.some((other) => jsonEqual(one, other)));
    for (const { metric } of [...lacking(before, samples), ...lacking(samples, before)]) this.rendered.delete(metric);
    if (samples.length > 0) this.samples.set(key, samples);
    else this.samples.delete(key);
  }

  delete(key: string): void {
    this.set(key, []);
  }

  /** The series of one metric, in Prometheus's text format. */
  render(metric: MetricName): Promise<Buffer> {
    return this.rendered.getOrInsertComputed(metric, () => seriesOf(metric, [...this.samples.values()]));
  }
}
