import { describe, expect } from "bun:test";
import { generateIdentity } from "age-encryption";
import { ADDON_API, addons } from "../../../lib/api/addons.ts";
import { ANNOTATION, LABEL } from "../../../lib/api/keys.ts";
import { STATE_STORE_NAME, stateStores } from "../../../lib/api/schemas/state-store.ts";
import { ignoring } from "../../../lib/kube/errors.ts";
import { readState } from "../../../lib/state/read.ts";
import { writeState } from "../../../lib/state/write.ts";
import { stateFolder } from "../../../lib/store/client.ts";
import { TestAddon } from "../../support/addons.ts";
import { seriesOf } from "../../support/coverage.ts";
import { ctl, ctlJson, mustCtl } from "../../support/ctl.ts";
import { Minio } from "../../support/minio.ts";
import { forceDelete, TestNamespace } from "../../support/namespace.ts";
import { testEnv } from "../../support/programs.ts";
import { applyRemedy, explained } from "../../support/remedies.ts";
import { MANAGER_FLAGS, runtimesWithoutPluginTls, Sandbox } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

const BUILT_ONCE = ["first", "second"];

/** A management cluster of its own, since a store is for all of its namespaces. */
async function createSite() {
  const PATH = `${await runtimesWithoutPluginTls()}:${(await testEnv()).PATH}`;
  const [sandbox, minio] = await Promise.all([
    Sandbox.start([], MANAGER_FLAGS, { GOMAXPROCS: "1", PATH }),
    Minio.create(),
  ]);
  const { kube } = sandbox;
  const refOf = ({ ref }) => ({ ...ref, cluster: "c" });
  const site = {
    sandbox,
    minio,
    refOf,
    async namespace() {
      const ns = await TestNamespace.create(sandbox);
      await ns.externalCluster();
      return ns;
    },
    index: async (subject) => (await (await minio.open(kube)).readStateIndex(refOf(subject))).value,
    /** Waits until the store has the current state. */
    copied: (subject) =>
      subject.until("its copy", async () => {
        const [index, { serial }] = [await site.index(subject), await subject.state()];
        return index?.copies[0]?.serial === serial && !index.applying && index;
      }),
    storeHas: (type, reason) =>
      until(`the store to have ${reason}`, async () => {
        const { metadata, status } = await kube.get(stateStores, { name: STATE_STORE_NAME });
        const found = status?.conditions.find((one) => one.type === type && one.reason === reason);
        return found?.observedGeneration === metadata.generation && found;
      }),
    /** Takes a machine and its Secrets away, with no word to the manager. */
    async lose(machine) {
      await machine.annotate({ [ANNOTATION.paused]: "" });
      await machine.reaches("Paused", "Paused");
      await machine.delete();
      await machine.until("its deletion", async () => (await machine.get()).metadata.deletionTimestamp);
      await machine.patch({ metadata: { finalizers: null } });
      await machine.until("its owner's deletion", async () => !(await machine.owner()));
      await site.dropSecrets(machine);
    },
    async dropSecrets(machine) {
      for (const name of await machine.secretNames())
        await forceDelete(kube, machine.ns.key(name)).catch(ignoring(404));
    },
    doctor: async (ns) => (await ctlJson(ns, ["doctor"])).findings.filter(({ check }) => check === "store"),
    async [Symbol.asyncDispose]() {
      await Promise.all([sandbox, minio].map((one) => one[Symbol.asyncDispose]()));
    },
  };
  return site;
}

