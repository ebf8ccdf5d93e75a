import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { withDroppedInstances } from "../../../lib/state/instances.ts";
import { planJson, summarizePlan } from "../../../lib/workspace/plan/changes.ts";
import { approvalHash, isDestructive } from "../../../lib/workspace/plan/counts.ts";
import { driftIn, isApproved, passesGuard, refusedIn, targetsIn } from "../../../lib/workspace/plan/guard.ts";

const change = (address, actions, before = { id: `id-of-${address}` }, after = {}, more = {}) => ({
  address,
  ...more,
  change: { actions: actions.split(" "), before, after },
});
const planOf = (resource_changes, more = {}) => planJson.parse({ format_version: "1.2", resource_changes, ...more });
const summaryOf = (plan, earlier) => summarizePlan(plan, "key", "inputs", earlier);
const gone = { resource_drift: [change("a", "delete")] };
const tainted = { action_reason: "replace_because_tainted" };

const PLANS = {
  create: planOf([change("a", "create")]),
  update: planOf([change("a", "update")]),
  read: planOf([change("a", "read")]),
  outputs: planOf([], { output_changes: { a: { actions: ["update"] } } }),
  delete: planOf([change("a", "delete")]),
  replace: planOf([change("a", "create delete")]),
  tainted: planOf([change("a", "delete create", {}, {}, tainted)]),
  forget: planOf([change("a", "forget")]),
  "forget and create": planOf([change("a", "forget create")]),
  recreate: planOf([change("a", "create")], gone),
  "vanished and undeclared": planOf([], gone),
  unknown: planOf([change("a", "migrate")]),
  invocation: planOf([], { action_invocations: [{ address: "action.reboot.all" }] }),
};

test.each([
  ["forget", { forget: 1 }, "a (forget)"],
  ["forget and create", { add: 1, forget: 1 }, "a (replace)"],
  ["recreate", { add: 1, recreate: 1 }, "a (recreate)"],
  ["vanished and undeclared", { forget: 1 }, "a (forget)"],
  ["unknown", { unrecognized: 1 }, "a (migrate)"],
  ["invocation", { unrecognized: 1 }, "action.reboot.all (invoke)"],
])("the plan %s counts as %j", (name, counts, listed) => {
  expect(summaryOf(PLANS[name])).toMatchObject({ add: 0, destroy: 0, ...counts, resources: [listed] });
});

test("no two of these plans have one hash, and the digest is part of what is approved", () => {
  const hashes = Object.entries(PLANS).flatMap(([name, plan]) => (name === "tainted" ? [] : summaryOf(plan).hash));
  expect(new Set(hashes).size).toBe(hashes.length);
  expect(approvalHash(hashes[0], "sha256:1")).not.toBe(approvalHash(hashes[0], "sha256:2"));
});

test.each([
  [{ manual: false }, "create, update, read, outputs"],
  [{ manual: false, allows: "recreation" }, "create, update, read, outputs, recreate"],
  [{ manual: false, allows: "tainted" }, "create, update, read, outputs, tainted"],
  [{ manual: true, allows: "outputs" }, "read, outputs"],
  [{ manual: true }, ""],
])("the guard %j lets through: %s", (guard, passing) => {
  const names = Object.keys(PLANS).filter((name) => passesGuard(guard, PLANS[name], summaryOf(PLANS[name])));
  expect(names.join(", ")).toBe(passing);
});

test("the manager offers for approval exactly the plans that the runner stops", () => {
  const actions = fc.constantFrom("create", "update", "no-op", "delete", "delete create", "forget", "open", "read");
  const property = fc.property(fc.array(fc.tuple(actions, fc.boolean()), { maxLength: 4 }), (picks) => {
    const resource_drift = picks.flatMap(([, vanished], index) => (vanished ? change(`r${index}`, "delete") : []));
    const plan = planOf(
      picks.map(([action], index) => change(`r${index}`, action)),
      { resource_drift },
    );
    return passesGuard({ manual: false }, plan, summaryOf(plan)) !== isDestructive(summaryOf(plan));
  });
  fc.assert(property);
});

test("an approval leaves out a value that differs between two plans, and no other", () => {
  const at = (time, size = 2) => planOf([change("a", "update", { time: 0, size: 1 }, { time, size })]);
  const approved = summaryOf(at(2), at(1)).hash;
  expect(isApproved({ approved }, summaryOf(at(4), at(3)))).toBe(true);
  expect(isApproved({ approved }, summaryOf(at(4, 9), at(3, 9)))).toBe(false);
  expect(isApproved({ approved }, summaryOf(at(4), PLANS.delete))).toBe(false);
});

