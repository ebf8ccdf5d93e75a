// biome-ignore-all lint/suspicious/noTemplateCurlyInString: it is HCL

import { expect } from "bun:test";
import { installPinned } from "../../../lib/sandbox/programs.ts";
import { inline } from "../../support/inline.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { testEnv } from "../../support/programs.ts";
import { MANAGER_FLAGS, Sandbox } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";

/** No resource changes when the file "sick" appears. Only an output does. */
const HEALTH = `
  resource "terraform_data" "server" {}
  output "health" { value = { state = "running", healthy = !fileexists("\${var.cloud}/sick") } }`;

async function followsHealth(ns, hcl) {
  await ns.externalCluster();
  const machine = await ns.machine({ spec: inline(ns, "machine", hcl) });
  await machine.ready();
  machine.write("sick");
  const { source } = await machine.check("refresh");
  await machine.reaches("InfrastructureHealthy", "InstanceUnhealthy");
  machine.remove("sick");
  await machine.check("drift");
  await machine.reaches("InfrastructureHealthy", "Healthy");
  return { version: source.runtimeVersion, logs: await machine.logs() };
}

test("Terraform 1.8, whose refresh-only plan ignores outputs, reports new health", async () => {
  const prefix = await installPinned(console.error, "Terraform 1.8", ["terraform=1.8.5"]);
  await using sandbox = await Sandbox.start(["--runtime=terraform"], MANAGER_FLAGS, {
    PATH: `${prefix}/bin:${(await testEnv()).PATH}`,
  });
  expect((await followsHealth(await TestNamespace.create(sandbox), HEALTH)).version).toBe("1.8.5");
});

test("OpenTofu 1.11, which cannot refresh beside an ephemeral resource, reports new health", async () => {
  const hcl = `${HEALTH}\nephemeral "random_password" "login" { length = 8 }`;
  expect((await followsHealth(await TestNamespace.create(), hcl)).logs).toContain("the outputs are taken from a plan");
});
