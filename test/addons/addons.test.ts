import { expect, test } from "bun:test";
import { ADDON_METRICS } from "../../lib/catalog/addons.ts";
import { ADDON_EVENTS } from "../../lib/catalog/events.ts";
import { census } from "../support/census.ts";
import { loadScenarios } from "../support/pool.ts";
import { stopSandboxes } from "../support/sandbox.ts";

await loadScenarios(import.meta.dir);

// Not concurrent, so it runs after all of the above.
test("every Event and metric of add-ons was produced by some scenario, as the catalogue says", async () => {
  await stopSandboxes();
  const seen = [...census.events].map((entry) => entry.split(" ")).filter(([reason]) => reason in ADDON_EVENTS);
  expect([...new Set(seen.map(([reason]) => reason))].sort()).toEqual(Object.keys(ADDON_EVENTS).sort());
  const fits = ([reason, type, kind]) =>
    [type, "Either"].includes(ADDON_EVENTS[reason].type) && ADDON_EVENTS[reason].on.includes(kind);
  expect(seen.filter((entry) => !fits(entry))).toEqual([]);
  expect(Object.keys(ADDON_METRICS).filter((name) => !census.metrics.has(name))).toEqual([]);
});
