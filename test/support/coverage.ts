/** What the scenarios of this run have been seen to produce. */
export const coverage = {
  /** Each as `reason type kind`. */
  events: new Set<string>(),
  /** The families of which some series was above zero. */
  metrics: new Set<string>(),
};

export function noteEvents(events) {
  for (const { reason, type, involvedObject, reportingComponent } of events) {
    if (reportingComponent?.startsWith("captf.io/")) coverage.events.add(`${reason} ${type} ${involvedObject.kind}`);
  }
}

/** A scrape's values, by series as it is written. */
export function seriesOf(text) {
  return new Map([...text.matchAll(/^([^#\n].*) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]));
}

export async function scrape(url) {
  const text = await (await fetch(url, { signal: AbortSignal.timeout(30_000) })).text();
  for (const [series, value] of seriesOf(text))
    if (value > 0) coverage.metrics.add(series.replace(/(_count)?(\{.*)?$/, ""));
  return text;
}
