// biome-ignore-all lint/suspicious/noTemplateCurlyInString: it is HCL
import { describe, expect } from "bun:test";
import { inline, inlinePool, ledgered } from "../../support/inline.ts";
import { test } from "../../support/scenario.ts";
import { loneMachine, World } from "../../support/world.ts";

const approve = (thing, { planHash }) => thing.annotate({ "captf.io/approve-plan": planHash });
const NOTE = 'variable "note" { default = "" }';

describe.concurrent.each(["tofu", "terraform"])("under %s", (runtime) => {
  test("a plan that forgets a resource waits, and counts it", async () => {
    const world = await World.create(runtime);
    const cluster = await world.cluster({ spec: inline(world, "cluster", NOTE + ledgered("database")) });
    await cluster.ready();
    const removed = "removed {\n from = terraform_data.database\n lifecycle { destroy = false }\n}";
    inline(world, "cluster", `${NOTE}\n${removed}`);
    await cluster.setVariables({ note: "next" });
    const plan = await cluster.offered();
    expect(plan).toMatchObject({ destroy: 0, forget: 1, resources: ["module.role.terraform_data.database (forget)"] });
    expect((await cluster.event("DestructivePlanBlocked")).message).toContain("1 to forget");
    expect((await cluster.state()).resources).toBe(1);
    await approve(cluster, plan);
    await cluster.ready();
    expect([(await cluster.state()).resources, cluster.ledger()]).toEqual([0, ["database"]]);
  });

  test("what the provider no longer finds is not built again by an edit", async () => {
    const cluster = await (await World.create(runtime)).cluster();
    await cluster.ready();
    cluster.remove("network");
    await cluster.setVariables({ note: "harmless" });
    const plan = await cluster.offered();
    expect([plan.recreate, plan.resources[0]]).toEqual([1, "module.role.local_file.network (recreate)"]);
    expect([cluster.ledger(), (await cluster.state()).resources]).toEqual([["network"], 4]);
    await approve(cluster, plan);
    await cluster.ready();
    expect(cluster.ledger()).toEqual(["network", "network"]);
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
    const world = await World.create(runtime);
    const stamped = `${NOTE}\nresource "terraform_data" "stamp" { input = [var.note, plantimestamp()] }`;
    const cluster = await world.cluster({ spec: { ...inline(world, "cluster", stamped), applyPolicy: "Manual" } });
    await cluster.ready();
    await cluster.setVariables({ note: "next" });
    const plan = await cluster.offered();
    inline(world, "cluster", stamped + ledgered("unreviewed"));
    await approve(cluster, plan);
    await cluster.event("PlanApplied");
    expect((await cluster.events("JobCreated")).at(-1).message).toContain(plan.imageDigest);
    expect([cluster.ledger(), await cluster.events("PlanChanged")]).toEqual([[], []]);
  });
});

describe.concurrent.each(["tofu", "terraform"])("a pool under %s", (runtime) => {
  const rotate = (world, value) => world.secret("bootstrap", { value }, { "cluster.x-k8s.io/cluster-name": "c" });
  const instances = (trigger) => ledgered("instance", `count = var.replicas\n triggers_replace = ${trigger}`);
  const count = (pool, line) => pool.ledger().filter((one) => one === line).length;
  const applies = (pool, times) =>
    pool.until(`${times} applies`, async () => {
      const ended = (await pool.events("JobSucceeded")).filter(({ message }) => message.startsWith("The apply"));
      return ended.length >= times && !(await pool.get()).status.activeJob;
    });

  test("takes a token and a size at once, and nothing else with them", async () => {
    const world = await World.create(runtime);
    const cluster = await world.cluster();
    const hcl = `${instances("var.captf_cluster_outputs.note")}
      ${ledgered("template", "triggers_replace = sha256(var.bootstrap_data)")}
      resource "local_file" "firewall" {
        filename = "\${var.cloud}/firewall"
        content  = "closed"
      }`;
    const pool = await inlinePool(world, hcl);
    await pool.ready();
    pool.write("firewall", "open");
    await pool.check("drift");
    await cluster.setVariables({ note: "replaces every instance" });
    const plan = await pool.offered();
    expect(plan).toMatchObject({ destroy: 2, recreate: 1 });

    inline(world, "pool", hcl + ledgered("unreviewed"));
    await rotate(world, "second");
    await applies(pool, 2);
    await pool.patchOwner({ spec: { replicas: 3 } });
    await applies(pool, 3);
    expect(["template", "instance", "-instance", "unreviewed"].map((line) => count(pool, line))).toEqual([2, 3, 0, 0]);
    expect([pool.read("firewall"), (await pool.condition("DriftDetected")).status]).toEqual(["open", "True"]);

    inline(world, "pool", hcl);
    await pool.annotate({ "captf.io/run": "retry" });
    const larger = await pool.until("a plan for three", async () => {
      const { plan, activeJob } = (await pool.get()).status;
      return !activeJob && plan?.destroy === 3 && !plan.resources.join().includes("unreviewed") && plan;
    });
    await rotate(world, "third");
    await applies(pool, 4);
    expect((await pool.get()).status.plan.planHash).toBe(larger.planHash);
    await approve(pool, larger);
    await pool.ready();
    expect([count(pool, "-instance"), pool.read("firewall")]).toEqual([3, "closed"]);
  });

  test("waits if the token alone would replace its instances, and says so", async () => {
    const world = await World.create(runtime);
    await world.externalCluster();
    const pool = await inlinePool(world, instances("sha256(var.bootstrap_data)"));
    await pool.ready();
    await rotate(world, "second");
    const { message } = await pool.reaches("ApplyJobSucceeded", "DestructivePlanBlocked");
    expect(message).toStartWith("The new bootstrap data would replace module.role.terraform_data.instance[0]");
    await pool.reaches("Ready", "Ready");
    await pool.patchOwner({ spec: { replicas: 1 } });
    await applies(pool, 2);
    expect(pool.ledger()).toEqual(["instance", "instance", "-instance"]);
  });
});

test("a source of variables that is optional but not labelled is an error", async () => {
  const world = await World.create();
  await world.secret("settings", { name: "two" });
  const cluster = await world.cluster({
    spec: { variablesFrom: [{ secretRef: { name: "settings" }, optional: true }] },
  });
  await cluster.until("a refusal", async () =>
    (await cluster.condition("DependenciesReady"))?.message.includes("captf.io/variables"),
  );
  expect(await cluster.jobs()).toEqual([]);
});
