// biome-ignore-all lint/suspicious/noTemplateCurlyInString: it is HCL
import { describe, expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { LABEL } from "../../../lib/api/keys.ts";
import { secrets } from "../../../lib/kube/builtin.ts";
import { inline } from "../../support/inline.ts";
import { base64, TestNamespace } from "../../support/namespace.ts";
import { applyRemedy, editor } from "../../support/remedies.ts";
import { test } from "../../support/scenario.ts";

const MODULE = `
variable "password" {}
variable "name" { default = "one" }
resource "terraform_data" "vpc" { input = var.name }
resource "terraform_data" "login" { input = var.password }
output "exports" {
  value = {
    vpc        = terraform_data.vpc.output
    nothing    = null
    nested     = { none = null, list = [null, 0.1], int64 = 9223372036854775807, long = 123456789012345678901234567890 }
    marked     = { inner = upper(var.password) }
    laundered  = terraform_data.login.output
    credential = "Bearer the-identity-token"
  }
}
output "admin" {
  value     = "\${terraform_data.vpc.output}:\${var.password}"
  sensitive = true
}
output "empty" { value = "" }
`;
const ONLY_IN_A_CHILD = `
output "large" { value = format("%1000001s", "") }
output "fleeting" {
  value     = "gone"
  ephemeral = true
}`;

async function provision(runtime, layout) {
  const ns = await TestNamespace.create(runtime);
  await ns.secret("variables", { password: "the-password" }, { [LABEL.variables]: "true" });
  const source = inline(ns, "cluster", layout === "root" ? MODULE : MODULE + ONLY_IN_A_CHILD);
  if (layout === "root") writeFileSync(join(ns.sandbox.modules, `${ns.namespace}-inline-cluster`, "captf-root.tf"), "");
  const variablesFrom = [{ secretRef: { name: "variables" } }];
  const cluster = await ns.cluster({ spec: { ...source, variablesFrom, applyPolicy: "Manual" } });
  await cluster.ready();
  const choose = (writeOutputsToSecret) => cluster.patch({ spec: { writeOutputsToSecret } });
  const stored = async (name) => {
    const { data } = (await ns.kube.get(secrets, ns.key(name))) ?? {};
    return data && Object.fromEntries(Object.entries(data).map(([key, value]) => [key, atob(value)]));
  };
  return { ns, cluster, choose, stored };
}

describe.concurrent("outputs for other tools", () => {
  test.each([
    ["tofu", "generated"],
    ["terraform", "root"],
  ])("reach the status and a Secret with %s in the %s layout, and leave an approval good", async (runtime, layout) => {
    const { ns, cluster, choose, stored } = await provision(runtime, layout);
    const shown = async () => {
      const args = ["-n", ns.namespace, "get", "terraformcluster", "c", "-o", "jsonpath={.status.exports}"];
      return (await ns.sandbox.kubectl(args)).stdout;
    };
    const exportsWith = (vpc) =>
      `{"nested":{"int64":9223372036854775807,"list":[null,0.1],"long":"123456789012345678901234567890","none":null},"nothing":null,"vpc":"${vpc}"}`;
    expect(await shown()).toBe(exportsWith("one"));

    await cluster.setVariables({ name: "two" });
    const plan = await cluster.offered();
    await expect(choose({ name: "c-ca", outputs: ["admin"] })).rejects.toThrow("reserved for Cluster API");
    await expect(choose({ name: "captf-x", outputs: ["admin"] })).rejects.toThrow("reserved for CAPTF");
    await ns.secret("taken", { value: "another's" });
    await choose({ name: "taken", outputs: ["admin", "empty", "exports.vpc", "exports.nested", "fleeting"] });
    await cluster.reaches("OutputsWritten", "OutputSecretConflict");
    await choose({ name: "out" });
    expect((await cluster.reaches("OutputsWritten", "OutputNotFound")).message).toContain("lacks fleeting:");
    expect(await stored("out")).toEqual({
      admin: "one:the-password",
      empty: "",
      "exports.vpc": "one",
      "exports.nested":
        '{"int64":9223372036854775807,"list":[null,0.1],"long":123456789012345678901234567890,"none":null}',
    });
    expect([(await cluster.jobs("apply")).length, (await cluster.jobs("refresh")).length]).toEqual([
      1,
      layout === "root" ? 0 : 1,
    ]);

    await cluster.annotate({ "captf.io/approve-plan": plan.planHash });
    await cluster.until("the new outputs", async () => (await stored("out")).admin === "two:the-password");
    await cluster.ready();
    await ns.kube.patch(secrets, ns.key("out"), { data: { admin: base64("edited") } });
    await cluster.until("the repair", async () => (await stored("out")).admin === "two:the-password");
    await ns.kube.patch(secrets, ns.key("out"), { data: { admin: base64("edited") }, immutable: true });
    expect((await cluster.event("ReconcileFailed")).message).toContain("refused the Secret out with the code 422");
    await ns.kube.delete(secrets, ns.key("out"));
    await cluster.until("its return", () => stored("out"));
    await cluster.kube.patch(cluster.resource, cluster.key, { status: { exports: null } }, "status");
    await cluster.until("the status to return", async () => (await shown()) === exportsWith("two"));
    const told = JSON.stringify([await cluster.get(), await cluster.events(), await cluster.logs()]);
    expect(told).not.toMatch(/the-password|the-identity-token/i);

    if (layout === "generated") {
      await choose({ outputs: ["admin", "large", "typo"] });
      await applyRemedy(cluster, "OutputsTooLarge", { env: editor("/^ *- large$/d") });
      await applyRemedy(cluster, "OutputNotFound", { env: editor("/^ *- typo$/d") });
      await choose({ name: "taken" });
      await applyRemedy(cluster, "OutputSecretConflict", { fill: { NAME: "renamed" } });
      await cluster.reaches("OutputsWritten", "OutputsWritten");
      expect([await stored("out"), await stored("renamed")]).toEqual([undefined, { admin: "two:the-password" }]);
      await cluster.destroy();
    } else {
      await choose(null);
      await cluster.until("the condition to go", async () => !(await cluster.condition("OutputsWritten")));
    }
    expect(await Promise.all(["out", "renamed", "taken"].map(stored))).toEqual([
      undefined,
      undefined,
      { value: "another's" },
    ]);
  });
});
