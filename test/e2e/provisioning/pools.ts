import { describe, expect } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";

const SIZE = "cluster.x-k8s.io/cluster-api-autoscaler-node-group";
const CLAIM = "cluster.x-k8s.io/replicas-managed-by";

/** Waits until the pool and its MachinePool both list exactly these instances. */
async function lists(pool, names) {
  const wanted = `${names.map((name) => `file://${pool.cloud}/instances/${name}.json`)}`;
  await pool.until(`the instances ${names}`, async () => {
    const [own, owner] = [await pool.get(), await pool.owner()];
    return [own, owner].every(
      ({ spec, status }) => `${spec.providerIDList ?? []}` === wanted && status?.replicas === names.length,
    );
  });
}

describe.concurrent("the example pool", () => {
  test.each(["tofu", "terraform"])(
    "scales, takes new bootstrap data, goes to zero and is destroyed, under %s",
    async (runtime) => {
      const ns = await TestNamespace.create(runtime);
      const { cluster, pool } = await ns.examplePool();
      const { spec, status } = await pool.ready();
      await lists(pool, [0, 1]);
      expect([spec.providerID, status.ready, status.instances[1]]).toEqual([
        `file://${pool.cloud}`,
        true,
        { providerID: spec.providerIDList[1], instanceID: "1", state: "running" },
      ]);
      expect([
        JSON.parse(pool.read("instances/1.json")).zone,
        JSON.parse(pool.read("launch-template.json")).labels,
      ]).toEqual(["zone-b", { tier: "spot" }]);

      const template = pool.read("launch-template.json");
      await ns.secret("bootstrap", { value: "a rotated token" }, { "cluster.x-k8s.io/cluster-name": "c" });
      expect((await pool.event("ResourcesChanged", 2)).message).toStartWith("1 added, 0 changed, 1 destroyed");
      expect(pool.read("launch-template.json")).not.toBe(template);

      await pool.patchOwner({ spec: { replicas: 3 } });
      await lists(pool, [0, 1, 2]);
      await pool.patchOwner({ spec: { replicas: 0 } });
      await lists(pool, []);
      expect((await pool.ready()).status).toMatchObject({ replicas: 0, ready: true });
      expect(readdirSync(join(pool.cloud, "instances"))).toEqual([]);
      await cluster.destroy();
      expect([await pool.get(), existsSync(join(pool.cloud, "launch-template.json"))]).toEqual([undefined, false]);
    },
  );

  test("follows instances that come by other hands, and writes their count back only while it autoscales", async () => {
    const { pool } = await (await TestNamespace.create()).examplePool({
      spec: { membershipRefreshIntervalSeconds: 15 },
    });
    await pool.ready();
    await pool.reaches("AutoscalingActive", "AutoscalingDisabled");
    await pool.patchOwner({ metadata: { annotations: { [`${SIZE}-min-size`]: "1", [`${SIZE}-max-size`]: "5" } } });
    await pool.event("JobSucceeded", 2);
    await pool.reaches("AutoscalingActive", "ReplicasManagedByModule");
    expect((await pool.owner()).metadata.annotations[CLAIM]).toBe("captf");

    pool.write("instances/scaled.json");
    await lists(pool, [0, 1, "scaled"]);
    expect((await pool.event("ReplicasWrittenBack")).message).toContain("2 → 3");
    await pool.ready();
    expect([(await pool.owner()).spec.replicas, (await pool.jobs("apply")).length]).toEqual([3, 2]);

    await pool.patchOwner({ metadata: { annotations: { [`${SIZE}-max-size`]: "0" } } });
    await pool.reaches("AutoscalingActive", "AutoscalingAnnotationsInvalid");
    expect((await pool.owner()).metadata.annotations).not.toContainKey(CLAIM);
  });

  test("has a removed instance found as drift and made again", async () => {
    const { pool } = await (await TestNamespace.create("terraform")).examplePool({
      spec: { drift: { action: "Remediate" } },
    });
    await pool.ready();
    pool.remove("instances/0.json");
    await pool.annotate({ "captf.io/run": "drift" });
    await pool.event("DriftRemediationStarted");
    await pool.reaches("DriftDetected", "NoDrift");
    await lists(pool, [0, 1]);
  });
});
