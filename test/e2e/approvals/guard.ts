// biome-ignore-all lint/suspicious/noTemplateCurlyInString: it is HCL
import { describe, expect } from "bun:test";
import { inline, inlinePool, loggedResource } from "../../support/inline.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";

const approve = (subject, { planHash }) => subject.annotate({ "captf.io/approve-plan": planHash });
const NOTE = 'variable "note" { default = "" }';

describe.concurrent.each(["tofu", "terraform"])("under %s", (runtime) => {
  test("a plan that forgets a resource waits, and counts it", async () => {
    const ns = await TestNamespace.create(runtime);
    const cluster = await ns.cluster({ spec: inline(ns, "cluster", NOTE + loggedResource("database")) });
    await cluster.ready();
    const removed = "removed {\n from = terraform_data.database\n lifecycle { destroy = false }\n}";
    inline(ns, "cluster", `${NOTE}\n${removed}`);
    await cluster.setVariables({ note: "next" });
    const plan = await cluster.offered();
    expect(plan).toMatchObject({ destroy: 0, forget: 1, resources: ["module.role.terraform_data.database (forget)"] });
    expect((await cluster.event("DestructivePlanBlocked")).message).toContain("1 to forget");
    expect((await cluster.state()).resources).toBe(1);
    await approve(cluster, plan);
    await cluster.ready();
    expect([(await cluster.state()).resources, cluster.cloudLog()]).toEqual([0, ["database"]]);
  });

  test("what the provider no longer finds is not built again by an edit", async () => {
    const cluster = await (await TestNamespace.create(runtime)).cluster();
    await cluster.ready();
    cluster.remove("network");
    await cluster.setVariables({ note: "harmless" });
    const plan = await cluster.offered();
    expect([plan.recreate, plan.resources[0]]).toEqual([1, "module.role.local_file.network (recreate)"]);
    expect([cluster.cloudLog(), (await cluster.state()).resources]).toEqual([["network"], 4]);
    await approve(cluster, plan);
    await cluster.ready();
    expect(cluster.cloudLog()).toEqual(["network", "network"]);
  });

  test("a check that is wrongly told of no such resource leaves it to the destroy", async () => {
    const machine = await loneMachine(runtime);
    await machine.ready();
    const content = machine.read("first");
    machine.remove("first");
    expect((await machine.check("drift")).lastRun.drift.add).toBe(1);
    await machine.check("refresh");
    machine.write("first", content);
    expect((await machine.state()).resources).toBe(3);
    await machine.destroy();
    expect(machine.has("first")).toBe(false);
  });

  test("an approval holds though a value differs in each plan, and runs the digest that was planned", async () => {
    const ns = await TestNamespace.create(runtime);
    const stamped = `${NOTE}\nresource "terraform_data" "stamp" { input = [var.note, plantimestamp()] }`;
    const cluster = await ns.cluster({ spec: { ...inline(ns, "cluster", stamped), applyPolicy: "Manual" } });
    await cluster.ready();
    await cluster.setVariables({ note: "next" });
    const plan = await cluster.offered();
    inline(ns, "cluster", stamped + loggedResource("unreviewed"));
    await approve(cluster, plan);
    await cluster.event("PlanApplied");
    expect((await cluster.events("JobCreated")).at(-1).message).toContain(plan.imageDigest);
    expect([cluster.cloudLog(), await cluster.events("PlanChanged")]).toEqual([[], []]);
  });
});

