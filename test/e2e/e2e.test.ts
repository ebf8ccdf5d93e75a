import { beforeAll, describe, expect, test } from "bun:test";
import { ADDON_METRICS } from "../../lib/catalog/addons.ts";
import { ADDON_EVENTS, AUDIT_EVENTS, kindsOfEvent, MANAGER_EVENTS, RUNNER_EVENTS } from "../../lib/catalog/events.ts";
import { METRICS } from "../../lib/catalog/metrics.ts";
import { LABEL_SETS } from "../../lib/controllers/metrics.ts";
import { REMEDIES } from "../../lib/ctl/remedies/index.ts";
import { coverage } from "../support/coverage.ts";
import { loadScenarios } from "../support/pool.ts";
import { resolvedReasons } from "../support/remedies.ts";
import { stopSandboxes } from "../support/sandbox.ts";

await loadScenarios(import.meta.dir, "*/*.ts", [
  // It exports all namespaces, which takes longer once they hold large states.
  "ctl/export.ts",
  "store/store.ts",
  "provisioning/drift.ts",
  "approvals/guard.ts",
  "ctl/remedies.ts",
]);

// Not concurrent, so these run after all of the above.
describe("across all scenarios", () => {
  beforeAll(stopSandboxes);

  const EVENTS = { ...MANAGER_EVENTS, ...RUNNER_EVENTS, ...ADDON_EVENTS };
  const seen = () => [...coverage.events].map((entry) => entry.split(" "));

  test("every Event reason was produced", () => {
    expect(Object.keys(EVENTS).filter((reason) => !seen().some(([produced]) => produced === reason))).toEqual([]);
  });

  test("every Event had the type, and was on a kind, that the catalog gives", () => {
    const fits = ([reason, type, kind]) =>
      [MANAGER_EVENTS, RUNNER_EVENTS, ADDON_EVENTS, AUDIT_EVENTS].some(
        ({ [reason]: entry }) =>
          [type, "Either"].includes(entry?.type) && kindsOfEvent(entry, LABEL_SETS.kinds).includes(kind),
      );
    expect(seen().filter((entry) => !fits(entry))).toEqual([]);
  });

  test("every metric was above zero", () => {
    expect(Object.keys({ ...METRICS, ...ADDON_METRICS }).filter((name) => !coverage.metrics.has(name))).toEqual([]);
  });

  test("every reason that explain has a command for was ended by that command", () => {
    // A manager that is not there has no one command to bring it back.
    expect(Object.keys(REMEDIES).filter((reason) => !resolvedReasons.has(reason))).toEqual(["NotObserved"]);
  });
});
