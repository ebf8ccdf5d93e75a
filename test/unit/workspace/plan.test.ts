import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { canonicalJson } from "../../../lib/encoding/json.ts";
import { planJson, summarizePlan } from "../../../lib/workspace/plan/changes.ts";

const change = (address, actions, before, after, more = {}, where = {}) => ({
  address,
  ...where,
  change: { actions, before, after, ...more },
});
const summary = (resource_changes, more = {}, key = "key", inputs = "inputs") =>
  summarizePlan(planJson.parse({ format_version: "1.2", resource_changes, ...more }), key, inputs);
const hash = (...args) => summary(...args).hash;
const update = (before, after, more = {}) => [change("a", ["update"], before, after, more)];

test("a plan is counted, and listed with what it destroys first", () => {
  const plan = summary(
    [
      change("created", ["create"], null, {}),
      change("left", ["no-op"], {}, {}),
      change("moved", ["no-op"], {}, {}, {}, { previous_address: "old" }),
      change("imported", ["no-op"], {}, {}, { importing: { id: "1" } }),
      change("swapped", ["create", "delete"], {}, {}),
      change("replaced", ["delete", "create"], {}, {}),
      change("updated", ["update"], {}, {}),
      change("deleted", ["delete"], {}, null),
    ],
    { output_changes: { a: { actions: ["no-op"] }, b: { actions: ["update"] } } },
  );
  expect(plan).toMatchObject({ add: 3, change: 1, destroy: 3, outputChanges: 1, truncated: false });
  expect(plan.resources).toEqual([
    "deleted (delete)",
    "replaced (replace)",
    "swapped (replace)",
    "updated (update)",
    "created (create)",
    "imported (import)",
    "moved (move)",
  ]);
  const large = summary([
    ...Array.from({ length: 60 }, (_, index) => change(`a${index}`, ["create"])),
    change("z", ["delete"]),
  ]);
  expect([large.resources.length, large.resources[0], large.truncated]).toEqual([50, "z (delete)", true]);
});

describe("the plan hash", () => {
  const base = update({ size: 1 }, { size: 2 });

  test.each([
    ["the key", [base, {}, "other"]],
    ["the inputs", [base, {}, "key", "other"]],
    ["the address", [[change("b", ["update"], { size: 1 }, { size: 2 })]]],
    ["the actions", [[change("a", ["delete", "create"], { size: 1 }, { size: 2 })]]],
    ["an old value", [update({ size: 0 }, { size: 2 })]],
    ["a value's type", [update({ size: 1 }, { size: "2" })]],
    ["an attribute that becomes unknown", [update({ size: 1 }, { size: 2 }, { after_unknown: { id: true } })]],
    ["an import", [update({ size: 1 }, { size: 2 }, { importing: { id: "1" } })]],
    ["a move", [[change("a", ["update"], { size: 1 }, { size: 2 }, {}, { previous_address: "z" })]]],
    ["a deposed object", [[change("a", ["update"], { size: 1 }, { size: 2 }, {}, { deposed: "1" })]]],
    ["an output", [base, { output_changes: { o: { actions: ["update"], before: 1, after: 2 } } }]],
    ["a further change", [[...base, change("b", ["delete"], {}, null)]]],
  ])("binds %s", (_name, other) => {
    expect(hash(...other)).not.toBe(hash(base));
  });

  const attributes = fc.dictionary(fc.stringMatching(/^[a-c]$/), fc.jsonValue({ maxDepth: 2 }));

  test("is the same for the same plan, whatever the order, the time and the things it leaves alone", () => {
    const property = fc.property(
      attributes,
      attributes,
      fc.jsonValue(),
      fc.jsonValue(),
      (before, after, first, second) => {
        const plan = (still) => [
          change("a", ["update"], { ...before, nested: { still, n: 1 } }, { ...after, nested: { still, n: 2 } }),
          change("b", ["create"], null, after),
          change("c", ["no-op"], { still }, { still }),
        ];
        expect(hash(plan(first), { timestamp: "1" })).toBe(hash(plan(second).toReversed(), { timestamp: "2" }));
      },
    );
    fc.assert(property, { numRuns: 500 });
  });

  test("differs for any changed value, at any depth", () => {
    const value = fc.jsonValue({ maxDepth: 3 });
    const property = fc.property(value, value, value, (old, one, other) => {
      // The runtime does not tell an attribute that is null from one that is absent.
      const plain = (each) =>
        canonicalJson(
          JSON.parse(JSON.stringify(each, (key, inner) => (key !== "" && inner === null ? undefined : inner))),
        );
      fc.pre(plain(one) !== plain(other));
      const to = (fresh) => hash(update({ a: [{ b: old }] }, { a: [{ b: fresh }] }));
      return to(one) !== to(other);
    });
    fc.assert(property, { numRuns: 2000 });
  });
});
