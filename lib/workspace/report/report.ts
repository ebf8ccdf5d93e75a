import type { EventSpec } from "../../catalog/events.ts";
import type { Sample } from "../../catalog/metrics.ts";

/** An Event, or a metric's sample. */
export type Report = EventSpec | Sample;