describe("what Cluster API drives in a pool", () => {
  const group = change("group", "no-op");
  const named = { output_changes: { provider_id: { actions: ["no-op"], before: "cloud:///ID-OF-VM" } } };

  test.each([
    ["bootstrap", "replace a template", [change("template", "create delete"), group], []],
    ["bootstrap", "update instances", [change("vm[0]", "update"), group], []],
    ["bootstrap", "replace an instance", [change("vm[0]", "delete create"), group], ["vm[0]"]],
    ["bootstrap", "replace the only resource", [change("group", "delete create")], ["group"]],
    ["bootstrap", "replace what a provider ID names", [change("vm", "delete create"), group], ["vm"]],
    ["bootstrap", "replace two resources", [change("a", "delete create"), change("b", "delete create")], ["a", "b"]],
    ["bootstrap", "delete a resource", [change("template", "delete"), group], ["template"]],
    ["scaling", "delete an instance", [change("vm[1]", "delete"), group], []],
    ["scaling", "do something unknown", [change("vm[1]", "migrate"), group], ["vm[1]"]],
  ])("%s that would %s", (driven, _what, changes, refused) => {
    const plan = planOf(changes, named);
    expect(refusedIn(driven, plan, plan, [planOf([])]).map(({ address }) => address)).toEqual(refused);
  });

  test.each(["recreate", "vanished and undeclared", "forget"])("never covers the plan %s", (name) => {
    expect(refusedIn("scaling", PLANS[name], PLANS[name], [planOf([])])).toHaveLength(1);
  });

  test("is told from drift, which is neither a target nor to be replaced along with one", () => {
    const drifted = change("firewall", "delete create");
    const whole = planOf([drifted, change("group", "update", { size: 1, tag: "x" }, { size: 2, tag: "y" })]);
    const baseline = planOf([drifted, change("group", "update", { size: 1, tag: "x" }, { size: 1, tag: "y" })]);
    const drift = driftIn(whole, [baseline]);
    expect([drift.map(({ address }) => address), targetsIn(whole, drift)]).toEqual([["firewall"], ["group"]]);
    expect(refusedIn("scaling", whole, whole, [baseline]).map(({ address }) => address)).toEqual(["firewall"]);
  });

  const replace = (size, more) => change("a", "delete create", { zone: "x", size: 1 }, { zone: "y", size }, more);
  test.each([
    ["scaling", "a replacement that was due already", replace(2), [replace(1)], 1],
    ["scaling", "the replacement of what was tainted", replace(2, tainted), [replace(1, tainted)], 1],
    [
      "scaling",
      "the same after an unfinished apply",
      replace(2, tainted),
      [replace(2, tainted), replace(1, tainted)],
      0,
    ],
    ["scaling", "a replacement that an unfinished apply began", replace(2), [replace(2), change("a", "no-op")], 0],
    ["scaling", "the deletion of what was to be replaced", change("a", "delete"), [replace(1)], 0],
    ["bootstrap", "a launch template's replacement that was due already", replace(2), [replace(1)], 0],
  ])("%s with %s", (driven, _what, planned, earlier, refused) => {
    const [whole, ...baselines] = [planned, ...earlier].map((one) => planOf([one, group]));
    expect(refusedIn(driven, whole, whole, baselines)).toHaveLength(refused);
  });
});

describe("a refreshed state", () => {
  const resource = (name, ...ids) => ({
    mode: "managed",
    type: "vm",
    name,
    instances: ids.map((id) => ({ index_key: id, attributes: { id } })),
  });
  const state = (serial, ...resources) => Buffer.from(JSON.stringify({ serial, resources }));

  test("keeps every instance, whichever the provider did not find, and is then no news", () => {
    const before = state(1, resource("a", 1, 2, 3), resource("b", 4));
    const property = fc.property(fc.subarray([1, 2, 3]), fc.boolean(), (found, other) => {
      const refreshed = state(2, resource("a", ...found), ...(other ? [resource("b", 4)] : []));
      const kept = JSON.parse(withDroppedInstances(before, refreshed));
      expect(kept.resources.flatMap(({ instances }) => instances.map(({ index_key }) => index_key)).sort()).toEqual([
        1, 2, 3, 4,
      ]);
    });
    fc.assert(property);
    expect(withDroppedInstances(before, state(2, resource("a", 1, 2, 3)))).toBe(before);
  });

  test("does not get back an instance that has only moved", () => {
    const moved = state(2, resource("new", 1));
    expect(withDroppedInstances(state(1, resource("old", 1)), moved)).toEqual(moved);
  });

  test("a moved resource without an ID does not hide a dropped one of its type", () => {
    const manifest = (name, attributes) => ({ mode: "managed", type: "manifest", name, instances: [{ attributes }] });
    const [a, b] = [manifest("a", { size: 1 }), manifest("b", { size: 2 })];
    const namesAfter = (old, fresh) =>
      JSON.parse(withDroppedInstances(state(1, ...old), state(2, fresh))).resources.map(({ name }) => name);
    expect(namesAfter([a, b], { ...b, name: "moved" })).toEqual(["moved", "a"]);
    expect(namesAfter([a], manifest("moved", { size: 3 }))).toEqual(["moved"]);
  });
});
