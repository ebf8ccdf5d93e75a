import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { clusterAdapter } from "../../../lib/kinds/cluster.ts";
import { refOf } from "../../../lib/kinds/index.ts";
import { machineAdapter } from "../../../lib/kinds/machine.ts";
import { poolAdapter } from "../../../lib/kinds/pool.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { scheduledChecks } from "../../../lib/workspace/decide/schedule.ts";
import { readOutputs } from "../../../lib/workspace/outputs/read.ts";
import { recordAfterRun } from "../../../lib/workspace/record/after-run.ts";
import { JobScheduler } from "../../../lib/workspace/run/scheduler.ts";
import { HEALTHY, merge, NOW, RUN, readState, settled } from "../../support/snapshots.ts";

const outputs = (more) => ({
  state: readState({ outputs: { health: HEALTHY, provider_id: "x://1", provider_id_list: [], ...more } }),
});
const health = (state) => outputs({ health: { state, healthy: state === "running" } });
const spec = (fields) => ({ object: { spec: fields } });
const refreshed = (pending = 0) => ({
  record: { succeededAt: { apply: NOW - 1, refresh: NOW }, samples: { pending } },
});
const named = (name) => ({ ref: refOf("TerraformMachine", { namespace: "ns", name }) });
const noDrift = { settings: { driftInterval: 0 } };

test.each([
  ["a cluster", clusterAdapter, [], { DriftCheckDue: 1800 }],
  ["its own interval", clusterAdapter, [{ effective: { driftSeconds: 60 } }], { DriftCheckDue: 60 }],
  ["checks turned off", machineAdapter, [{ effective: { driftSeconds: 0 } }], {}],
  [
    "a pool that inherits 0",
    poolAdapter,
    [{ effective: { driftSeconds: 0 } }],
    { DriftCheckDue: 1800, MembershipDue: 60 },
  ],
  ["a pool under a manager with no default", poolAdapter, [noDrift], { DriftCheckDue: 1800, MembershipDue: 60 }],
  ["a pool whose list lags", poolAdapter, [outputs({ replicas: 2 })], { DriftCheckDue: 1800, MembershipDue: 30 }],
  [
    "a pool's own interval",
    poolAdapter,
    [outputs({ replicas: 2 }), spec({ membershipRefreshIntervalSeconds: 15 })],
    { DriftCheckDue: 1800, MembershipDue: 15 },
  ],
  ["a machine with no definite health", machineAdapter, [noDrift, health("unknown")], { AfterApply: 0 }],
  ["the same after that refresh", machineAdapter, [noDrift, health("unknown"), refreshed()], {}],
  ["a cluster with no definite health", clusterAdapter, [noDrift, health("unknown")], {}],
  ["a pending cluster", clusterAdapter, [noDrift, health("pending")], { HealthPending: 30 }],
  ["a machine that stays pending", machineAdapter, [noDrift, health("pending"), refreshed(2)], { HealthPending: 120 }],
  [
    "a machine that is pending for long",
    machineAdapter,
    [noDrift, health("pending"), refreshed(2000)],
    { HealthPending: 300 },
  ],
  [
    "a machine that may be remediated",
    machineAdapter,
    [noDrift, spec({ remediation: { annotateMachine: true } })],
    { HealthCheckDue: 300 },
  ],
])("the schedule of %s", (_name, adapter, changes, expected) => {
  const due = scheduledChecks(merge(settled(adapter), ...changes));
  expect(due.map(({ reason }) => reason)).toEqual(Object.keys(expected));
  for (const { reason, at } of due) expect(at - NOW).toBeWithin(expected[reason] * 1000, expected[reason] * 1100 + 1);
});

test("a check comes between one interval and a tenth more after the last, whatever the time is now", () => {
  const property = fc.property(fc.string(), fc.integer({ min: 1, max: 10 ** 6 }), fc.nat(), (name, seconds, later) => {
    const snapshot = merge(settled(machineAdapter), named(name), { effective: { driftSeconds: seconds } });
    const [{ at }] = scheduledChecks(snapshot);
    expect(at - NOW).toBeWithin(seconds * 1000, seconds * 1100 + 1);
    expect(decide(merge(snapshot, { now: NOW + later }))).toMatchObject(
      NOW + later < at ? { do: "wait", until: at } : { op: "drift" },
    );
  });
  fc.assert(property, { numRuns: 500 });
});

test("a fleet with no last time is spread over one interval", () => {
  const lost = { record: { since: NOW, succeededAt: { apply: undefined } } };
  const tenths = Array.from({ length: 1000 }, (_, index) =>
    Math.floor((scheduledChecks(merge(settled(machineAdapter), lost, named(`m${index}`)))[0].at - NOW) / 180_000),
  );
  const counts = Object.values(Object.groupBy(tenths, String)).map(({ length }) => length);
  expect(counts).toHaveLength(10);
  expect(Math.max(...counts)).toBeLessThan(140);
});

