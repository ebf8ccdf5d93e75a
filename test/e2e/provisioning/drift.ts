import { describe, expect } from "bun:test";
import { inline } from "../../support/inline.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";

const REMEDIATE = "cluster.x-k8s.io/remediate-machine";
const reasonIn = (status, type) => status.conditions.find((condition) => condition.type === type).reason;

describe.concurrent.each(["tofu", "terraform"])("under %s", (runtime) => {
  test("drift is found on schedule and reported, and is remediated through the guard when asked", async () => {
    const cluster = await (await TestNamespace.create(runtime)).cluster();
    await cluster.ready();
    expect((await cluster.check("drift")).lastRun.steps.map(({ name }) => name)).toEqual(["prepare", "init", "plan"]);
    cluster.write("network", "changed by hand");
    await cluster.patch({ spec: { drift: { intervalSeconds: 2 } } });
    expect((await cluster.reaches("DriftDetected", "DriftReported")).message).toContain(
      "module.role.local_file.network (create)",
    );
    await cluster.patch({ spec: { drift: { intervalSeconds: 0 } } });
    const { status } = await cluster.until("the checks to end", async () => {
      const found = await cluster.get();
      return found.status.observedGeneration === found.metadata.generation && !found.status.activeJob && found;
    });
    expect(status.lastRun).toMatchObject({ operation: "drift", drift: { add: 1, change: 0, destroy: 0 } });
    expect(status.lastRun.steps.map(({ name }) => name)).toEqual([
      "prepare",
      "init",
      "plan",
      "show-json",
      "apply-refresh-only",
    ]);
    expect([reasonIn(status, "Ready"), cluster.read("network")]).toEqual(["Ready", "changed by hand"]);
    expect(await cluster.ns.sandbox.metrics()).toContain(
      `captf_drift_detected{kind="TerraformCluster",namespace="${cluster.key.namespace}",name="c"} 1`,
    );

    await cluster.patch({ spec: { drift: { action: "Remediate" } } });
    await cluster.event("DriftResolved");
    expect(cluster.read("network")).toBe("one");

    cluster.write("trigger", "a replacement");
    await cluster.check("drift");
    const { planHash } = await cluster.offered();
    await cluster.reaches("DriftDetected", "DriftPending");
    await cluster.annotate({ "captf.io/approve-destructive-plan": planHash });
    await cluster.reaches("DriftDetected", "NoDrift");
    expect(await cluster.events("DriftDetected")).toHaveLength(2);
  });

  test("an instance that was removed is missing once and then terminated, and no Job fails", async () => {
    const machine = await loneMachine(runtime, { spec: { remediation: { annotateMachine: true } } });
    const { spec } = await machine.ready();
    machine.remove("second");
    const story = [];
    for (let sample = 0; sample < 3; sample++) {
      const status = await machine.check("refresh");
      story.push([
        reasonIn(status, "InfrastructureHealthy"),
        REMEDIATE in ((await machine.owner()).metadata.annotations ?? {}),
      ]);
    }
    expect(story).toEqual([
      ["ProviderIDMissing", false],
      ["InstanceTerminated", true],
      ["InstanceTerminated", true],
    ]);
    expect([(await machine.get()).spec.providerID, await machine.events("JobFailed")]).toEqual([spec.providerID, []]);
    expect(reasonIn(await machine.check("drift"), "DriftDetected")).toBe("DriftReported");
    expect(machine.cloudLog()).toEqual(["first", "second"]);
  });
});

describe.concurrent("checks", () => {
  test("ask for a Machine's remediation at the threshold, and take that back when it recovers", async () => {
    const machine = await loneMachine("tofu", {
      spec: { remediation: { annotateMachine: true, unhealthyThreshold: 2 } },
    });
    await machine.ready();
    const marks = async () => Object.keys((await machine.owner()).metadata.annotations ?? {}).sort();
    machine.write("health", '{"state": "degraded", "healthy": false, "message": "a disk has failed"}');
    expect([(await machine.check("refresh")).unhealthySamples, await marks()]).toEqual([1, []]);
    expect((await machine.condition("Ready")).message).toContain("a disk has failed");
    expect([(await machine.check("refresh")).unhealthySamples, await marks()]).toEqual([
      2,
      ["captf.io/remediation-requested", REMEDIATE],
    ]);
    expect(await machine.ns.sandbox.metrics()).toContain(
      `captf_unhealthy_samples{namespace="${machine.key.namespace}",name="m"} 2`,
    );
    machine.remove("health");
    expect([(await machine.check("refresh")).unhealthySamples, await marks()]).toEqual([undefined, []]);
    await machine.event("RemediationWithdrawn");
  });

  test("store the outputs even if the plan fails", async () => {
    const ns = await TestNamespace.create();
    await ns.externalCluster();
    const hcl = `
      locals { sick = fileexists("\${var.cloud}/sick") }
      resource "terraform_data" "server" {
        triggers_replace = local.sick
        lifecycle { prevent_destroy = true }
      }
      output "health" { value = { state = "running", healthy = !local.sick } }`;
    const machine = await ns.machine({ spec: inline(ns, "machine", hcl) });
    await machine.ready();
    machine.write("sick");
    expect((await machine.check("drift")).lastRun.error.step).toBe("plan");
    expect((await machine.state()).outputs.health.healthy).toBe(false);
  });

  test("follow an apply that leaves a machine pending, until it is up", async () => {
    const machine = await loneMachine("tofu", { metadata: { annotations: { "captf.io/hold": "" } } });
    machine.write("health", '{"state": "pending", "healthy": false}');
    await machine.annotate({ "captf.io/hold": null });
    expect((await machine.event("JobCreated", 2)).message).toMatch(/refresh Job.*AfterApply/);
    await machine.event("JobSucceeded", 2);
    await machine.reaches("InfrastructureHealthy", "InstancePending");
    expect((await machine.get()).status.initialization).toBeUndefined();
    machine.remove("health");
    await machine.ready();
    expect((await machine.event("JobCreated", 3)).message).toContain("HealthPending");
  });

  test("stop remediating after three failures, until the next one", async () => {
    const cluster = await (await TestNamespace.create()).cluster({ spec: { drift: { action: "Remediate" } } });
    await cluster.ready();
    cluster.remove("network");
    cluster.write("refuse");
    await cluster.check("drift");
    expect((await cluster.reaches("DriftDetected", "DriftReported")).message).toContain("failed three times");
    expect(await cluster.jobs("apply")).toHaveLength(4);
    cluster.remove("refuse");
    await cluster.annotate({ "captf.io/run": "drift" });
    await cluster.reaches("DriftDetected", "NoDrift");
    expect(cluster.has("network")).toBe(true);
  });

  test("run with the recorded inputs while an apply waits, and a failed one makes nothing unready", async () => {
    const cluster = await (await TestNamespace.create()).cluster({ variables: { locked: true } });
    await cluster.ready();
    await cluster.setVariables({ name: "two" });
    const plan = await cluster.offered();
    const status = await cluster.check("drift");
    expect([reasonIn(status, "DriftDetected"), reasonIn(status, "ApplyJobSucceeded"), status.plan]).toEqual([
      "NoDrift",
      "DestructivePlanBlocked",
      plan,
    ]);
    cluster.write("locked");
    const failed = await cluster.check("drift");
    expect([reasonIn(failed, "DriftJobSucceeded"), reasonIn(failed, "Ready")]).toEqual(["DriftJobFailed", "Ready"]);
    await cluster.annotate({ "captf.io/run": "nonsense" });
    expect((await cluster.event("RunRequestIgnored")).message).toContain("it takes drift, refresh, remediate or retry");
  });
});
