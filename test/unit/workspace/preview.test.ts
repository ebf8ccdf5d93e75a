import { describe, expect, test } from "bun:test";
import { MAX_PREVIEW_TEXT_BYTES } from "../../../lib/api/schemas/preview.ts";
import { encodeAdvanceApproval } from "../../../lib/workspace/decide/advance-approval.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { approvalHash } from "../../../lib/workspace/plan/counts.ts";
import { decidePreview, plannedStatus } from "../../../lib/workspace/preview/decide.ts";
import { previewText } from "../../../lib/workspace/preview/result.ts";
import { objectPatch } from "../../../lib/workspace/resources/object-patch.ts";
import { JobScheduler } from "../../../lib/workspace/run/scheduler.ts";
import { annotated, fresh, IS, LOST, merge, NOW, RUN, rendered, settled } from "../../support/snapshots.ts";

const withSpec = (spec) => ({ object: { spec } });
const base = merge(settled(), { record: { planKey: "key" } });

describe("a preview", () => {
  const outcome = (current, change, unrestricted = false) => {
    const decision = decidePreview({ current, proposed: merge(current, ...change) }, unrestricted);
    return decision.do === "plan" ? `plan${decision.approvable ? "" : " with another hash"}` : decision.status.phase;
  };

  test.each([
    ["new variables", base, [IS.edited, withSpec({ variables: { a: 1 } })], "plan"],
    ["a new tag", base, [IS.edited, withSpec({ source: { image: "example.test/m:v2" } })], "plan"],
    ["a digest", base, [IS.edited, withSpec({ source: { image: `example.test/m@sha256:${"2".repeat(64)}` } })], "plan"],
    ["the same inputs", base, [withSpec({ jobs: { env: [] } })], "Unchanged"],
    ["the inputs that wait already", merge(base, IS.edited, IS.blocked), [], "Unchanged"],
    ["going back to what is applied", merge(base, IS.edited), [{ desired: { rendered: rendered("h1") } }], "Unchanged"],
    ["a paused object", merge(base, IS.paused), [IS.edited], "plan"],
    ["a running check", merge(base, { run: { is: "running", run: { ...RUN, op: "drift" } } }), [IS.edited], "plan"],
    ["a running apply", merge(base, IS.running), [IS.edited], "plan with another hash"],
    ["a locked state", merge(base, IS.locked), [IS.edited], "plan with another hash"],
    ["no state yet", fresh(), [IS.edited], "plan with another hash"],
    ["a deletion", merge(base, IS.deleting), [IS.edited], "Failed"],
    ["missing inputs", base, [IS.waiting], "Failed"],
    ["an identity that is not allowed", base, [IS.edited, IS.denied], "Failed"],
    ["inputs that are too large", base, [IS.oversized], "Failed"],
    ["another's retained state", merge(base, IS.retained), [IS.edited], "Failed"],
    ...Object.entries(LOST).map(([how, lost]) => [`a state that is ${how}`, merge(base, lost), [IS.edited], "Failed"]),
  ])("of %s", (_, current, change, expected) => expect(outcome(current, change)).toBe(expected));

  test.each([
    { source: { image: "example.test/other:v1" } },
    { source: { image: "example.test/m:5000/other" } },
    { source: { imagePullPolicy: "Never" } },
    { identityRef: { name: "admin" } },
    { jobs: { serviceAccountName: "admin" } },
    { variablesFrom: [{ secretRef: { name: "other" } }] },
    { aFieldOfALaterRelease: true },
  ])("of %j needs the right to update the object", (spec) => {
    const change = [IS.edited, withSpec(spec)];
    expect([outcome(base, change), outcome(base, change, true)]).toEqual(["Refused", "plan"]);
  });

  test.each([
    [undefined, false, true],
    ["Warn", false, true],
    ["RequireApproval", true, true],
    ["Deny", false, false],
    ["Error", false, false],
  ])("of a harmless plan with the verdict %s", (action, needsApproval, approvable) => {
    const verdicts = action && [{ policy: "p", rule: "r", action, message: "m" }];
    const status = plannedStatus(base, { approvable: true }, { ...IS.blocked.record.plan, destroy: 0, verdicts });
    expect([status.needsApproval, status.approvable, status.plan.verdicts]).toEqual([
      needsApproval,
      approvable,
      verdicts,
    ]);
  });

  test("gets a slot after the changes and checks, never more than a quarter, and does not starve", () => {
    const woken = [];
    const scheduler = new JobScheduler(8, (key) => woken.push(key));
    expect(["a/1", "b/2", "c/3"].map((key) => scheduler.request(key, "preview"))).toEqual([true, true, false]);
    const one = new JobScheduler(1, (key) => woken.push(key));
    one.request("a/first", "apply");
    one.request("a/preview", "preview");
    for (let index = 0; index < 20; index++) one.request(`a/check-${index}`, "drift");
    one.request("a/apply", "apply");
    for (let running = "a/first"; running !== "a/preview"; running = woken.at(-1)) one.release(running);
    expect([woken[0], woken.length]).toEqual(["a/apply", 10]);
  });

  test("keeps the deletions of a plan whose text is cut", () => {
    const block = (name, what) => `  # ${name} ${what}\n${"      + filler\n".repeat(10_000)}\n`;
    const text = previewText(
      `It will perform the following actions:\n\n${block("a", "will be created")}${block("b", "will be destroyed")}Plan: 1`,
    );
    expect(text).toMatch(/^.*\n\n {2}# b will be destroyed[\s\S]*\[Cut here.*\]$/);
    expect(Buffer.byteLength(text)).toBe(MAX_PREVIEW_TEXT_BYTES);
  });
});

describe("an approval ahead of the merge", () => {
  const [planned, inputsHash, digest] = ["a".repeat(64), "b".repeat(64), `sha256:${"c".repeat(64)}`];
  const approval = { hash: approvalHash(planned, digest), inputsHash, expires: NOW + 1000 };
  const approved = (changes = {}) =>
    annotated({ "captf.io/approve-preview": encodeAdvanceApproval({ ...approval, ...changes }) });
  const arrived = merge(base, IS.blocked, {
    desired: { rendered: rendered(inputsHash) },
    record: { plan: { hash: planned, digest, inputsHash } },
  });

  test.each([
    ["its plan", [arrived, approved()], "start", true],
    ["an object that is still unchanged", [base, approved()], "wait", true],
    ["another plan", [arrived, approved(), { record: { plan: { hash: "d".repeat(64) } } }], "wait", true],
    [
      "another digest",
      [arrived, approved(), { record: { plan: { digest: `sha256:${"d".repeat(64)}` } } }],
      "wait",
      true,
    ],
    ["its plan, too late", [arrived, approved({ expires: NOW })], "wait", false],
    ["its plan, with no end in sight", [arrived, approved({ expires: NOW + 8 * 86_400_000 })], "wait", false],
    [
      "its plan, after an apply of those inputs has begun",
      [arrived, approved(), { record: { inputs: { baseHash: inputsHash } } }],
      "wait",
      false,
    ],
    ["its plan, as a bare hash", [arrived, annotated({ "captf.io/approve-preview": approval.hash })], "wait", false],
  ])("meets %s", (_, parts, action, stays) => {
    const snapshot = merge(...parts);
    const decision = decide(snapshot);
    const removed = objectPatch(snapshot, decision).metadata.annotations?.["captf.io/approve-preview"] === null;
    expect([decision.do, !removed]).toEqual([action, stays]);
  });
});