async function survivesOutage(site, ns, old) {
  const { minio, sandbox } = site;
  await minio.stop();
  const fresh = await ns.machine({ name: "fresh" });
  expect((await site.storeHas("Ready", "StoreUnusable")).message).toContain("does not answer");
  await fresh.reaches("StateStoreReady", "WaitingForStateStore");
  await old.check("drift");
  await old.destroy();
  const { status } = await sandbox.kube.get(stateStores, { name: STATE_STORE_NAME });
  expect([
    seriesOf(await sandbox.metrics()).get('captf_state_store_up{name="default"}'),
    await fresh.jobs(),
    status.conditions[0].status,
  ]).toEqual([0, [], "False"]);
  expect((await site.doctor(ns))[0]).toMatchObject({
    status: "fail",
    message: expect.stringContaining("does not answer"),
  });

  await minio.start();
  await fresh.ready();
  expect((await site.index(old)).ended.how).toBe("destroyed");
  const again = await ns.machine({ name: old.key.name });
  await again.ready();
  expect([again.cloudLog(), await again.events("StateRecovered")]).toEqual([[...BUILT_ONCE, ...BUILT_ONCE], []]);
  const { lineage } = await site.copied(again);
  const { backups } = await ctlJson(ns, ["state", "backups", "tm/old"]);
  expect(new Set(backups.map((backup) => backup.lineage))).toEqual(new Set([lineage]));
  return [fresh, again];
}

async function survivesFullBucket(site, machine) {
  const { minio, sandbox } = site;
  const before = await site.copied(machine);
  await minio.setFull(true);
  await mustCtl(machine.ns, [
    "restore",
    `tm/${machine.key.name}`,
    "--serial",
    String(before.copies[0].serial),
    "--yes",
    "--wait",
  ]);
  expect((await site.storeHas("UpToDate", "Lagging")).message).toContain("the bucket is full");
  expect(seriesOf(await sandbox.metrics()).get('captf_state_store_lag_seconds{name="default"}')).toBeGreaterThan(0);
  expect(await site.index(machine)).toEqual(before);
  await minio.setFull(false);
  await site.copied(machine);
  await site.storeHas("Ready", "StoreUsable");
}

/** With another key at first, which is then added as a rotation adds it. */
async function takesStateBack(site, ns, lost) {
  const { minio, sandbox } = site;
  const { lineage } = await lost.state();
  await site.lose(lost);
  const key = await generateIdentity();
  await minio.setKeys(sandbox.kube, { key });
  await sandbox.kube.patch(stateStores, { name: STATE_STORE_NAME }, { spec: { retention: { count: 3 } } });
  await site.storeHas("Ready", "StoreUsable");
  const machine = await ns.machine({ name: lost.key.name });
  expect((await machine.reaches("StateStoreReady", "CopyUnreadable")).message).toContain(
    "is encrypted for another key",
  );
  await minio.setKeys(sandbox.kube, { key: `# rotated\r\n${key}\r\n`, former: minio.key });
  await machine.ready();
  await machine.reaches("StateStoreReady", "Owned");
  await machine.event("StateRecovered");
  const operations = (await machine.jobs()).map(({ metadata }) => metadata.labels[LABEL.op]);
  expect([(await machine.state()).lineage, machine.cloudLog(), operations]).toEqual([lineage, BUILT_ONCE, ["drift"]]);
}

async function waitsForPerson(site, ns) {
  const lost = await ns.machine({ name: "differs" });
  await lost.ready();
  await site.copied(lost);
  await site.lose(lost);
  lost.remove("second");
  const machine = await ns.machine({ name: "differs" });
  expect((await machine.reaches("StateStoreReady", "RecoveredStateDiffers")).message).toContain("local_file.second");
  await machine.patch({ spec: { deletionPolicy: "Retain" } });
  await applyRemedy(machine, "RecoveredStateDiffers");

  await machine.destroy();
  await site.dropSecrets(machine);
  await ns.machine({ name: "differs" });
  await applyRemedy(machine, "RetainedInStore");
  await machine.event("StateRecovered", 2);
  expect(machine.cloudLog()).toEqual(BUILT_ONCE);
}