describe.concurrent.each(["tofu", "terraform"])("a pool under %s", (runtime) => {
  const rotate = (ns, value) => ns.secret("bootstrap", { value }, { "cluster.x-k8s.io/cluster-name": "c" });
  const instances = (trigger) => loggedResource("instance", `count = var.replicas\n triggers_replace = ${trigger}`);
  const count = (pool, line) => pool.cloudLog().filter((one) => one === line).length;
  const applies = (pool, times) =>
    pool.until(`${times} applies`, async () => {
      const ended = (await pool.events("JobSucceeded")).filter(({ message }) => message.startsWith("The apply"));
      return ended.length >= times && !(await pool.get()).status.activeJob;
    });

  test("takes a token and a size at once, and nothing else with them", async () => {
    const ns = await TestNamespace.create(runtime);
    const cluster = await ns.cluster();
    const hcl = `${instances("var.captf_cluster_outputs.note")}
      ${loggedResource("template", "triggers_replace = sha256(var.bootstrap_data)")}
      resource "local_file" "firewall" {
        filename = "\${var.cloud}/firewall"
        content  = "closed"
      }`;
    const pool = await inlinePool(ns, hcl);
    await pool.ready();
    pool.write("firewall", "open");
    await pool.check("drift");
    await cluster.setVariables({ note: "replaces every instance" });
    const plan = await pool.offered();
    expect(plan).toMatchObject({ destroy: 2, recreate: 1 });

    inline(ns, "pool", hcl + loggedResource("unreviewed"));
    await rotate(ns, "second");
    await applies(pool, 2);
    await pool.patchOwner({ spec: { replicas: 3 } });
    await applies(pool, 3);
    expect(["template", "instance", "-instance", "unreviewed"].map((line) => count(pool, line))).toEqual([2, 3, 0, 0]);
    expect([pool.read("firewall"), (await pool.condition("DriftDetected")).status]).toEqual(["open", "True"]);

    inline(ns, "pool", hcl);
    await pool.annotate({ "captf.io/run": "retry" });
    const larger = await pool.until("a plan for three", async () => {
      const { plan, activeJob } = (await pool.get()).status;
      return !activeJob && plan?.destroy === 3 && !plan.resources.join().includes("unreviewed") && plan;
    });
    await rotate(ns, "third");
    await applies(pool, 4);
    expect((await pool.get()).status.plan.planHash).toBe(larger.planHash);
    await approve(pool, larger);
    await pool.ready();
    expect([count(pool, "-instance"), pool.read("firewall")]).toEqual([3, "closed"]);
  });

  test("waits if the token alone would replace its instances, and says so", async () => {
    const ns = await TestNamespace.create(runtime);
    await ns.externalCluster();
    const pool = await inlinePool(ns, instances("sha256(var.bootstrap_data)"));
    await pool.ready();
    await rotate(ns, "second");
    const { message } = await pool.reaches("ApplyJobSucceeded", "DestructivePlanBlocked");
    expect(message).toStartWith("The new bootstrap data would replace module.role.terraform_data.instance[0]");
    await pool.reaches("Ready", "Ready");
    await pool.patchOwner({ spec: { replicas: 1 } });
    await applies(pool, 2);
    expect(pool.cloudLog()).toEqual(["instance", "instance", "-instance"]);
  });

  test("does not let a new size replace a group that was due to be replaced", async () => {
    const ns = await TestNamespace.create(runtime);
    await ns.externalCluster();
    const hcl = `resource "terraform_data" "group" {
      input            = var.replicas
      triggers_replace = try(file("\${var.cloud}/image"), "")
      provisioner "local-exec" { command = "echo group >> \${var.cloud}/cloud.log" }
    }`;
    const pool = await inlinePool(ns, hcl);
    await pool.ready();
    pool.write("image", "newer");
    await pool.patchOwner({ spec: { replicas: 3 } });
    const { message } = await pool.reaches("ApplyJobSucceeded", "DestructivePlanBlocked");
    expect(message).toContain("replace module.role.terraform_data.group");
    const plan = await pool.offered();
    expect(pool.cloudLog()).toEqual(["group"]);
    await approve(pool, plan);
    await pool.ready();
    expect(pool.cloudLog()).toEqual(["group", "group"]);
  });
});

test("a source of variables that is optional but not labelled is an error", async () => {
  const ns = await TestNamespace.create();
  await ns.secret("settings", { name: "two" });
  const cluster = await ns.cluster({
    spec: { variablesFrom: [{ secretRef: { name: "settings" }, optional: true }] },
  });
  await cluster.until("a refusal", async () =>
    (await cluster.condition("DependenciesReady"))?.message.includes("captf.io/variables"),
  );
  expect(await cluster.jobs()).toEqual([]);
});
