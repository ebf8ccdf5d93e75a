import { expect, test } from "bun:test";
import { parseExact } from "../../../lib/encoding/json.ts";
import { verdictsOn } from "../../../lib/runner/policy.ts";
import { decodeResult, encodeResult } from "../../../lib/workspace/run/result.ts";

const OBJECT = { kind: "TerraformCluster", metadata: { labels: { tier: "prod" } } };
const verdicts = (plan, ...rules) =>
  verdictsOn(
    {
      rules: rules.map((rule) => ({ policy: "p", name: "r", action: "Deny", message: "no", ...rule })),
      object: OBJECT,
    },
    { resource_changes: [{ address: "a", change: { actions: ["create"] } }], shown: plan },
    (text) => text.replaceAll("known-secret", "***"),
  );

const PLAN = parseExact(
  JSON.stringify({
    list: [...Array(2000).keys()],
    text: `${"a".repeat(60)}b`,
    tags: { constructor: "x" },
    half: 0.5,
  }).replace(/}$/, ',"huge":123456789012345678901234567890}'),
);

test.each([
  ['object.metadata.labels.tier == "prod" // a comment', true],
  ["plan.list[2] + 1 == 3 && plan.half < 1 && plan.huge > 1e29", true],
  ['plan.tags.constructor == "x" && !has(plan.tags.toString)', true],
  ["plan.resource_changes.exists(r, true) || plan.resource_drift.size() + plan.output_changes.size() > 0", false],
  ['plan.?none.orValue("x") == "x"', true],
  ['plan.text.matches("^(a+)+$")', false],
  // A backtracking engine gives up on the first branch.
  ['plan.text.matches("(?i)^((a+)+c|A+B)$")', true],
  ["plan.list.all(a, a in [0, 1, 2] || a > 2)", true],
])("%s is %p", async (when, fires) => {
  expect((await verdicts(PLAN, { when })).map(({ action }) => action)).toEqual(fires ? ["Deny"] : []);
});

const doubled = (start, twice) => `cel.bind(v, ${start}, ${`cel.bind(v, ${twice}, `.repeat(40)}v == v${")".repeat(41)}`;

test.each([
  ["a syntax error", { when: "plan.(" }, /^when: /],
  ["an unknown variable", { when: "plann.x" }, /Unknown variable: plann/],
  ["another type", { when: "1" }, /its type is int/],
  ["another type in the plan", { when: "plan.text" }, /not a bool/],
  ["a missing field", { when: "plan.none" }, /No such key: none/],
  ["a bad pattern", { when: 'plan.text.matches("(")' }, /missing closing/],
  ["a call of the meter", { when: "metered(true)" }, /no matching overload/],
  ["a bad message that is not needed", { when: "false", messageExpression: "1" }, /^messageExpression: /],
  ["nested loops", { when: "plan.list.all(a, plan.list.all(b, plan.list.all(c, true)))" }, /cost limit/],
  ["nested errors", { when: "plan.list.all(a, plan.list.all(b, plan.none)) || true" }, /cost limit/],
  ["a text that doubles", { when: doubled("plan.text", "v + v") }, /cost limit/],
  ["a list that doubles", { when: doubled("plan.list", "v + v") }, /cost limit/],
  ["a tree that doubles", { when: doubled("plan.list", "[v, v]") }, /cost limit/],
  ["a large pattern", { when: 'plan.list.exists(a, plan.text.matches("[a-z]{1000}"))' }, /cost limit/],
])("%s is an Error, even in a rule that only warns", async (_, rule, message) => {
  expect(await verdicts(PLAN, { action: "Warn", ...rule })).toMatchObject([
    { action: "Error", message: expect.stringMatching(message) },
  ]);
});

test("messages hide the run's secrets and the plan's sensitive values, before they are cut", async () => {
  const plan = {
    known: "known-secret",
    variables: { v: { value: "in-a-variable" } },
    configuration: { root_module: { variables: { v: { sensitive: true } } } },
    change: { after: { l: [{ p: "in-a-change", q: "visible" }] }, after_sensitive: { l: [{ p: true }] } },
    state: { values: { p: "in-the-state" }, sensitive_values: { p: true } },
    output: { value: "in-an-output", sensitive: true },
  };
  const all = "plan.known, plan.variables.v.value, plan.change.after.l[0].p, plan.state.values.p, plan.output.value";
  const found = await verdicts(
    plan,
    { when: "true", messageExpression: `[${all}, plan.change.after.l[0].q].join("\\n")` },
    { when: "true", messageExpression: `"${"é".repeat(124)}" + plan.output.value + " and more"` },
    { when: "plan[plan.output.value]" },
  );
  expect(found.map(({ message }) => message)).toEqual([
    "*** *** *** *** *** visible",
    `${"é".repeat(124)}*** a...`,
    "when: No such key: ***",
  ]);
});

test("the most severe verdict comes first, and stays in a result that is too large", async () => {
  const rules = [...Array(9).fill("Warn"), "Deny"].map((action) => ({
    action,
    when: "true",
    message: '"'.repeat(256),
  }));
  const resources = Array(50).fill("r".repeat(100));
  const plan = { hash: "0".repeat(64), add: 1, change: 0, destroy: 0, outputChanges: 0, truncated: false, resources };
  const text = encodeResult({
    version: 1,
    job: "j",
    began: false,
    steps: [],
    plan,
    verdicts: await verdicts({}, ...rules),
  });
  const result = decodeResult(text, "j");
  expect([result.verdicts[0].action, result.plan.resources.length > 0]).toEqual(["Deny", true]);
});
