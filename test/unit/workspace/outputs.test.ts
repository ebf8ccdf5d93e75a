import { expect, test } from "bun:test";
import { fingerprint, parseExact } from "../../../lib/encoding/json.ts";
import { MAX_SHOWN_EXPORTS_BYTES } from "../../../lib/kinds/shown-exports.ts";
import { maskFor } from "../../../lib/runner/mask.ts";
import { maskedExports } from "../../../lib/runner/sensitivity.ts";
import { decide } from "../../../lib/workspace/decide/index.ts";
import { MAX_CHOSEN_BYTES } from "../../../lib/workspace/outputs/chosen.ts";
import { readOutputs } from "../../../lib/workspace/outputs/read.ts";
import { runPolicyFor } from "../../../lib/workspace/policy/select.ts";
import { recordAfterRun } from "../../../lib/workspace/record/after-run.ts";
import { decodeRecord } from "../../../lib/workspace/record/format.ts";
import { updateRecord } from "../../../lib/workspace/record/update.ts";
import { formerOutputSecrets, outputSecretUpdate } from "../../../lib/workspace/resources/output-secret.ts";
import { conditionOf } from "../../../lib/workspace/status/conditions.ts";
import { statusEffects, statusOf } from "../../../lib/workspace/status/index.ts";
import { HEALTHY, IS, merge, NOW, RUN, readState, settled } from "../../support/snapshots.ts";

const status = (snapshot) => statusOf(snapshot, decide(snapshot));
const withOutputs = (outputs, serial = 3) => ({
  state: readState({ serial, outputs: { health: HEALTHY, ...outputs } }),
});
const exporting = (exports, plain = Object.keys(exports), serial = 3) =>
  withOutputs({ exports, captf_plain: { exports: plain } }, serial);
const afterRun = (snapshot, masked = [], run = {}) => ({
  ...snapshot,
  record: recordAfterRun(
    snapshot,
    { ...RUN, op: "refresh", ...run },
    { result: "succeeded", report: { exports: { serial: snapshot.state.serial, masked } } },
  ),
});
const checked = (change, masked = []) => afterRun(merge(settled(), change), masked);
const recorded = (snapshot) => ({ ...snapshot, record: updateRecord(snapshot).record });

test.each([
  ["unmarked keys", checked(exporting({ a: 1, b: 2 }, ["a"])), { a: 1 }],
  ["no key that the runner masks", checked(exporting({ a: 1, b: 2 }), [0]), { b: 2 }],
  ["nothing of a state that does not say", checked(withOutputs({ exports: { a: 1 } })), undefined],
  ["nothing that no runner has checked", merge(settled(), exporting({ a: 1 })), undefined],
  ["nothing that a workstation wrote", merge(checked(exporting({ a: 1 })), exporting({ a: 2 }, ["a"], 4)), undefined],
  ["nothing of a list", checked(exporting(["a"], [0])), undefined],
  ["no credential after its rotation", afterRun(checked(exporting({ a: "old", b: 2 }), [0])), { b: 2 }],
])("status.exports has %s", (_name, snapshot, shown) => {
  expect(status(snapshot).exports).toEqual(shown);
});

test.each([
  ["a failed apply", IS.failed],
  ["a restore", { record: { unverified: true } }],
  ["a run", { ...IS.running, state: { is: "unread" } }],
  ["invalid outputs", withOutputs({ failure_domains: 1 })],
])("a lost status gets the last good exports despite %s", (_name, change) => {
  const good = recorded(checked(exporting({ a: 1 })));
  expect(status(merge(good, exporting({ a: 2 }), change)).exports).toEqual({ a: 1 });
});

test("the largest exports are left out, and the outputs stay valid", () => {
  const shown = status(checked(exporting({ a: "x".repeat(MAX_SHOWN_EXPORTS_BYTES), b: 1 })));
  expect(shown.exports).toEqual({ b: 1 });
  expect(conditionOf(shown, "OutputsValid")).toMatchObject({ status: "True", reason: "ExportsTruncated" });
});

test("long numbers stay exact, and what is stored causes no further write", () => {
  const text = '{"a":-9223372036854775808,"b":9223372036854775808,"c":0.12345678901234567890,"d":null,"__proto__":1}';
  const snapshot = recorded(checked(exporting(parseExact(text))));
  const stored = JSON.stringify(status(snapshot));
  for (const part of ['"a":-9223372036854775808', '"b":"9223372036854775808"', '"c":"0.12345678901234567890"'])
    expect(stored).toContain(part);
  const record = decodeRecord(JSON.stringify(snapshot.record));
  const next = { ...snapshot, record, object: { ...snapshot.object, status: parseExact(stored) } };
  expect(fingerprint(updateRecord(next).record)).toBe(fingerprint(record));
  expect(statusEffects(next, decide(next), undefined, undefined).status).toBeUndefined();
});