async function restoresCopies(site, ns) {
  const { minio, sandbox } = site;
  const lost = await ns.machine({ name: "damaged" });
  await lost.ready();
  const [older] = (await site.copied(lost)).copies;
  const { packed, inputsHash } = await lost.state();
  await mustCtl(ns, ["restore", "tm/damaged", "--serial", String(older.serial), "--yes", "--wait"]);
  await site.copied(lost);
  await site.lose(lost);
  // A change of its record may have replaced the copy with another of the same serial.
  const [newest] = (await site.index(lost)).copies;
  const key = stateFolder(site.refOf(lost)) + newest.file;
  await minio.bucket.put(key, (await minio.bucket.get(key)).content.subarray(0, -20));
  const machine = await ns.machine({ name: "damaged" });
  expect((await explained(machine, "CopyUnreadable")).chain[0].message).toContain("is cut short or damaged");
  const { backups } = await ctlJson(ns, ["state", "backups", "tm/damaged"]);
  expect(backups.slice(0, 2)).toMatchObject([newest, older].map(({ serial }) => ({ serial, in: ["store"] })));
  await applyRemedy(machine, "CopyUnreadable", { fill: { SERIAL: older.serial } });
  await machine.reaches("RestoreJobSucceeded", "StateRestored");
  const { copies } = await site.copied(machine);

  // As a restore of etcd would leave it.
  await writeState(sandbox.kube, { ...machine.ref, cluster: "c" }, await readState(sandbox.kube, machine.ref), {
    packed,
    inputsHash,
  });
  await machine.reaches("StateStoreReady", "StoreAhead");
  expect((await site.index(machine)).copies[0].serial).toBe(copies[0].serial);
  await applyRemedy(machine, "StoreAhead");
  expect(machine.cloudLog()).toEqual(BUILT_ONCE);
}

async function stopsAtTakeover(site) {
  const ns = await site.namespace();
  const machine = await ns.machine();
  await machine.ready();
  await site.copied(machine);
  const store = await site.minio.open(site.sandbox.kube);
  const cluster = { namespace: ns.namespace, cluster: "c" };
  const before = await store.readOwner(cluster);
  await store.writeOwner(cluster, { ...before.value, uid: "another" }, before);
  await machine.delete();
  await machine.reaches("StateStoreReady", "OwnedElsewhere");
  expect([await machine.jobs("destroy"), machine.has("second")]).toEqual([[], true]);

  await ns.apply(ADDON_API, addons.kind, { name: "a" }, { spec: { clusterName: "c", yaml: "{}" } });
  await new TestAddon(ns, "a").reaches("Ready", "OwnedElsewhere");
  await applyRemedy(machine, "OwnedElsewhere");
  await machine.gone();
}

describe.concurrent("the state store", () => {
  test("gets each state, gives it back, and holds up only what it must", async () => {
    await using site = await createSite();
    const { minio, sandbox } = site;
    const ns = await site.namespace();
    const old = await ns.machine({ name: "old" });
    await old.ready();
    expect(await site.doctor(ns)).toMatchObject([{ status: "warn" }]);
    const misnamed = { metadata: { name: "other" }, spec: minio.spec };
    await expect(sandbox.kube.create(stateStores, misnamed)).rejects.toThrow("its name is default");
    await minio.install(sandbox.kube);
    await site.copied(old);
    expect(await site.doctor(ns)).toMatchObject([{ status: "ok" }]);
    for (const { key } of await minio.bucket.list("clusters/")) {
      const text = (await minio.bucket.get(key))?.content.toString() ?? "{}";
      expect(text).toMatch(key.endsWith(".age") ? /^(age-encryption|\{\}$)/ : /^\{"version":1[-\w",.:[\]{}]*$/);
    }

    const [fresh, again] = await survivesOutage(site, ns, old);
    await survivesFullBucket(site, again);
    await site.copied(fresh);
    await takesStateBack(site, ns, fresh);
    await Promise.all([waitsForPerson(site, ns), restoresCopies(site, ns), stopsAtTakeover(site)]);
    expect(sandbox.managerLog() + (await ctl(ns, ["doctor"])).stdout).not.toMatch(/AGE-SECRET|the-password|X-Amz/);
  });
});
