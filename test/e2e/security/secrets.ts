// biome-ignore-all lint/suspicious/noTemplateCurlyInString: it is HCL
import { expect } from "bun:test";
import { inline, inlinePool } from "../../support/inline.ts";
import { base64, TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";

async function allThatIsShown(subject) {
  const { status } = await subject.get();
  const parts = [status, await subject.events(), await subject.logs(), await subject.planText()];
  return JSON.stringify(parts) + subject.ns.sandbox.managerLog();
}

test("no form of a credential shows in a log or a health message, and common words do", async () => {
  const credentials = { PIN: "q7z4", PASSWORD: 'p@ss "w/rd"+1', USE_FIPS: "true" };
  const ns = await TestNamespace.create("tofu", { credentials });
  await ns.externalCluster();
  const hcl = `
    locals { password = ${JSON.stringify(credentials.PASSWORD)} }
    resource "terraform_data" "chatty" {
      provisioner "local-exec" {
        command     = "echo it is true: $PIN $FORMS; printf %s $PIN | base64"
        environment = { FORMS = join(" ", [base64encode(local.password), urlencode(local.password), jsonencode(local.password)]) }
      }
    }
    output "health" { value = { state = "running", healthy = true, message = "\\u001b[2Jlogged in with \${local.password}" } }`;
  const machine = await ns.machine({ spec: inline(ns, "machine", hcl) });
  await machine.ready();
  expect((await machine.condition("InfrastructureHealthy")).message).toEndWith("\\u001b[2Jlogged in with ***");
  expect(await machine.logs()).toContain('it is true: *** *** *** "***"');
  const shown = await allThatIsShown(machine);
  for (const form of ["q7z4", base64("q7z4"), "w/rd", "w%2Frd", base64(credentials.PASSWORD)])
    expect(shown).not.toContain(form);
});

test("a sensitive export stays hidden in a pool's plan, and a plain one readable", async () => {
  const ns = await TestNamespace.create();
  const exporting = `
    variable "generation" { default = 1 }
    output "exports" {
      value = { subnet = "subnet-\${var.generation}", key = sensitive("join-key-\${var.generation}") }
    }`;
  const cluster = await ns.cluster({ spec: inline(ns, "cluster", exporting) });
  const pool = await inlinePool(ns, 'resource "terraform_data" "all" { triggers_replace = var.captf_cluster_outputs }');
  await pool.ready();
  await cluster.setVariables({ generation: 2 });
  await pool.offered();
  expect(await pool.planText()).toContain('"subnet-1" -> "subnet-2"');
  expect(await allThatIsShown(pool)).not.toContain("join-key");
});

test("the old value of a variable that has become sensitive is hidden", async () => {
  const ns = await TestNamespace.create();
  const hcl = 'variable "key" {}\nresource "terraform_data" "user" { input = var.key }';
  const spec = { ...inline(ns, "cluster", hcl), applyPolicy: "Manual" };
  const cluster = await ns.cluster({ spec, variables: { key: "the-first-value" } });
  await cluster.ready();
  await ns.secret("key", { key: "the-second-value" }, { "captf.io/variables": "true" });
  await cluster.patch({ spec: { variables: { key: null }, variablesFrom: [{ secretRef: { name: "key" } }] } });
  await cluster.offered();
  expect(await cluster.planText()).toContain("terraform_data.user will be updated");
  expect(await cluster.planText()).not.toMatch(/the-(first|second)-value/);
});
