import { describe, expect } from "bun:test";
import { TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";
import { noise } from "../../support/states.ts";

const DESTRUCTIVE = "captf.io/approve-destructive-plan";
const MANUAL = "captf.io/approve-plan";

const annotation = async (cluster, key) => (await cluster.get()).metadata.annotations[key];
const removed = (cluster, key) => cluster.until(`${key} to go`, async () => !(await annotation(cluster, key)));

describe.concurrent.each(["tofu", "terraform"])("under %s", (runtime) => {
  test("a replacement waits for the approval of exactly its plan, which is used once", async () => {
    const cluster = await (await TestNamespace.create(runtime)).cluster();
    await cluster.ready();
    await cluster.setVariables({ name: "two" });
    const planA = await cluster.offered();
    expect((await cluster.reaches("ApplyJobSucceeded", "DestructivePlanBlocked")).message).toContain(
      `${DESTRUCTIVE}=${planA.planHash}`,
    );
    expect(await cluster.planText()).toMatch(/local_file.network must be replaced[\s\S]*"one" -> "two"/);
    await cluster.annotate({ "captf.io/run": "retry" });
    const again = await cluster.until("the same plan again", async () => {
      const { plan } = (await cluster.get()).status;
      return plan?.job !== planA.job && plan;
    });
    expect(again.planHash).toBe(planA.planHash);

    // The same resources and actions, but another value.
    await cluster.setVariables({ name: "three" });
    await cluster.annotate({ [DESTRUCTIVE]: planA.planHash });
    const planB = await cluster.offered(planA);
    await removed(cluster, DESTRUCTIVE);
    expect([planB.resources, cluster.read("network")]).toEqual([planA.resources, "one"]);

    cluster.write("refuse");
    await cluster.annotate({ [DESTRUCTIVE]: planB.planHash });
    await cluster.event("JobFailed");
    await removed(cluster, DESTRUCTIVE);
    cluster.remove("refuse");
    await cluster.ready();
    expect([cluster.read("network"), await cluster.planText()]).toEqual(["three", undefined]);
  });

  test("under Manual a change waits, and is not applied once the infrastructure has changed", async () => {
    const cluster = await (await TestNamespace.create(runtime)).cluster({ spec: { applyPolicy: "Manual" } });
    await cluster.ready();
    await cluster.setVariables({ note: "harmless" });
    const first = await cluster.offered();
    await cluster.reaches("ApplyJobSucceeded", "PlanAwaitingApproval");
    expect(first).toMatchObject({ add: 0, destroy: 0, outputChanges: 1, job: expect.stringContaining("-plan-") });
    expect((await cluster.event("PlanReady")).message).toContain(`${MANUAL}=${first.planHash}`);

    cluster.write("trigger", "moved");
    await cluster.annotate({ [MANUAL]: first.planHash });
    const second = await cluster.offered(first);
    await cluster.reaches("ApplyJobSucceeded", "PlanChanged");
    expect([second.destroy, (await cluster.state()).outputs.exports]).toEqual([1, { note: "" }]);

    await cluster.annotate({ [MANUAL]: second.planHash });
    await cluster.event("PlanApplied");
    const { metadata, status } = await cluster.ready();
    expect([metadata.annotations[MANUAL], status.plan, (await cluster.state()).outputs.exports]).toEqual([
      undefined,
      undefined,
      { note: "harmless" },
    ]);
    expect([(await cluster.events("PlanApproved")).length, (await cluster.events("PlanChanged")).length]).toEqual([
      2, 1,
    ]);

    // New inputs that change nothing need no approval.
    await cluster.setVariables({ locked: true });
    await cluster.ready();
    expect(await cluster.events("PlanApproved")).toHaveLength(2);
  });

  test("a plan of more than a megabyte can be read, approved and applied", async () => {
    const spec = { applyPolicy: "Manual", source: { image: "sandbox.local/bulky:v1" } };
    const cluster = await (await TestNamespace.create(runtime)).cluster({ spec, files: ["bulk"] });
    await cluster.ready();
    cluster.write("shown", noise(900_000).replace(/.{4000}/g, "$&\n"));
    await cluster.setVariables({ note: "large" });
    const { planHash } = await cluster.offered();
    const text = await cluster.planText();
    expect(text.slice(0, 1000)).toContain("terraform_data.shown[0] will be created");
    expect(text.slice(1_000_000)).toMatch(/^\n\n\[Cut here: the whole plan has 12\d{5} bytes/);
    await cluster.annotate({ [MANUAL]: planHash });
    await cluster.ready();
    expect((await cluster.state()).resources).toBe(2);
  });
});

test("a secret in a plan and in a sensitive output shows nowhere", async () => {
  const ns = await TestNamespace.create("tofu", { credentials: { TOKEN: "MARKER-credential" } });
  const source = (note) => ns.secret("variables", { note }, { "captf.io/variables": "true" });
  await source("MARKER-first");
  const cluster = await ns.cluster({ spec: { variablesFrom: [{ secretRef: { name: "variables" } }] } });
  await cluster.ready();
  // The runtime does not know that this is secret, so only the runner's mask hides it.
  cluster.write("trigger", "MARKER-credential");
  await source("MARKER-second");
  const { planHash } = await cluster.offered();
  const plan = await cluster.planText();
  expect(plan).toContain('"***"');
  await cluster.annotate({ [DESTRUCTIVE]: planHash });
  await cluster.event("DestructivePlanApprovalConsumed");
  await cluster.check("drift");
  expect((await cluster.state()).outputs.exports).toEqual({ note: "MARKER-second" });
  const visible = [
    plan,
    await cluster.logs(),
    JSON.stringify([await cluster.get(), await cluster.events(), await cluster.jobs()]),
  ];
  for (const text of [...visible, ns.sandbox.managerLog(), await ns.sandbox.metrics()]) {
    expect(text.split("\n").filter((line) => line.includes("MARKER"))).toEqual([]);
  }
});
