import { describe, expect } from "bun:test";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { secrets } from "../../../lib/kube/builtin.ts";
import { startManager } from "../../support/manager.ts";
import { TestNamespace, TestObject } from "../../support/namespace.ts";
import { sandboxFor } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";

/** Copies as clusterctl does: paused, owners first, with no status, and with owner references to the new UIDs. */
async function copy(source, subjects) {
  const target = await TestNamespace.create(await sandboxFor("unmanaged"), {
    namespace: source.namespace,
    cloud: source.cloud,
  });
  const uids = new Map();
  const carry = async (
    resource,
    { status: _, metadata: { name, namespace, labels, annotations, finalizers, uid, ownerReferences }, ...rest },
  ) => {
    const owners = ownerReferences?.map((owner) => ({ ...owner, uid: uids.get(owner.uid) }));
    const created = await target.kube.create(resource, {
      ...rest,
      metadata: { name, namespace, labels, annotations, finalizers, ownerReferences: owners },
    });
    uids.set(uid, created.metadata.uid);
  };
  const manager = await startManager(target);
  for (const subject of subjects) {
    await carry(subject.ownerResource, await subject.owner());
    await carry(subject.resource, await subject.get());
  }
  const moved = subjects.map(({ ref, ownerResource, ownerKey, cloud }) =>
    Object.assign(new TestObject(target, ref.kind, ref.name, ownerResource, ownerKey.name), { cloud }),
  );
  // The Secrets come last here, which is the worst case: the manager sees the objects without them.
  await moved.at(-1).reaches("Paused", "Paused");
  const { items } = await source.kube.list(secrets, {
    namespace: source.namespace,
    labelSelector: "clusterctl.cluster.x-k8s.io/move",
  });
  for (const secret of items) await carry(secrets, secret);
  return { moved, [Symbol.asyncDispose]: manager[Symbol.asyncDispose] };
}

describe.concurrent("a move", () => {
  test("starts no apply, and a later deletion destroys everything", async () => {
    const source = await TestNamespace.create();
    const { cluster, pool } = await source.examplePool();
    await cluster.patch({ spec: { writeOutputsToSecret: { name: "out", outputs: ["exports"] } } });
    const machine = await source.machine();
    const subjects = [cluster, pool, machine];
    const before = await Promise.all(subjects.map((subject) => subject.ready()));
    await cluster.patchOwner({ spec: { paused: true } });
    for (const subject of subjects)
      await subject.until(
        "its rest",
        async () => (await subject.condition("Paused")).status === "True" && !(await subject.get()).status.activeJob,
      );
    await using target = await copy(source, subjects);
    for (const subject of subjects.toReversed()) {
      await subject.annotate({ "clusterctl.cluster.x-k8s.io/delete-for-move": "" });
      await source.kube.delete(subject.resource, subject.key);
      await subject.patch({ metadata: { finalizers: null } });
    }

    const [newCluster] = target.moved;
    await newCluster.patchOwner({ spec: { paused: false } });
    for (const [index, subject] of target.moved.entries()) {
      const { metadata, spec, status } = await subject.ready();
      expect(metadata.uid).not.toBe(before[index].metadata.uid);
      expect([spec, status.source, status.initialization]).toEqual([
        before[index].spec,
        before[index].status.source,
        { provisioned: true },
      ]);
      expect(status.exports).toEqual(before[index].status.exports);
      expect((await subject.check("drift")).lastRun.drift).toEqual({ add: 0, change: 0, destroy: 0 });
      expect(await subject.jobs("apply")).toEqual([]);
      expect((await subject.events()).filter(({ type }) => type === "Warning")).toEqual([]);
    }
    await newCluster.reaches("OutputsWritten", "OutputsWritten");
    await newCluster.destroy();
    const left = readdirSync(join(source.cloud, source.namespace), { recursive: true }).filter((name) =>
      name.endsWith(".json"),
    );
    expect([left, existsSync(join(machine.cloud, "first")), machine.cloudLog()]).toEqual([
      [],
      false,
      ["first", "second"],
    ]);
  });

  test("that copies a state in mid-apply holds the object, since the run goes on where it was", async () => {
    const source = await TestNamespace.create();
    const cluster = await source.cluster({ files: ["hold-create"] });
    await cluster.runnerAt("create");
    await cluster.patchOwner({ spec: { paused: true } });
    await using target = await copy(source, [cluster]);
    cluster.remove("hold-create");
    const [moved] = target.moved;
    await moved.patchOwner({ spec: { paused: false } });
    await moved.reaches("ApplyJobSucceeded", "Held");
    expect((await moved.event("OrphansPossible")).message).toContain("moved or restored during its apply");
    expect(await moved.jobs()).toEqual([]);
  });
});
