import { describe, expect } from "bun:test";
import { generateIdentity } from "age-encryption";
import { ANNOTATION, LABEL } from "../../../lib/api/keys.ts";
import { fingerprint } from "../../../lib/encoding/json.ts";
import { discoverCarriedKinds } from "../../../lib/export/kinds.ts";
import { Survey, stampOf } from "../../../lib/export/survey.ts";
import { clusters } from "../../../lib/kinds/capi.ts";
import { adapterOf } from "../../../lib/kinds/index.ts";
import { namespaces, secrets } from "../../../lib/kube/builtin.ts";
import { ignoring } from "../../../lib/kube/errors.ts";
import { objectsFolder, stateFolder } from "../../../lib/store/client.ts";
import { answering, audits, ctl, mustCtl } from "../../support/ctl.ts";
import { Minio } from "../../support/minio.ts";
import { TestNamespace, TestObject } from "../../support/namespace.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { applyRemedy } from "../../support/remedies.ts";
import { MANAGER_FLAGS, Sandbox } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";

const twinIn = (site, { ref, ownerResource, ownerKey }) =>
  new TestObject(site, ref.kind, ref.name, ownerResource, ownerKey.name);

describe.concurrent("recover", () => {
  test("refuses what would lose or double anything, brings a cluster back from the bucket, and hands it back", async () => {
    await using minio = await Minio.create();
    await using first = await Sandbox.start([], MANAGER_FLAGS);
    await minio.install(first.kube);
    const client = await minio.open(first.kube);
    const old = await TestNamespace.create(first);
    const { namespace, cloud } = old;
    const ref = { namespace, cluster: "c" };
    const copies = async () => (await client.readObjectsIndex(ref)).value?.copies ?? [];
    const namesIn = async (copy) =>
      (await client.readCopy(objectsFolder(ref), copy)).items.map(({ kind, metadata }) => `${kind}/${metadata.name}`);

    await old.secret("c-ca", { "tls.key": "the-authority" });
    await old.secret("unrelated", { a: "b" });
    // No reader would take a copy that has it.
    await old.kube.create(secrets, {
      metadata: { ...old.key("tfstate-default-x"), labels: { [LABEL.clusterName]: "c" } },
    });
    const cluster = await old.cluster();
    await cluster.ready();
    const unreadable = () => ignoring();
    const kinds = await discoverCarriedKinds(old.kube, unreadable);
    /** Changes the Cluster, and waits for a copy with the stamp that a manager would compute after a restart. */
    const mark = async (step) => {
      await cluster.patchOwner({ metadata: { labels: { step } } });
      return cluster.until(`the copy of ${step}`, async () => {
        const members = await (await Survey.take(old.kube, { kinds, namespace, unreadable })).members(old.key("c"));
        const { stamp, copies } = (await client.readObjectsIndex(ref)).value;
        return stamp === fingerprint([client.sealer.id, stampOf(members)]) && copies[0];
      });
    };
    const early = await mark("early");
    const [machine, gone] = [await old.machine(), await old.machine({ name: "gone" })];
    for (const subject of [machine, gone]) await subject.ready();
    const settled = await mark("settled");
    expect((await namesIn(settled)).sort()).toEqual([
      "Cluster/c",
      "Machine/gone",
      "Machine/m",
      `Namespace/${namespace}`,
      "Secret/bootstrap",
      "Secret/c-ca",
      "Secret/credentials",
      "TerraformCluster/c",
      `TerraformClusterIdentity/${namespace}`,
      "TerraformMachine/gone",
      "TerraformMachine/m",
    ]);
    // A run changes a status and some annotations, and neither is worth a copy.
    await machine.check("refresh");
    await machine.check("drift");
    const withBoth = await mark("checked");
    expect((await copies()).slice(0, 2)).toEqual([withBoth, settled]);
    await gone.destroy();
    const newest = await mark("last");
    const stateOf = (subject) => ({ ...subject.ref, cluster: "c" });
    await gone.until("its tombstone", async () => (await client.readStateIndex(stateOf(gone))).value.ended);

    await using second = await Sandbox.start([], MANAGER_FLAGS);
    await minio.install(second.kube);
    const site = Object.assign(new TestNamespace(), { sandbox: second, kube: second.kube, namespace, cloud });
    const owner = await client.readOwner(ref);
    const refused = async (message) => {
      const { code, stderr } = await ctl(site, ["recover", "c", "--yes"]);
      expect([code, stderr]).toEqual([1, expect.stringMatching(/^captf: .*\n$/)]);
      expect(stderr).toContain(message);
      expect([await client.readOwner(ref), await site.kube.get(secrets, site.key("c-ca"))]).toEqual([owner, undefined]);
    };
    /** Returns how to undo it. */
    const truncate = async (key) => {
      const { content } = await minio.bucket.get(key);
      await minio.bucket.put(key, content.subarray(0, -20));
      return () => minio.bucket.put(key, content);
    };

    await minio.setKeys(site.kube, { key: await generateIdentity() });
    await refused("is encrypted for another key");
    await minio.setKeys(site.kube, { key: minio.key });
    const [stateCopy] = (await client.readStateIndex(stateOf(machine))).value.copies;
    const mendState = await truncate(stateFolder(stateOf(machine)) + stateCopy.file);
    await refused(`${stateCopy.file} is cut short or damaged; to recover the rest, pass --allow-damaged`);
    expect(await mustCtl(site, ["recover", "c", "--allow-damaged", "--dry-run"])).toMatch(/waits until you restore/);
    await mendState();
    const mendObjects = await truncate(objectsFolder(ref) + newest.file);
    await refused(`with --copy ${(await copies())[1].file}`);
    await mendObjects();
    expect(await site.kube.get(namespaces, { name: namespace })).toBeUndefined();

    // A rebuild from Git, in which a MachineSet has chosen another name.
    await TestNamespace.create(second, { namespace, cloud });
    const [rebuilt, stranger] = [await site.cluster(), await site.machine({ name: "other" })];
    await rebuilt.reaches("StateStoreReady", "OwnedElsewhere");
    await stranger.until("its label", async () => (await stranger.get()).metadata.labels);
    await refused("(machine/other)");
    await rebuilt.destroy();

    const older = (await mustCtl(site, ["recover", "c", "--copy", early.file, "--dry-run"])).replace(/\s+/g, " ");
    expect(older).toContain(`tm/m in ${namespace} has a live state, and comes from the copy of ${newest.takenAt}`);
    expect(older).toContain(" Machine: (unset) -> m ");
    expect(older).toMatch(/stays paused, since .*: tm\/m has a live state, and is not in the copy.* resume it with/);

    // This copy still has the machine that was destroyed.
    const recover = ["recover", "c", "-n", namespace];
    const preview = (await mustCtl(site, [...recover, "--copy", withBoth.file, "--dry-run"])).replace(/\s+/g, " ");
    expect(preview).toContain("can still drain Nodes and remove etcd members");
    expect(preview).toContain(" Machine: (unset) -> m ");
    expect(preview).toMatch(/stays paused, since .*: tm\/gone was destroyed after the copy was taken/);

    // The old manager builds a machine between the preview and the takeover.
    let late: TestObject;
    const overtaken = await answering(site, recover, "y\n", async () => {
      late = await old.machine({ name: "late" });
      await late.ready();
      await late.until("its copy", async () => {
        const { copies, applying } = (await client.readStateIndex(stateOf(late))).value;
        return copies.length > 0 && !applying;
      });
      await mark("late");
    });
    expect(overtaken.text).toMatch(/what the store has of cluster\/c .* has changed .* stays paused until/);
    const twins = [cluster, machine, late].map((subject) => twinIn(site, subject));
    expect([(await twins[0].owner()).spec.paused, await twins[1].owner()]).toEqual([true, undefined]);
    using proxy = new FaultyProxy(second);
    proxy.intercept = async ({ method }, { pathname }) =>
      method === "PATCH" && pathname.endsWith("/machines/m")
        ? Response.json({ message: "etcd is away" }, { status: 503 })
        : undefined;
    expect((await ctl(site, [...recover, "--yes"], { KUBECONFIG: proxy.kubeconfig })).stderr).toContain(
      "only partly done",
    );
    const { spec, metadata: made } = await twins[0].owner();
    expect([spec.paused, (await client.readOwner(ref)).value.uid]).toEqual([true, made.uid]);
    expect((await twins[1].owner()).metadata.annotations[ANNOTATION.skipRemediation]).toBe("captf-recover");

    await mustCtl(site, [...recover, "--yes", "--wait"]);
    for (const twin of twins) {
      await twin.ready();
      expect(await twin.jobs("apply")).toEqual([]);
    }
    expect(twins.map((twin) => twin.cloudLog())).toEqual([["network"], ["first", "second"], ["first", "second"]]);
    const { metadata } = await twins[1].until("its health checks", async () => {
      const found = await twins[1].owner();
      return !found.metadata.annotations?.[ANNOTATION.skipRemediation] && found;
    });
    expect(metadata.managedFields.map(({ manager }) => manager)).not.toContain("captf-import");
    expect([await twinIn(site, gone).owner(), await twinIn(site, gone).get()]).toEqual([undefined, undefined]);
    expect((await site.kube.get(secrets, site.key("c-ca"))).data).toEqual({ "tls.key": btoa("the-authority") });
    expect((await audits(site)).map(({ reason }) => reason)).toContain("Recovered");
    expect(await mustCtl(site, ["recover", "-A"])).toContain("Nothing to do");
    await machine.annotate({ [ANNOTATION.run]: "refresh" });
    for (const subject of [cluster, machine]) await subject.reaches("StateStoreReady", "OwnedElsewhere");

    // All of its objects are there, so this only takes over.
    const back = await ctl(old, ["recover", "--yes"]);
    expect([back.code, back.stdout.includes("(unset)")]).toEqual([0, false]);
    expect((await client.readOwner(ref)).value.uid).toBe((await old.kube.get(clusters, old.key("c"))).metadata.uid);
    await cluster.reaches("StateStoreReady", "Owned");
    await twins[0].annotate({ [ANNOTATION.run]: "refresh" });
    await twins[0].reaches("StateStoreReady", "OwnedElsewhere");

    // As a restore of etcd leaves it: the same Cluster, without a machine that was made after the snapshot.
    await late.annotate({ [ANNOTATION.paused]: "true" });
    await late.reaches("Paused", "Paused");
    for (const [resource, key] of [
      [adapterOf(late.ref.kind).resource, old.key("late")],
      [late.ownerResource, late.ownerKey],
    ]) {
      // The way in which clusterctl removes an object and destroys nothing.
      await old.kube.patch(resource, key, { metadata: { annotations: { [ANNOTATION.deleteForMove]: "" } } });
      await old.kube.delete(resource, key);
      await old.kube.patch(resource, key, { metadata: { finalizers: null } }).catch(ignoring(404));
    }
    await mark("restored");
    const { findings } = JSON.parse((await ctl(old, ["doctor", "-o", "json"])).stdout);
    expect(findings).toContainEqual(
      expect.objectContaining({ status: "fail", message: expect.stringContaining("a live state of tm/late,") }),
    );
    const mended = (await mustCtl(old, [...recover, "--yes", "--wait"])).replace(/\s+/g, " ");
    expect(mended).toMatch(/stays paused, since .*: tm\/late has a live state, and had no object here/);
    const kept = await cluster.owner();
    expect([kept.spec.paused, kept.metadata.annotations?.[ANNOTATION.importing]]).toEqual([true, undefined]);
    expect([(await late.get()).kind, (await late.owner()).kind]).toEqual(["TerraformMachine", "Machine"]);
    expect(await mustCtl(old, recover)).toContain("Nothing to do");

    // The loss comes during a deletion.
    const hook = { annotations: { "pre-drain.delete.hook.machine.cluster.x-k8s.io/slow": "" } };
    for (const subject of [machine, late]) await subject.patchOwner({ metadata: hook });
    await cluster.patchOwner({ spec: { paused: null } });
    await old.kube.delete(clusters, old.key("c"));
    await mark("deleting");
    const deleting = (await mustCtl(site, [...recover, "--dry-run"])).replace(/\s+/g, " ");
    expect(deleting).toMatch(/stays paused, since cluster\/c was being deleted.* delete cluster\/c --wait=false/);
  });

  test("takes a cluster back from a management cluster that has since retained it", async () => {
    await using minio = await Minio.create();
    await using first = await Sandbox.start([], MANAGER_FLAGS);
    await using second = await Sandbox.start([], MANAGER_FLAGS);
    for (const { kube } of [first, second]) await minio.install(kube);
    const client = await minio.open(first.kube);
    const old = await TestNamespace.create(first);
    const cluster = await old.cluster({ spec: { deletionPolicy: "Retain" } });
    const index = async () => (await client.readStateIndex({ ...cluster.ref, cluster: "c" })).value;
    await cluster.ready();
    await cluster.until("its copy", async () => {
      const [{ copies, applying }, { serial }] = [await index(), await cluster.state()];
      return copies[0]?.serial === serial && !applying;
    });

    const site = await TestNamespace.create(second, { namespace: old.namespace, cloud: old.cloud });
    const twin = await site.cluster({ spec: { deletionPolicy: "Retain" } });
    await twin.reaches("StateStoreReady", "OwnedElsewhere");
    await mustCtl(site, ["recover", "c", "--yes", "--wait"]);
    await cluster.annotate({ [ANNOTATION.run]: "refresh" });
    await cluster.reaches("StateStoreReady", "OwnedElsewhere");
    await twin.destroy();
    await cluster.until("its tombstone", async () => (await index()).ended?.how === "retained");
    expect(await mustCtl(site, ["recover", "c"])).toContain("no live state");

    await applyRemedy(cluster, "OwnedElsewhere");
    await cluster.until("a live state", async () => !(await index()).ended);
    await cluster.reaches("StateStoreReady", "Owned");
    expect([cluster.cloudLog(), (await cluster.jobs("apply")).length]).toEqual([["network"], 1]);
  });
});
