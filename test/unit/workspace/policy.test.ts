import { expect, test } from "bun:test";
import fc from "fast-check";
import { machineAdapter } from "../../../lib/kinds/machine.ts";
import { poolAdapter } from "../../../lib/kinds/pool.ts";
import { executeJob } from "../../../lib/runner/execute.ts";
import { RunSession } from "../../../lib/runner/session.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { selectPolicies } from "../../../lib/workspace/policy/select.ts";
import { runStartReports } from "../../../lib/workspace/report/runs.ts";
import { describeRun, requestFor } from "../../../lib/workspace/run/start.ts";
import {
  annotated,
  anySnapshot,
  fresh,
  IS,
  merge,
  NOW,
  RUN,
  readState,
  rendered,
  settled,
} from "../../support/snapshots.ts";

const RULES = { policy: { hash: "rules", run: { rules: [{ policy: "p" }], object: {} } } };
const CLOSED = { policy: { window: { is: "closed", until: NOW + 5000, exact: true, why: "It" } } };
const judged = (action, policyHash = "rules") => ({
  record: {
    plan: {
      ...IS.blocked.record.plan,
      destroy: 0,
      policyHash,
      verdicts: [{ policy: "p", rule: "r", action, message: "m" }],
    },
  },
});
const forced = annotated({ "captf.io/force-admit": "" });
const starting = (run) => ({ run: { is: "starting", run: { ...RUN, ...run } } });
const outcome = (snapshot) => {
  const { do: action, op, reason, why, driven, approval } = decide(snapshot);
  return action === "start" ? [op, driven, approval && "approved"].filter(Boolean).join(" ") : (why ?? reason);
};

test.each([
  ["a denial", [judged("Deny")], "PolicyDenied"],
  ["a denial, approved and forced", [judged("Deny"), IS.approved, forced], "PolicyDenied"],
  ["a denial, retried", [judged("Deny"), IS.approved, IS.retrying], "apply"],
  ["a denial under Manual, retried", [judged("Deny"), IS.manual, IS.retrying], "plan"],
  ["a denial by earlier rules", [judged("Deny", "old")], "apply"],
  ["a denial of earlier inputs", [judged("Deny"), { desired: { rendered: rendered("h3") } }], "apply"],
  ["an error", [judged("Error")], "PolicyFailed"],
  ["a required approval, forced", [judged("RequireApproval"), forced], "AwaitingApproval"],
  ["a required approval, given", [judged("RequireApproval"), IS.approved], "apply approved"],
  ["an approval that earlier rules required", [judged("RequireApproval", "old")], "apply"],
  ["too many rules", [{ policy: { run: { rules: Array(129).fill({ policy: "p" }) } } }], "PolicyFailed"],
  ["a closed window, forced and retried", [CLOSED, forced, IS.retrying], "WaitingForChangeWindow"],
  ["a closed window, approved", [CLOSED, IS.blocked, IS.approved], "WaitingForChangeWindow"],
  ["a closed window under Manual", [CLOSED, IS.manual], "plan"],
  ["a closed window and a due check", [CLOSED, IS.askedToCheck], "drift"],
  ["a closed window and a deletion", [CLOSED, IS.deleting], "destroy"],
  ["a closed window and a running Job", [CLOSED, IS.running], "JobActive"],
  ["a closed window and a pending Job", [CLOSED, starting({ policyHash: "rules" })], "no change is allowed now"],
  ["new rules and a pending Job", [starting({})], "its policies or what they see have changed"],
])("new inputs with %s", (_, changes, expected) => {
  expect(outcome(merge(settled(), IS.edited, RULES, ...changes))).toBe(expected);
});

test("a closed window holds drift remediation until it opens, and no machine", () => {
  expect(decide(merge(settled(), IS.drifted, IS.remediating, CLOSED))).toMatchObject({
    reason: "WaitingForChangeWindow",
    until: NOW + 5000,
  });
  expect(outcome(merge(fresh(machineAdapter), CLOSED))).toBe("apply");
});