test("the runner finds its secrets in strings, keys, numbers and encodings", () => {
  const exports = {
    a: "vpc-1",
    b: ["x\nabc"],
    c: { "the-token": 1 },
    d: 12345678,
    e: btoa("the-token"),
    f: "eu-west-1",
  };
  const mask = maskFor({ named: { TOKEN: "the-token", AWS_REGION: "eu-west-1" }, values: ["abc", "12345678"] });
  expect(maskedExports({ exports, captf_plain: { exports: Object.keys(exports) } }, mask)).toEqual([1, 2, 3, 4]);
});

const choosing = (...outputs) => ({ object: { spec: { writeOutputsToSecret: { name: "out", outputs } } } });
const storing = (secret) => ({ storedSecrets: new Map([["out", { owned: true, keys: [], checksum: "", ...secret }]]) });
const holding = (outputs) => withOutputs({ exports: { "a.b": [1] }, captf_plain: { outputs } });
const X = { x: btoa("1") };

test.each([
  ["an extra output", [], X, "WaitingForOutputs"],
  ["what is stored already", [storing({ checksum: fingerprint(X) })], undefined, "OutputsWritten"],
  ["a key", [choosing("exports.a.b")], { "exports.a.b": btoa("[1]") }, "WaitingForOutputs"],
  ["a root's output", [withOutputs({ x: "1", captf_plain: { layout: "root" } })], X, "WaitingForOutputs"],
  ["an unknown one", [choosing("x", "exports.constructor")], X, "OutputNotFound"],
  ["a null", [holding({ x: null })], {}, "OutputNotFound"],
  ["too much", [holding({ x: "x".repeat(MAX_CHOSEN_BYTES + 1) })], undefined, "OutputsTooLarge"],
  ["another's Secret", [storing({ owned: false })], undefined, "OutputSecretConflict"],
  ["one that needs a refresh", [choosing("x", "y")], undefined, "WaitingForOutputs"],
  ["those of a failed apply", [IS.failed], undefined, "WaitingForOutputs"],
  ["restored ones", [{ record: { unverified: true } }, storing({ keys: ["x"] })], undefined, "OutputsWritten"],
  ["restored ones with no Secret", [{ record: { unverified: true } }], X, "WaitingForOutputs"],
  ["during a deletion", [IS.deleting], undefined, "WaitingForOutputs"],
])("choosing %s", (_name, changes, data, reason) => {
  const snapshot = merge(settled(), choosing("x"), holding({ x: "1" }), ...changes);
  expect(outputSecretUpdate(snapshot, readOutputs(snapshot))?.data).toEqual(data);
  expect(conditionOf(status(snapshot), "OutputsWritten").reason).toBe(reason);
});

test("an output that the state lacks gets one refresh, also while a plan waits", () => {
  const snapshot = merge(settled(), choosing("x", "exports"), IS.edited, IS.blocked);
  expect(decide(snapshot)).toMatchObject({ op: "refresh", reason: "OutputsChosen", inputs: { hash: "h1" } });
  expect(decide(afterRun(snapshot, [], { extraOutputs: ["x"] })).reason).toBe("AwaitingApproval");
  expect(decide(merge(settled(), choosing("exports.a"))).reason).toBe("UpToDate");
});

test("another's Secret is looked at again soon", () => {
  expect(decide(merge(settled(), choosing("exports"), storing({ owned: false }))).until).toBeLessThan(NOW + 120_000);
});

test("choosing outputs does not have a held plan checked by its rules again", () => {
  const policies = [{ metadata: { name: "p" }, spec: { rules: [{ name: "r" }] } }];
  expect(runPolicyFor(policies, merge(settled(), choosing("x")))).toEqual(runPolicyFor(policies, settled()));
});

test("only a Secret that was made under an earlier name is deleted", () => {
  const made = (name, madeAs) => ({ name, annotations: { "captf.io/outputs-secret": madeAs } });
  const owned = [made("out", "out"), made("old", "old"), made("copy", "out"), { name: "c-kubeconfig" }];
  expect(formerOutputSecrets(merge(settled(), choosing("x")), owned)).toEqual([made("old", "old")]);
});
