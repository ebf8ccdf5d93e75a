import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { CONDITIONS, newCondition } from "../../../lib/catalog/conditions.ts";
import { clusterAdapter } from "../../../lib/kinds/cluster.ts";
import { ADAPTERS } from "../../../lib/kinds/index.ts";
import { machineAdapter } from "../../../lib/kinds/machine.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { ownState } from "../../../lib/workspace/decide/state.ts";
import { readOutputs } from "../../../lib/workspace/outputs/read.ts";
import { transitionReports } from "../../../lib/workspace/report/transitions.ts";
import { retryKey } from "../../../lib/workspace/run/fingerprints.ts";
import { runProblemOf } from "../../../lib/workspace/run/outcome.ts";
import { conditionOf } from "../../../lib/workspace/status/conditions.ts";
import { statusOf } from "../../../lib/workspace/status/index.ts";
import { anySnapshot, fresh, HEALTHY, IS, LOST, merge, NOW, RUN, readState, settled } from "../../support/snapshots.ts";

const status = (snapshot) => statusOf(snapshot, decide(snapshot));
const withStatus = (snapshot) => merge(snapshot, { object: { status: status(snapshot) } });
const atRest = anySnapshot.filter((snapshot) => decide(snapshot).do === "wait");
const firstApplied = (adapter, outputs) =>
  merge(settled(adapter), {
    record: { provisioned: false },
    state: readState({ outputs: { health: HEALTHY, provider_id: "x://1", ...outputs } }),
  });

test("a stuck Job that is being withdrawn keeps its cause, unless its pod does not go", () => {
  const obstacle = { reason: "ImagePullFailed", message: "No such image" };
  const reasonAfter = (seconds) => {
    const pod = { metadata: { deletionTimestamp: new Date(NOW - seconds * 1000).toISOString() } };
    const run = { is: "running", run: RUN, trouble: runProblemOf(RUN, undefined, pod, {}) };
    const { conditions } = status(merge(fresh(), { run, record: { obstacle } }));
    return conditions.find(({ type }) => type === "ApplyJobSucceeded").reason;
  };
  expect([-600, 1, 120].map(reasonAfter)).toEqual(["ImagePullFailed", "ImagePullFailed", "JobTerminating"]);
});

test("a status that has been written is not written again, and tells nothing twice", () => {
  const property = fc.property(atRest, (snapshot) => {
    const first = status(snapshot);
    const second = status(merge(withStatus(snapshot), { now: snapshot.now + 5000 }));
    expect(second).toEqual(first);
    expect(transitionReports(snapshot.adapter.kind, first, second)).toEqual([]);
    for (const { type, reason, status: value, message } of first.conditions) {
      expect(CONDITIONS[type].reasons[reason]).toBe(value);
      expect(message).toBeString();
    }
  });
  fc.assert(property, { numRuns: 500 });
});

test.each([
  [false, "DependenciesReady", "WaitingForOwner", "DependenciesReady", []],
  [false, "InfrastructureHealthy", "WaitingForProvisioning", "Provisioning", []],
  [false, "Ready", "ReadyUnknown", "NotReady", []],
  [false, "Ready", "NotReady", "Ready", ["Normal"]],
  [false, "DependenciesReady", "WaitingForOwner", "VariablesSourceNotFound", ["Warning"]],
  [false, "DependenciesReady", undefined, "VariablesSourceNotFound", ["Warning"]],
  [false, "DependenciesReady", "VariablesSourceNotFound", "DependenciesReady", ["Normal"]],
  [true, "DependenciesReady", "WaitingForOwner", "DependenciesReady", ["Normal"]],
  [true, "DependenciesReady", undefined, "DependenciesReady", []],
  [true, "Ready", "Ready", "NotReady", ["Warning"]],
])(
  "with provisioned %p, a change of %s from %s to %s gives ConditionChanged as %p",
  (provisioned, type, from, to, types) => {
    const statusWith = (reason) => ({
      initialization: { provisioned },
      conditions: reason ? [newCondition(type, reason, "")] : [],
    });
    const reports = transitionReports("TerraformMachine", statusWith(from), statusWith(to));
    expect(reports.map(({ reason, type }) => [reason, type])).toEqual(types.map((one) => ["ConditionChanged", one]));
  },
);

