import { describe, expect, test } from "bun:test";
import { addonInputHash } from "../../../lib/addons/model/inputs.ts";
import { emptyAddonRecord } from "../../../lib/addons/model/record.ts";
import { addonStatusOf } from "../../../lib/addons/model/status.ts";
import { addons } from "../../../lib/api/addons.ts";
import { addonRow } from "../../../lib/ctl/addon/status.ts";
import { planTrigger } from "../../../lib/ctl/addon/trigger.ts";
import { DoctorContext } from "../../../lib/ctl/doctor/context.ts";
import { checkMove } from "../../../lib/ctl/doctor/move.ts";
import { addonRemedies } from "../../../lib/ctl/remedies/addons.ts";
import { needsPerson } from "../../../lib/ctl/tree.ts";
import { suggester } from "../../../lib/term/suggest.ts";

const ADDON = {
  metadata: { namespace: "ns", name: "cni", generation: 1, finalizers: ["other"] },
  spec: { clusterName: "c", commandImage: "tools", applyCmd: { args: ["a"] }, deleteCmd: { args: ["d"] } },
};
const DELETED = { ...ADDON, metadata: { ...ADDON.metadata, deletionTimestamp: "2030-01-01T00:00:00Z" } };
const suggest = () => suggester("captf ctl", {});

/** The add-on with the status that the manager writes while it waits for that reason. */
function waiting(reason, { addon = ADDON, applied = false, state = "Enabled" } = {}) {
  const inputs = { spec: addon.spec, images: [] };
  const hash = addonInputHash(inputs);
  const last = { action: "apply", hash, startedAt: 1, endedAt: 2, failures: 0, made: { yaml: "", objects: [] } };
  const record = { ...emptyAddonRecord("c"), last: applied ? last : undefined };
  const snapshot = { addon, record, disableState: { state, reason: "r" }, inputs, now: 3 };
  const ready = { ...addon, status: applied ? addonStatusOf(snapshot, { pods: 0, faults: [] }) : undefined };
  return { ...addon, status: addonStatusOf({ ...snapshot, addon: ready }, { reason, message: "m" }) };
}

describe("an add-on that waits for a Job slot", () => {
  test.each([
    ["to be applied", {}],
    ["to be deleted", { addon: DELETED, applied: true }],
    ["to be disabled", { state: "Disabled", applied: true }],
  ])("%s shows the wait, needs no person, and is offered no remedy", (_name, options) => {
    const addon = waiting("WaitingForJobSlot", options);
    const row = addonRow(addon);
    expect(row.waiting).toMatchObject({ reason: "WaitingForJobSlot", waitsFor: "time" });
    expect(needsPerson({ clusters: [{ objects: [], addons: [row] }] })).toBe(false);
    expect(addonRemedies(addon, row.waiting, suggest())).toEqual([]);
  });

  test("to apply the same inputs again stays ready", () => {
    expect(addonRow(waiting("WaitingForJobSlot", { applied: true }))).toMatchObject({
      ready: "True",
      waiting: undefined,
    });
  });
});

test.each([
  ["WaitingForJobSlot", "warn", "Not now: a Job is waiting for a slot for kapp/cni."],
  ["JobRunning", "warn", "Not now: a Job is running for kapp/cni."],
  ["WaitingForCluster", "ok", "There is nothing to move."],
])("the doctor's move check of an add-on with the reason %s is %s", async (reason, status, message) => {
  const kube = { list: async (resource) => ({ items: resource === addons ? [waiting(reason)] : [] }) };
  const results = await checkMove(new DoctorContext({ kube, namespace: "ns", suggest }));
  expect(results).toMatchObject([{ status, message }]);
});

test("a trigger says so if the add-on waits for its set's rollout", async () => {
  const metadata = { ...ADDON.metadata, annotations: { "addons.captf.io/revision": "r" } };
  const spec = { ...ADDON.spec, restartOn: { uiButtons: ["b"] } };
  const warningsAt = async (revision) => {
    const kube = { get: async () => ({ metadata, spec, status: { observedGeneration: 1, revision } }) };
    const plan = await planTrigger({ kube, namespace: "ns", now: () => 0, suggest }, "cni", "b");
    return plan.warnings.filter(Boolean);
  };
  expect([await warningsAt("r"), await warningsAt(undefined)]).toEqual([[], [expect.stringContaining("rollout")]]);
});
