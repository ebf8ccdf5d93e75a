import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runPolicyTest } from "../../../lib/ctl/commands/policy-test.ts";
import { ROOT } from "../../support/programs.ts";
import { fileWith } from "../../support/remedies.ts";

const example = (name) => join(ROOT, `examples/policies/${name}.yaml`);
const fixture = (name) => join(ROOT, `test/fixtures/plans/${name}.json`);
const ALL = ["instance-sizes", "no-open-ingress", "production"].map(example);

async function policyTest(flags, output = "json") {
  let text = "";
  const terminal = { out: { width: 80, write: (part) => (text += part) } };
  const code = await runPolicyTest({ output, terminal }, flags);
  return { code, text };
}

/** The plan without the resources whose address has one of the texts. */
function lacking(name, texts) {
  const plan = JSON.parse(readFileSync(fixture(name), "utf8"));
  const kept = plan.resource_changes.filter(({ address }) => !texts.some((text) => address.includes(text)));
  return fileWith({ ...plan, resource_changes: kept });
}

test.each([
  ["cluster", [], 4, ["Deny ingress-rule", "RequireApproval iam"]],
  ["cluster", ["0.0.0.0/0"], 3, ["RequireApproval iam"]],
  ["cluster", ["0.0.0.0/0", "aws_iam_"], 0, []],
  ["vpc-replaced", [], 4, ["Deny keep-networks-and-data"]],
  ["machine", [], 0, []],
  ["machine-large", [], 3, ["RequireApproval instance-type", "Warn root-volume"]],
  ["security-groups", ['"open"'], 4, ["Deny security-group"]],
  ["security-groups", ['"ingress"'], 4, ["Deny security-group"]],
  ["security-groups", ['"open"', '"ingress"'], 0, []],
])("the examples on the AWS plan %s without %j", async (name, without, exitCode, expected) => {
  const { code, text } = await policyTest({ file: ALL, plan: lacking(name, without) });
  expect([code, JSON.parse(text).verdicts.map(({ action, rule }) => `${action} ${rule}`)]).toEqual([
    exitCode,
    expected,
  ]);
});

test("the verdicts are printed, from files as Windows saves them", async () => {
  const saved = (file) => fileWith(`\ufeff${readFileSync(file, "utf8").replaceAll("\n", "\r\n")}`);
  expect(
    (await policyTest({ file: [saved(example("production"))], plan: saved(fixture("vpc-replaced")) }, "table")).text,
  ).toBe(
    "Deny: production/keep-networks-and-data\n  The plan deletes or replaces aws_vpc.this\n\nThe plan is denied. 2 rules evaluated.\n",
  );
});

const policyWith = (spec) => [fileWith({ kind: "TerraformPolicy", metadata: { name: "p" }, spec })];
const RULE = { name: "r", action: "Warn", message: "m", when: 'object.metadata.labels.tier == "prod"' };

test("rules see the given object, and one that fails on the default exits with 1", async () => {
  const flags = { file: policyWith({ rules: [RULE] }), plan: fixture("machine") };
  const object = fileWith({ kind: "TerraformMachine", metadata: { name: "m", labels: { tier: "prod" } } });
  const [given, absent] = [await policyTest({ ...flags, object }), await policyTest(flags)];
  expect([given.code, JSON.parse(given.text).result, absent.code]).toEqual([0, "Warn", 1]);
});

test.each([
  [{ file: ["/no/such/file"] }, "/no/such/file"],
  [{ file: [fileWith("kind: ConfigMap")] }, "holds no TerraformPolicy"],
  [{ file: policyWith({ rule: [RULE] }) }, "spec.rule is not a field"],
  [{ file: policyWith({ rules: [{ ...RULE, action: "Block" }] }) }, "spec.rules.0.action"],
  [{ file: policyWith({ rules: [{ ...RULE, when: "plann" }] }) }, "rule r does not compile"],
  [
    { file: policyWith({ windows: [{ name: "w", type: "Allow", schedule: "x", duration: "1h" }] }) },
    "window w is invalid",
  ],
  [{ plan: fileWith({ format_version: "1.0", values: {} }) }, "not a plan in JSON"],
  [{ plan: fileWith("PK") }, "not a plan in JSON"],
])("bad input %# is refused", (flags, message) =>
  expect(policyTest({ file: ALL, plan: fixture("machine"), ...flags })).rejects.toThrow(message),
);
