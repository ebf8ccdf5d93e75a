import { describe, expect } from "bun:test";
import { LABEL } from "../../../lib/api/keys.ts";
import { secrets } from "../../../lib/kube/builtin.ts";
import { ctlJson } from "../../support/ctl.ts";
import { base64, MANAGED, TestNamespace } from "../../support/namespace.ts";
import { applyRemedy, editor, explained } from "../../support/remedies.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

const stored = ({ kube, ns }) => kube.get(secrets, ns.key("c-kubeconfig"));
const tokenOf = async (subject) =>
  /token-[\w:-]+/.exec(Buffer.from((await stored(subject))?.data.value ?? "", "base64"))?.[0];

describe.concurrent("a control plane", () => {
  test("is provisioned before a pool with no bootstrap data, is upgraded before it, and is destroyed after it", async () => {
    const ns = await TestNamespace.create();
    const template = { spec: { version: "v1.33.2", bootstrap: { dataSecretName: "" } } };
    const { cluster, pool } = await ns.examplePool({ cluster: MANAGED, template });
    await pool.reaches("DependenciesReady", "WaitingForControlPlane");
    const controlPlane = await ns.controlPlane({ spec: { applyPolicy: "Manual" } });
    expect(await controlPlane.ready()).toMatchObject({
      spec: { controlPlaneEndpoint: { host: "managed.example.test", port: 443 } },
      status: {
        externalManagedControlPlane: true,
        initialization: { controlPlaneInitialized: true },
        version: "v1.33.2",
      },
    });
    expect(await stored(controlPlane)).toMatchObject({
      type: "cluster.x-k8s.io/secret",
      metadata: { labels: { [LABEL.clusterName]: "c" }, ownerReferences: [{ kind: "TerraformControlPlane" }] },
    });
    await pool.ready();
    const given = async (name) =>
      JSON.parse((await ctlJson(ns, ["inputs", "tmp/p"])).inputs.find((input) => input.name === name).recorded);

    // The pool keeps its version, and still scales, while the control plane's plan waits.
    await pool.patchOwner({ spec: { replicas: 3, template: { spec: { version: "v1.34.1" } } } });
    await controlPlane.patch({ spec: { version: "v1.34.1" } });
    await controlPlane.offered();
    await pool.until("its new size", async () => (await pool.get()).status.replicas === 3);
    expect((await pool.reaches("InputsApplied", "ApplyPending")).message).toContain("to run v1.34.1");
    expect([await given("kubernetes_version"), (await controlPlane.get()).status.version]).toEqual([
      "v1.33.2",
      "v1.33.2",
    ]);
    expect((await explained(pool, "PlanAwaitingApproval")).chain.map(({ object }) => object)).toEqual([
      "tmp/p",
      "tcp/cp",
    ]);
    await applyRemedy(controlPlane, "PlanAwaitingApproval");
    await pool.reaches("InputsApplied", "InputsApplied");
    expect([await given("kubernetes_version"), (await controlPlane.get()).status.version]).toEqual([
      "v1.34.1",
      "v1.34.1",
    ]);

    await expect(ns.kube.delete(controlPlane.resource, controlPlane.key)).rejects.toThrow(
      "delete the Cluster c instead",
    );
    await controlPlane.annotate({ "captf.io/protect": "true" });
    const dryRun = () => ns.sandbox.kubectl(["-n", ns.namespace, "delete", "cluster", "c", "--dry-run=server"]);
    await until("the protection", async () => (await dryRun()).stderr.includes("from its TerraformControlPlane"));
    await controlPlane.annotate({ "captf.io/protect": null });
    await until("its end", async () => (await dryRun()).code === 0);
    await cluster.destroy();
    const destroyedAt = async (subject) => (await subject.event("Destroyed")).eventTime;
    const times = await Promise.all([pool, controlPlane, cluster].map(destroyedAt));
    expect([times.toSorted(), await stored(controlPlane)]).toEqual([times, undefined]);
  });

  test.each(["tofu", "terraform"])(
    "renews its kubeconfig with %s while a plan waits, whose approval stays good",
    async (runtime) => {
      const ns = await TestNamespace.create(runtime);
      await ns.externalCluster({}, MANAGED);
      const controlPlane = await ns.controlPlane({ variables: { lifetime: "1h" } });
      await controlPlane.ready();
      const renewed = async (before) =>
        controlPlane.until("a new token", async () => (await tokenOf(controlPlane)) !== before);
      await controlPlane.setVariables({ name: "two" });
      const plan = await controlPlane.offered();
      const first = await tokenOf(controlPlane);
      await controlPlane.check("refresh");
      await renewed(first);
      await controlPlane.annotate({ "captf.io/approve-destructive-plan": plan.planHash });
      await controlPlane.event("DestructivePlanApprovalConsumed");
      expect(await controlPlane.events("DestructivePlanBlocked")).toHaveLength(1);

      await controlPlane.setVariables({ lifetime: "40s" });
      await controlPlane.reaches("InputsApplied", "InputsApplied");
      await controlPlane.setVariables({ name: "three" });
      await controlPlane.offered();
      await renewed(await tokenOf(controlPlane));
      expect((await controlPlane.condition("ApplyJobSucceeded")).reason).toBe("DestructivePlanBlocked");
      const shown = [
        await controlPlane.get(),
        await controlPlane.events(),
        await controlPlane.logs(),
        await controlPlane.planText(),
      ];
      expect(JSON.stringify(shown)).toContain("KubeconfigRenewalDue");
      expect(JSON.stringify(shown)).not.toContain("token-2");
    },
  );

  test("names what is wrong with its kubeconfig, overwrites no other Secret, and repairs its own", async () => {
    const ns = await TestNamespace.create();
    await ns.externalCluster({}, MANAGED);
    await ns.secret("c-kubeconfig", { value: "token-of-another" });
    const user = JSON.stringify({ exec: { command: "token-helper" } });
    const controlPlane = await ns.controlPlane({ variables: { user } });
    expect((await controlPlane.reaches("OutputsValid", "OutputsInvalid")).message).toBe(
      "The output kubeconfig is invalid: it uses exec; only inline certificates, tokens and passwords are allowed. Fix the module.",
    );
    await controlPlane.setVariables({ user: null, lifetime: "-1m" });
    await explained(controlPlane, "KubeconfigSecretConflict");
    expect(await tokenOf(controlPlane)).toBe("token-of-another");
    await applyRemedy(controlPlane, "KubeconfigSecretConflict");
    expect((await controlPlane.get()).status.initialization?.controlPlaneInitialized).toBeUndefined();
    await applyRemedy(controlPlane, "KubeconfigExpired", { env: editor("/^    lifetime:/d") });
    await controlPlane.ready();
    await ns.kube.patch(secrets, ns.key("c-kubeconfig"), { data: { value: base64("token-edited") } });
    await controlPlane.until("the repair", async () => (await tokenOf(controlPlane)) === "token-for-ever");
  });
});
