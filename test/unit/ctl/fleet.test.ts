import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { captf } from "../../../cmd/captf.ts";
import { checkArgs } from "../../../cmd/check-args.ts";
import { approvedByValue, approverOf } from "../../../lib/api/approver.ts";
import { approvalOf } from "../../../lib/ctl/commands/plan.ts";
import { rollOut } from "../../../lib/ctl/mutation/rollout.ts";
import { groupPlans } from "../../../lib/ctl/plan-groups.ts";
import { targetOf } from "../../../lib/ctl/refs.ts";
import { clusterAdapter } from "../../../lib/kinds/cluster.ts";
import { matchesSelector, parseSelector } from "../../../lib/kube/selector.ts";
import { changesHashOf } from "../../../lib/workspace/plan/signature.ts";

describe("a selector", () => {
  test.each([
    ["env=prod", true],
    ["env == prod, example.com/ring", true],
    ["env!=prod", false],
    ["tier!=web", true],
    ["env in (dev, prod),!tier", true],
    ["env notin (dev,prod)", false],
    ["env=", false],
  ])("%s", (text, matches) => {
    expect(matchesSelector(parseSelector(text), { env: "prod", "example.com/ring": "1" })).toBe(matches);
  });

  test.each(["", " ", ",", "env=prod,", "=prod", "!", "env in ()", "env=a b", "env in (a"])("%j is refused", (text) => {
    expect(parseSelector(text)).toBeUndefined();
  });

  test.each([
    ["run drift -A", ["", "drift"]],
    ["mode -l a=b manual", ["", "Manual"]],
    ["approve", "REF is missing"],
    ["approve --kind tc", "REF is missing"],
    ["approve --selector=", "takes a label selector"],
    ["approve prod -l a=b", "either REF or --selector"],
    ["run -A prod", "is not one of"],
    ["run -A", "ACTION is missing"],
  ])("in %s", async (line, expected) => {
    const read = checkArgs(captf, "captf", ["ctl", ...line.split(" ")]);
    if (typeof expected === "string") await expect(read).rejects.toThrow(expected);
    else expect((await read).args).toEqual(expected);
  });
});

describe("like changes", () => {
  const update = (address, after) => ({ address, change: { actions: ["update"], before: { a: 0, b: 0 }, after } });
  const many = Array.from({ length: 60 }, (_, index) => update(`r.n${index}`, { a: 1, b: 0 }));
  const hashWith = (last) =>
    changesHashOf({ format_version: "1.2", resource_changes: [...many, last] }, (text) => text.replace(/s\d/, "***"));

  test.each([
    ["another value", update("z.s1", { a: 2, b: 0 }), true],
    ["another secret in an address", update("z.s2", { a: 1, b: 0 }), true],
    ["another attribute", update("z.s1", { a: 0, b: 1 }), false],
    ["another address past the listed ones", update("z.other", { a: 1, b: 0 }), false],
    ["another action", { address: "z.s1", change: { actions: ["delete"] } }, false],
  ])("with %s", (_name, last, alike) => {
    expect(hashWith(last) === hashWith(update("z.s1", { a: 1, b: 0 }))).toBe(alike);
  });

  test("need the same digest, and a plan that cannot be compared stands alone", () => {
    const plans = [
      {},
      {},
      { imageDigest: "other" },
      { changesHash: undefined },
      { changesHash: undefined },
      { destroy: 1 },
    ];
    const targets = plans.map((own, index) =>
      targetOf(clusterAdapter, {
        metadata: { namespace: "n", name: `c${index}` },
        status: { plan: { planHash: `h${index}`, imageDigest: "d", changesHash: "c", ...own } },
      }),
    );
    expect(groupPlans(targets).map(({ objects }) => objects.map(({ hash }) => hash).join())).toEqual([
      "h5",
      "h2",
      "h3",
      "h4",
      "h0,h1",
    ]);
  });
});

test("an approver's name belongs to one approval of one object", () => {
  const approval = { key: "k", hash: "h" };
  const annotations = { "captf.io/approved-by": approvedByValue("alice", { uid: "u" }, approval) };
  const nameFor = (uid, other) => approverOf({ uid, annotations }, { ...approval, ...other });
  expect([nameFor("u"), nameFor("v"), nameFor("u", { hash: "g" }), nameFor("u", { key: "j" })]).toEqual([
    "alice",
    undefined,
    undefined,
    undefined,
  ]);
});

test("a rollout keeps to its limit, and begins nothing after a failure", async () => {
  const property = fc.asyncProperty(
    fc.scheduler(),
    fc.array(fc.boolean()),
    fc.integer({ min: 1, max: 4 }),
    async (scheduler, results, limit) => {
      const states = results.map(() => "untouched");
      const faults = [];
      const steps = results.map((ok, index) => ({
        async write() {
          if (states.includes("failed") || states.filter((state) => state === "running").length >= limit)
            faults.push(index);
          states[index] = "running";
        },
        wait: () => scheduler.schedule(Promise.resolve({ ok, message: "" })),
        report(state) {
          states[index] = state;
        },
      }));
      await scheduler.waitFor(rollOut(steps, limit, new AbortController().signal));
      expect(faults).toEqual([]);
      expect(states.every((state) => state === "done")).toBe(!results.includes(false));
    },
  );
  await fc.assert(property);
});

test.each([
  ["captf.io/approve-plan", "a".repeat(64)],
  ["captf.io/approve-preview", `${"a".repeat(64)},${"b".repeat(64)},2030-01-01T00:00:00Z`],
])("a rollout that finds an apply running under %s writes nothing, and sees it fail", async (key, value) => {
  const objectWith = (annotations, status) => ({
    metadata: { namespace: "n", name: "c", generation: 1, annotations },
    spec: {},
    status: { observedGeneration: 1, ...status },
  });
  const running = objectWith(
    { [key]: value },
    {
      activeJob: { name: "job" },
      conditions: [{ type: "ApplyJobSucceeded", status: "Unknown", reason: "ApplyRunning", message: "" }],
    },
  );
  const { changes, goals } = await approvalOf({}, targetOf(clusterAdapter, running), { hash: "a".repeat(64) });
  const ended = (error) => objectWith({}, { lastRun: { job: "job", operation: "apply", error } });
  const results = [running, ended(), ended({ summary: "No quota." })].map((object) => goals[0].check(object)?.ok);
  expect([changes, results]).toEqual([[], [undefined, true, false]]);
});