test.each(Object.entries({ denied: IS.denied, waiting: IS.waiting, locked: IS.locked, ...LOST }))(
  "a provisioned machine stays Ready when it is %s",
  (_name, fact) => {
    const after = status(merge(withStatus(settled(machineAdapter)), fact));
    expect([conditionOf(after, "Ready").status, after.initialization.provisioned]).toEqual(["True", true]);
  },
);

test.each([
  ["waits for bootstrap data", IS.waiting, "Unknown"],
  ["waits at the gate", IS.gated, "Unknown"],
  ["is held", IS.held, "Unknown"],
  ["is denied its identity", IS.denied, "False"],
  ["has oversized inputs", IS.oversized, "False"],
])("a new machine that %s", (_name, fact, ready) => {
  expect(conditionOf(status(merge(fresh(machineAdapter), fact)), "Ready").status).toBe(ready);
});

describe("outputs", () => {
  test.each([
    [{ state: "running", healthy: true }, "Healthy", true],
    [{ state: "running", healthy: false }, "InstanceUnhealthy", true],
    [{ state: "pending", healthy: true }, "InstancePending", false],
    [{ state: "degraded", healthy: true }, "InstanceDegraded", true],
    [{ state: "stopped", healthy: false }, "InstanceStopped", true],
    [{ state: "terminated", healthy: false }, "InstanceTerminated", true],
    [{ state: null, healthy: null }, "HealthUnknown", true],
  ])("the health %j reads as %s", (health, reason, provisioned) => {
    expect(readOutputs(firstApplied(machineAdapter, { health }))).toMatchObject({ health: { reason }, provisioned });
  });

  test.each([
    [machineAdapter, { health: null }, "OutputsMissing"],
    [machineAdapter, { provider_id: "" }, "OutputsPending"],
    [machineAdapter, { provider_id: 7 }, "OutputsInvalid"],
    [machineAdapter, { addresses: Array(257).fill({ type: "Hostname", address: "a" }) }, "OutputsInvalid"],
    [clusterAdapter, { control_plane_endpoint: { host: "a", port: null } }, "OutputsInvalid"],
    [clusterAdapter, { control_plane_endpoint: { host: "a", port: 65536 } }, "OutputsInvalid"],
    [clusterAdapter, { failure_domains: [{ name: "a" }, { name: "a" }] }, "OutputsInvalid"],
    [
      clusterAdapter,
      { failure_domains: Array.from({ length: 101 }, (_, index) => ({ name: `d${index}` })) },
      "OutputsInvalid",
    ],
    [clusterAdapter, { exports: JSON.parse(`${"[".repeat(65)}${"]".repeat(65)}`) }, "OutputsInvalid"],
  ])("that are unfit provision nothing and write nothing (%#)", (adapter, outputs, reason) => {
    const reading = readOutputs(firstApplied(adapter, outputs));
    expect([reading.validity.reason, reading.provisioned, reading.writeBack, reading.status, reading.exports]).toEqual([
      reason,
      false,
      undefined,
      undefined,
      undefined,
    ]);
  });

  test("addresses are sorted by type, then by address", () => {
    const given = [
      ["Hostname", "h"],
      ["ExternalIP", "2"],
      ["InternalDNS", "d"],
      ["ExternalIP", "1"],
      ["InternalIP", "9"],
      ["ExternalDNS", null],
    ];
    const { addresses } = readOutputs(
      firstApplied(machineAdapter, { addresses: given.map(([type, address]) => ({ type, address })) }),
    ).status;
    expect(addresses.map(({ address }) => address)).toEqual(["9", "d", "1", "2", "h"]);
  });

  test("another provider ID is refused, and a null health never hides a vanished one", () => {
    const known = (outputs) =>
      readOutputs(
        merge(settled(machineAdapter), { object: { spec: { providerID: "x://1" } }, state: readState({ outputs }) }),
      );
    expect(known({ health: HEALTHY, provider_id: "x://2" }).validity.reason).toBe("ProviderIDChanged");
    for (const health of [null, HEALTHY, { state: null }, "nonsense"])
      expect(known({ health }).health.reason).toBe("ProviderIDMissing");
  });

  test("of any shape never throw", () => {
    const outputs = fc.dictionary(fc.constantFrom(...ADAPTERS.flatMap((adapter) => adapter.outputs)), fc.jsonValue());
    fc.assert(
      fc.property(
        fc.constantFrom(...ADAPTERS),
        outputs,
        (adapter, given) => readOutputs(firstApplied(adapter, given)).validity.type === "OutputsValid",
      ),
      { numRuns: 1000 },
    );
  });

  test("give no health message of their own: it is the runner's, for that serial", () => {
    const snapshot = firstApplied(machineAdapter, { health: { ...HEALTHY, message: "token hunter2" } });
    const said = (serial) =>
      readOutputs(merge(snapshot, { record: { healthMessage: { serial, text: "token ***" } } })).health.message;
    const { serial } = ownState(snapshot);
    expect(said(serial)).toBe("The module reports the state running: token ***");
    expect(said(serial - 1)).toBe("The module reports the state running.");
  });
});