test("a pool's token and size go on while a window or a rule holds its rollout", () => {
  const step = (kind, hash, rollout) => ({ kind, inputs: rendered(hash), rollout });
  const pool = (meanwhile, ...more) =>
    merge(
      settled(poolAdapter),
      IS.edited,
      RULES,
      { driven: { steps: [step("scaling", "h2", true)], meanwhile, finalHash: "h2" } },
      ...more,
    );
  const refused = (policyHash) => ({ record: { refused: [{ inputsHash: "h2", why: "", policyHash }] } });
  const token = [step("bootstrap", "token")];
  expect(
    [
      pool(token),
      pool(token, CLOSED),
      pool([], CLOSED, IS.manual),
      pool(token, refused("rules")),
      pool(token, refused("old")),
    ].map(outcome),
  ).toEqual(["apply scaling", "apply bootstrap", "WaitingForChangeWindow", "apply bootstrap", "apply scaling"]);
});

test("every apply plans first and carries the rules, and a policy starts no apply that would not start without it", () => {
  const property = fc.property(anySnapshot, fc.boolean(), (plain, isNew) => {
    const base = isNew
      ? merge(plain, { state: readState({ resources: 0, inputsHash: undefined }), record: { provisioned: false } })
      : plain;
    const snapshot = merge(base, RULES, base.record.plan ? { record: { plan: { policyHash: "rules" } } } : {});
    const start = decide(snapshot);
    if (start.op !== "apply") return;
    const request = requestFor(snapshot, start, describeRun(snapshot, start, "id"), snapshot.record, "");
    expect([request.version, request.policy, Boolean(request.guard), decide(base).op]).toEqual([
      2,
      RULES.policy.run,
      true,
      "apply",
    ]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a runner that starts after the window has closed does nothing", async () => {
  const snapshot = merge(settled(), IS.edited, { policy: { window: { is: "open", until: 1 } } });
  const start = decide(snapshot);
  const request = requestFor(snapshot, start, describeRun(snapshot, start, "id"), snapshot.record, "");
  const session = new RunSession(request, { mask: (text) => text });
  await executeJob({ session }, {}, {}, { request });
  expect([request.version, session.result]).toMatchObject([
    2,
    { began: false, steps: [], error: { kind: "interrupted" } },
  ]);
});

test.each([
  [{}, {}, true],
  [{ namespaces: { list: ["other"] } }, {}, false],
  [{ namespaces: { list: ["ns"], selector: { matchLabels: { a: "b" } } } }, {}, true],
  [{ namespaces: { selector: { matchLabels: { a: "b" } } } }, {}, false],
  [{ namespaces: { selector: { matchLabels: { a: "b" } } } }, { labels: { a: "b" } }, true],
  [{ namespaces: { selector: { matchLabels: { a: "b" } } } }, undefined, true],
  [{ objectSelector: { matchLabels: { "cluster.x-k8s.io/cluster-name": "c" } } }, {}, true],
  [{ objectSelector: { matchLabels: { a: "b" } } }, { labels: { a: "b" } }, false],
])("%j, in the namespace %j, selects an object: %p", (spec, namespace, selected) => {
  expect(selectPolicies([{ metadata: { name: "p" }, spec }], fresh(), namespace).length).toBe(Number(selected));
});

test.each([
  ["no approval", [], true],
  ["a policy's approval", [RULES, judged("RequireApproval"), IS.approved], false],
  ["the approval of a destructive plan", [IS.blocked, IS.approved], false],
  ["an approval under Manual", [IS.manual, IS.blocked, IS.approved], true],
])("an apply of new inputs with %s counts them: %p", (_, changes, counts) => {
  const snapshot = merge(settled(), IS.edited, ...changes);
  const start = decide(snapshot);
  const ahead = { ...start, approval: start.approval && { ...start.approval, key: "captf.io/approve-preview" } };
  const counted = (one) =>
    runStartReports(snapshot, one, describeRun(snapshot, one, "id")).some(({ reason }) => reason === "InputsChanged");
  expect([start.op, counted(start), counted(ahead)]).toEqual(["apply", counts, counts]);
});
