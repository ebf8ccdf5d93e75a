import { beforeAll, expect, test } from "bun:test";
import { MANAGER_EVENTS, RUNNER_EVENTS } from "../../lib/catalog/events.ts";
import { METRICS } from "../../lib/catalog/metrics.ts";
import { census } from "../support/census.ts";
import { stopSandboxes } from "../support/sandbox.ts";

// These pass only after all of test/e2e, in the same process, as `npm test` runs them.
beforeAll(stopSandboxes);

const EVENTS = { ...MANAGER_EVENTS, ...RUNNER_EVENTS };
const seen = () => [...census.events].map((entry) => entry.split(" "));

test("every Event reason was produced by some scenario", () => {
  expect(Object.keys(EVENTS).filter((reason) => !seen().some(([produced]) => produced === reason))).toEqual([]);
});

test("every Event that was produced had the type, and was on a kind, that the catalogue gives", () => {
  const fits = ([reason, type, kind]) =>
    [type, "Either"].includes(EVENTS[reason]?.type) && EVENTS[reason].on.includes(kind);
  expect(seen().filter((entry) => !fits(entry))).toEqual([]);
});

test("every metric was above zero in some scenario", () => {
  expect(Object.keys(METRICS).filter((name) => !census.metrics.has(name))).toEqual([]);
});