describe("Reconciling and Stalled", () => {
  const progress = (snapshot) =>
    ["Reconciling", "Stalled"].map((type) => conditionOf(status(snapshot), type).reason).join(" ");
  const failure = { count: 1, total: 1, at: NOW, retryKey: retryKey(settled(), settled().desired.rendered.hash) };
  const backingOff = merge(IS.failed, { record: { failures: { apply: failure } } });
  const during = (op, more = {}) => ({ run: { is: "running", run: { ...RUN, op, ...more } } });

  test.each([
    ["at rest", [], "Reconciled NotStalled"],
    ["drifted", [IS.drifted], "Reconciled NotStalled"],
    ["paused with nothing to do", [IS.paused], "Reconciled NotStalled"],
    ["edited", [IS.edited], "Progressing NotStalled"],
    ["gated", [IS.edited, IS.gated], "Progressing NotStalled"],
    ["blocked", [IS.edited, IS.blocked], "NotProgressing ApprovalNeeded"],
    ["held", [IS.edited, IS.held], "NotProgressing Suspended"],
    ["denied", [IS.edited, IS.denied], "NotProgressing Failing"],
    ["failed and due for a retry", [IS.failed], "Progressing NotStalled"],
    ["failed and in its backoff", [backingOff], "NotProgressing Failing"],
    ["failed and running again", [IS.failed, IS.running], "Progressing NotStalled"],
  ])("of a cluster that is %s", (_name, facts, expected) => {
    const snapshot = merge(settled(), ...facts);
    expect(progress(snapshot)).toBe(expected);
    if (!snapshot.run)
      for (const op of ["drift", "refresh"]) expect(progress(merge(withStatus(snapshot), during(op)))).toBe(expected);
  });

  test.each(ADAPTERS.map((adapter) => [adapter.kind, adapter]))(
    "an approved apply of a %s keeps Ready",
    (_kind, adapter) => {
      const before = withStatus(settled(adapter));
      const after = status(
        merge(before, during("apply", { approval: "captf.io/approve-plan", reason: "DriftRemediation" })),
      );
      expect(
        ["Ready", "ApplyJobSucceeded", "InputsApplied", "Reconciling"].map((type) => conditionOf(after, type).reason),
      ).toEqual([conditionOf(before.object.status, "Ready").reason, "ApplyRunning", "ApplyPending", "Progressing"]);
    },
  );
});
