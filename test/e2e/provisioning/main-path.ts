import { describe, expect } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { identities } from "../../../lib/api/kinds.ts";
import { clusters, machines } from "../../../lib/kinds/capi.ts";
import {
  jobs,
  leases,
  namespaces,
  pods,
  rbacRoles,
  roleBindings,
  secrets,
  serviceAccounts,
} from "../../../lib/kube/builtin.ts";
import { TestObject } from "../../support/namespace.ts";
import { ROOT, scratch } from "../../support/programs.ts";
import { Sandbox, sandboxFor } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

const filesIn = (directory) =>
  readdirSync(directory, { recursive: true })
    .filter((name) => name.endsWith(".json"))
    .sort();

async function provisionAndDestroy(sandbox, runtimeVersion) {
  const { kube } = sandbox;
  const cloud = scratch("cloud");
  const ns = { sandbox, kube, namespace: "default", cloud };
  for (const file of ["cluster.yaml", "machines.yaml"]) {
    const text = readFileSync(join(ROOT, "examples", file), "utf8");
    const applied = await sandbox.kubectl(
      ["apply", "-f", "-"],
      text.replaceAll("/tmp/captf-example", cloud).replaceAll("sandbox.local/", "sandbox.local/example-"),
    );
    expect(applied).toMatchObject({ code: 0, stderr: "" });
  }
  const cluster = new TestObject(ns, "TerraformCluster", "demo", clusters);
  const fleet = ["control-plane-0", "worker-0", "worker-1"].map(
    (name) => new TestObject(ns, "TerraformMachine", `demo-${name}`, machines),
  );
  const [tc, , worker] = await Promise.all([cluster, ...fleet].map((subject) => subject.ready()));

  const endpoint = { host: "demo.example.test", port: 6443 };
  expect(tc.spec.controlPlaneEndpoint).toEqual(endpoint);
  expect(tc.metadata.annotations["captf.io/endpoint-source"]).toBe("module");
  expect(tc.metadata.annotations).not.toContainKey("clusterctl.cluster.x-k8s.io/block-move");
  expect(tc.status).toMatchObject({
    initialization: { provisioned: true },
    failureDomains: ["a", "b", "c"].map((zone) => ({ name: `zone-${zone}`, controlPlane: true })),
    source: { imageDigest: expect.stringMatching(/^sha256:[0-9a-f]{64}$/), runtimeVersion },
    stateSecretSuffix: expect.stringMatching(/^[0-9a-f]{16}-c$/),
  });
  expect(tc.status.lastRun.steps.map(({ name }) => name)).toEqual(["prepare", "init", "plan", "show-json", "apply"]);
  expect((await cluster.owner()).spec.controlPlaneEndpoint).toEqual(endpoint);

  const providerID = `file://${cloud}/default/demo/machines/demo-worker-0.json`;
  expect(worker.spec.providerID).toBe(providerID);
  expect(worker.status.addresses.map(({ type }) => type)).toEqual(["InternalIP", "Hostname"]);
  expect(worker.status.failureDomain).toBe("zone-b");
  expect(worker.status.lastRun.steps.map(({ name }) => name)).toEqual(["prepare", "init", "validate", "apply"]);
  const owner = await until("the Machine's status", async () => {
    const found = await fleet[1].owner();
    return found.status?.initialization?.infrastructureProvisioned && found;
  });
  expect([owner.spec.providerID, owner.status.addresses]).toEqual([providerID, worker.status.addresses]);
  expect(filesIn(cloud)).toHaveLength(5);
  for (const subject of [cluster, ...fleet]) expect(await subject.jobs("apply")).toHaveLength(1);

  const metrics = await sandbox.metrics();
  expect(metrics).toContain('captf_ready{kind="TerraformMachine",namespace="default",name="demo-worker-0"} 1');
  expect(metrics).toContain('captf_state_resources{kind="TerraformCluster",namespace="default",name="demo"} 2');
  const table = await sandbox.kubectl(["get", "tm", "demo-worker-0"]);
  expect(table.stdout).toMatch(/demo-worker-0 +demo +True +ApplySucceeded +file:/);

  await cluster.destroy();
  expect(filesIn(cloud)).toEqual([]);
  const left = async () => {
    const kinds = [secrets, jobs, pods, leases, rbacRoles, roleBindings, serviceAccounts];
    const lists = await Promise.all(
      kinds.map((kind) => kube.list(kind, { namespace: "default", labelSelector: "captf.io/managed=true" })),
    );
    return lists.flatMap(({ items }) => items.map(({ metadata }) => metadata.name));
  };
  await until(
    "all that CAPTF made to go",
    async () => (await left()).length === 0,
    async () => (await left()).join(),
  );
  await until(
    "the namespace's release",
    async () => !(await kube.get(namespaces, { name: "default" })).metadata.annotations?.["captf.io/in-use"],
  );
  await until(
    "the identity's release",
    async () => !(await kube.get(identities, { name: "example" })).metadata.finalizers,
  );
  expect(await sandbox.metrics()).not.toContain('name="demo-worker-0"');

  await fleet[1].event("FinalizerRemoved");
  const events = await fleet[1].events();
  const once = [
    "DigestPinned",
    "StateAdopted",
    "StateBackedUp",
    "ProviderIDSet",
    "Provisioned",
    "InstanceHealthy",
    "DeletionStarted",
    "Destroyed",
  ];
  for (const reason of once)
    expect(
      events.filter((event) => event.reason === reason),
      reason,
    ).toHaveLength(1);
  for (const reason of ["JobCreated", "JobSucceeded", "RunFinished"])
    expect(
      events.filter((event) => event.reason === reason),
      reason,
    ).toHaveLength(2);
  const fromRunner = events.filter(({ reportingComponent }) => reportingComponent === "captf.io/runner");
  expect(
    new Set(fromRunner.map(({ related }) => `${related.kind} ${/-(apply|destroy)-a1-/.exec(related.name)[1]}`)),
  ).toEqual(new Set(["Job apply", "Job destroy"]));
  expect(events.filter(({ type }) => type === "Warning")).toEqual([]);
}

describe.concurrent("the example cluster and its machines are provisioned and destroyed", () => {
  test("with OpenTofu", async () => provisionAndDestroy(await sandboxFor("tofu"), "1.11.5"));
  test("with Terraform", async () => provisionAndDestroy(await sandboxFor("terraform"), "1.15.5"));

  test("in a sandbox with no options, and with no warning in the manager's log", async () => {
    await using sandbox = await Sandbox.start();
    await provisionAndDestroy(sandbox, "1.11.5");
    expect(await sandbox.metrics()).toContain(
      'captf_jobs_total{kind="TerraformMachine",op="apply",result="succeeded"} 3',
    );
    expect(sandbox.managerLog()).not.toMatch(/ERROR|WARN/);
  });
});