describe("health samples", () => {
  function story(states, base = settled(machineAdapter)) {
    let snapshot = base;
    return states.map((state) => {
      snapshot = merge(snapshot, state === "vanished" ? outputs({ provider_id: null }) : health(state));
      snapshot = { ...snapshot, record: recordAfterRun(snapshot, { ...RUN, op: "refresh" }, { result: "succeeded" }) };
      const reading = readOutputs(snapshot);
      const asked = snapshot.describe(snapshot, reading).ownerPatch ? " replace" : "";
      return `${snapshot.record.samples.unhealthy} ${reading.health.reason}${asked}`;
    });
  }
  const remediated = merge(settled(machineAdapter), spec({ remediation: { annotateMachine: true } }));

  test("add up until a healthy one, and ask for a replacement at the threshold", () => {
    expect(story(["degraded", "running", "stopped", "unknown", "degraded", "stopped"], remediated)).toEqual([
      "1 InstanceDegraded",
      "0 Healthy",
      "1 InstanceStopped",
      "1 HealthUnknown",
      "2 InstanceDegraded",
      "3 InstanceStopped replace",
    ]);
    expect(story(["terminated"])).toEqual(["0 InstanceTerminated"]);
  });

  test("take a vanished instance for terminated only the second time in a row", () => {
    expect(story(["vanished", "running", "vanished", "vanished"], remediated)).toEqual([
      "0 ProviderIDMissing",
      "0 Healthy",
      "0 ProviderIDMissing",
      "0 InstanceTerminated replace",
    ]);
  });

  test("leave someone else's request for remediation alone", () => {
    const owner = { metadata: { annotations: { "cluster.x-k8s.io/remediate-machine": "" } } };
    for (const state of ["running", "terminated"]) {
      const snapshot = merge(remediated, health(state));
      expect(machineAdapter.describe(snapshot, readOutputs(snapshot), { owner }).ownerChange).toBeUndefined();
    }
  });
});

describe("Job slots", () => {
  /** Queues the requests behind a full house, and gives the order in which they are served. */
  function served(requests) {
    const order = [];
    const slots = new JobScheduler(1, (key) => order.push(key));
    slots.occupy("ns/job", "apply");
    for (const [key, op] of requests) expect(slots.request(key, op)).toBe(false);
    slots.release("ns/job");
    for (const key of order) slots.release(key);
    return order;
  }

  test("go to changes first, with namespaces taking turns", () => {
    const requests = [
      ["a/check", "drift"],
      ["a/plan", "plan"],
      ["a/1", "apply"],
      ["a/2", "destroy"],
      ["a/3", "restore"],
      ["b/1", "apply"],
      ["a/1", "apply"],
    ];
    expect(served(requests)).toEqual(["a/1", "b/1", "a/2", "a/3", "a/check", "a/plan"]);
  });

  test("do not let a check starve", () => {
    expect(
      served([["a/check", "refresh"], ...Array.from({ length: 30 }, (_, index) => [`a/${index}`, "apply"])]).indexOf(
        "a/check",
      ),
    ).toBe(8);
  });

  test("never exceed the cap, give checks at most half and no namespace all, leave no other idle, and serve everyone", () => {
    const step = fc.tuple(fc.constantFrom("a", "b"), fc.nat(9), fc.constantFrom("apply", "drift", "leave"));
    const property = fc.property(
      fc.integer({ min: 1, max: 6 }),
      fc.array(step, { maxLength: 80, size: "max" }),
      (limit, steps) => {
        const [wanted, holding] = [new Map(), new Set()];
        const slots = new JobScheduler(limit, (key) => holding.add(key));
        const leave = (key) => [wanted.delete(key), holding.delete(key), slots.release(key)];
        for (const [namespace, name, op] of steps) {
          const key = `${namespace}/${name}`;
          if (wanted.get(key) !== op) holding.delete(key);
          if (op === "leave") leave(key);
          else if (slots.request(key, wanted.set(key, op).get(key))) holding.add(key);
          const count = (keys, kind) => [...keys].filter((each) => wanted.get(each) === kind).length;
          const half = Math.max(1, Math.floor(limit / 2));
          expect(count(holding, "drift")).toBeLessThanOrEqual(half);
          expect(holding.size).toBeLessThanOrEqual(limit);
          const share = Math.max(1, limit - 1);
          const held = (of) => [...holding].filter((each) => each[0] === of[0]).length;
          expect(held(key)).toBeLessThanOrEqual(share);
          const mayStart = (each) =>
            held(each) < share && (wanted.get(each) === "apply" || count(holding, "drift") < half);
          if (holding.size < limit)
            expect([...wanted.keys()].filter((each) => !holding.has(each) && mayStart(each))).toEqual([]);
        }
        for (const key of holding) leave(key);
        expect(wanted.size).toBe(0);
      },
    );
    fc.assert(property, { numRuns: 500 });
  });
});
