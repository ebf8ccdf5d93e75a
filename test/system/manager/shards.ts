import { expect } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { addons } from "../../../lib/api/addons.ts";
import { ANNOTATION, LABEL } from "../../../lib/api/keys.ts";
import { API_VERSION, identities, terraformPolicies } from "../../../lib/api/kinds.ts";
import { previews } from "../../../lib/api/schemas/preview.ts";
import { StoredAddonRecord } from "../../../lib/controllers/addon/records.ts";
import { CAPI_API, clusters } from "../../../lib/kinds/capi.ts";
import { ADAPTERS, adapterOf } from "../../../lib/kinds/index.ts";
import { jobs, leases, namespaces, rbacRoles, secrets } from "../../../lib/kube/builtin.ts";
import { Informer } from "../../../lib/kube/informer.ts";
import { applyAll } from "../../../lib/kube/manifests.ts";
import { createCaches } from "../../../lib/observe/caches.ts";
import { observePreview } from "../../../lib/observe/preview.ts";
import { packState } from "../../../lib/state/codec.ts";
import { backendLabels } from "../../../lib/state/parts.ts";
import { readState } from "../../../lib/state/read.ts";
import { readRecord, writeRecord } from "../../../lib/state/records.ts";
import { writeState } from "../../../lib/state/write.ts";
import { DEFAULT_SETTINGS } from "../../../lib/workspace/default-settings.ts";
import { previewCredentialsName } from "../../../lib/workspace/preview/resources.ts";
import { lockName, mirrorName } from "../../../lib/workspace/resources/names.ts";
import { ClusterPair } from "../../support/addons.ts";
import { seriesOf } from "../../support/coverage.ts";
import { goApply, goFiles, goInputs, MACHINE_VALUES, PAUSED, resume } from "../../support/go-provider.ts";
import { startManager } from "../../support/manager.ts";
import { Minio } from "../../support/minio.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { CAPTF, run, scratch } from "../../support/programs.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

const SHARDS = ["a", "b", "c", "d"];
const inShard = (shard) => ({ labels: { [LABEL.watchFilter]: shard } });

/** The shards that the object's resources are labelled for. */
async function labelledFor(subject) {
  const owned = await Promise.all([secrets, leases, rbacRoles, jobs].map((resource) => subject.owned(resource)));
  return [...new Set(owned.flat().map(({ metadata }) => metadata.labels[LABEL.shard] ?? "none"))].join();
}

const arrivesIn = (subject, shard) =>
  subject.until(`its resources to be in ${shard}`, async () => (await labelledFor(subject)) === shard);

async function atRest(subject) {
  await subject.ready();
  return subject.until("its backup", async () => {
    const { metadata, status } = await subject.get();
    const idle = !metadata.annotations[ANNOTATION.blockMove] && !status.activeJob;
    const backedUp = status.stateBackups?.[0]?.serial === status.observedStateSerial;
    return idle && backedUp && status;
  });
}

test("four shards split a cluster, hand objects over at rest and in an apply, and delete it in order", async () => {
  const ns = await TestNamespace.create("unmanaged");
  const { kube, namespace } = ns;
  const machine = (name, shard, options = {}) =>
    ns.machine({ name, metadata: inShard(shard), ownerMetadata: inShard(shard), ...options });
  const identity = { name: namespace };
  const mirror = () => kube.get(secrets, ns.key(mirrorName(namespace)));
  const home = async () => (await kube.get(namespaces, { name: namespace })).metadata;

  // What a manager without a filter leaves has no shard's label, like all that the first release made.
  const cluster = await ns.cluster({ metadata: inShard("a") });
  const old = await machine("old", "b");
  {
    await using _unfiltered = await startManager(ns);
    await atRest(old);
  }
  const { stateBackups } = (await old.get()).status;
  expect([await labelledFor(cluster), await labelledFor(old), stateBackups.length > 0]).toEqual(["none", "none", true]);
  const shared = async () => [(await mirror())?.metadata.uid, (await home()).resourceVersion];
  const sharedBefore = await shared();

  const stop = new AbortController();
  await using stack = new AsyncDisposableStack();
  stack.defer(() => stop.abort());
  const seen = new Informer(kube, old.resource, { namespace });
  const backupsShown = new Set();
  seen.onChange((_, after) => after?.metadata.name === "old" && backupsShown.add(after.status.stateBackups?.length));
  void seen.run(stop.signal, console.error);
  await seen.synced;

  const managers = await Promise.all(
    SHARDS.map(async (shard) => stack.use(await startManager(ns, [`--watch-filter=${shard}`, "--max-active-jobs=1"]))),
  );
  const eachShard = (series) =>
    Promise.all(managers.map(async (manager) => seriesOf(await manager.metrics()).get(series) ?? 0));
  const holds = (resource, counts) => {
    const cached = () => eachShard(`captf_cached_objects{resource="${resource}"}`);
    return until(`${counts} ${resource}`, async () => Bun.deepEquals(await cached(), counts), cached);
  };
  await Promise.all([arrivesIn(cluster, "a"), arrivesIn(old, "b")]);

  // These wait for bootstrap data, and so cost no Job.
  const idle = SHARDS.flatMap((shard) => [1, 2, 3].map((index) => [`idle-${shard}${index}`, shard]));
  for (const [name, shard] of idle) await machine(name, shard, { owner: { bootstrap: { dataSecretName: "later" } } });

  // Its Machine is in no shard, and its cluster in another.
  const moving = await machine("moving", "c", { ownerMetadata: {}, files: ["hold-create"] });
  await moving.runnerAt("create");
  expect(await labelledFor(moving)).toBe("c");
  await holds("terraformmachines", [3, 4, 4, 3]);
  await holds("machines", [3, 4, 3, 3]);
  await holds("roles", [1, 1, 1, 0]);
  await moving.patch({ metadata: inShard("d") });
  await until("d to follow the run", () => /Decided.*TerraformMachine\/\S+\/moving/.test(managers[3].log()));

  // The one slot of c is still taken, and d has its own. The rule's failure is listed by d, and left there by the others.
  const rules = [{ name: "broken", action: "Warn", when: "plan.nothing == 1", message: "Broken." }];
  const policySpec = { namespaces: { list: [namespace] }, objectSelector: { matchLabels: { checked: "true" } }, rules };
  await applyAll(kube, [{ apiVersion: API_VERSION, kind: "TerraformPolicy", metadata: identity, spec: policySpec }]);
  stack.defer(() => kube.delete(terraformPolicies, identity));
  const policy = () => kube.get(terraformPolicies, identity);
  const checked = await machine("checked", "d", { metadata: { labels: { ...inShard("d").labels, checked: "true" } } });
  const queued = await machine("queued", "c");
  await checked.reaches("ApplyJobSucceeded", "PolicyFailed");
  await checked.annotate({ [ANNOTATION.paused]: "" });
  const failing = await until("the policy's failure", async () => {
    const found = await policy();
    return found.status?.failures && found;
  });
  await until("c to queue it", () => /Decided.*\/queued.*WaitingForJobSlot/.test(managers[2].log()));
  expect([await queued.jobs(), await labelledFor(moving)]).toEqual([[], "c"]);
  await queued.destroy();

  moving.remove("hold-create");
  await atRest(moving);
  await arrivesIn(moving, "d");
  const applies = `captf_jobs_total{kind="TerraformMachine",op="apply",result="succeeded"}`;
  expect(await eachShard(applies)).toEqual([0, 0, 0, 1]);
  expect([moving.cloudLog(), (await moving.jobs("apply")).length]).toEqual([["first", "second"], 1]);
  expect((await policy()).metadata.resourceVersion).toBe(failing.metadata.resourceVersion);
  await checked.annotate({ [ANNOTATION.paused]: null });
  await checked.destroy();

  // At rest, nothing runs, and the former shard takes nothing for left behind.
  const names = async () =>
    (await Promise.all([secrets, leases, rbacRoles, jobs].map((resource) => old.owned(resource))))
      .flat()
      .map(({ metadata }) => `${metadata.name} ${metadata.uid}`);
  const before = await names();
  await old.patch({ metadata: inShard("c") });
  await arrivesIn(old, "c");
  await holds("roles", [1, 0, 1, 1]);
  const jobCounts = await Promise.all([cluster, old, moving].map(async (subject) => (await subject.jobs()).length));
  await holds("jobs", jobCounts.toSpliced(1, 0, 0));
  // Every shard has the mirror and the bootstrap Secret.
  const secretCounts = await Promise.all(
    [cluster, old, moving].map(async (one) => (await one.secretNames()).length + 2),
  );
  await holds("secrets", secretCounts.toSpliced(1, 0, 2));
  expect([await names(), old.cloudLog(), [...backupsShown]]).toEqual([
    before,
    ["first", "second"],
    [stateBackups.length],
  ]);

  // A manager without a filter starts each run with such a write, and the shard must then look for its Job.
  const stored = await readRecord(kube, old.ref);
  const rewritten = await writeRecord(kube, { ...old.ref, cluster: "c" }, stored, { record: stored.record, blobs: {} });
  expect([stored, rewritten].map(({ metadata }) => metadata.labels[LABEL.shard])).toEqual(["c", undefined]);
  await arrivesIn(old, "c");

  // A workstation's backend creates a lock with its own labels alone.
  const lock = ns.key(lockName(old.ref));
  await kube.delete(leases, lock);
  await kube.create(leases, {
    metadata: { ...lock, labels: backendLabels(old.ref) },
    spec: { holderIdentity: "laptop" },
  });
  await old.reaches("StateReadable", "StateLocked");
  const caches = createCaches(kube, ADAPTERS, namespace, "c");
  const target = { adapter: adapterOf(old.ref.kind), object: await old.get() };
  const { current } = await observePreview({ kube, caches, settings: DEFAULT_SETTINGS, now: Date.now }, target, {});
  expect(current.lock.is).toBe("foreign");
  await kube.patch(leases, lock, { spec: { holderIdentity: null } });
  await old.reaches("StateReadable", "StateRead");

  // What a shard that is gone has made for a preview goes when that has ended.
  const left = [
    [secrets, "left"],
    [secrets, previewCredentialsName("left")],
    [rbacRoles, "left"],
  ];
  for (const [resource, name] of left)
    await kube.create(resource, {
      metadata: { ...ns.key(name), labels: { [LABEL.managed]: "true", [LABEL.shard]: "e" } },
    });
  await kube.create(previews, { metadata: ns.key("p"), spec: { target: { kind: "TerraformCluster", name: "none" } } });
  await until("the preview to end", async () => (await kube.get(previews, ns.key("p"))).status?.phase === "Failed");
  await kube.patch(previews, ns.key("p"), { status: { job: "left" } }, "status");
  for (const [resource, name] of left)
    await until(`${name} to go`, async () => !(await kube.get(resource, ns.key(name))));

  // An add-on's command is handed over too. Its workload cluster is the sandbox itself.
  const pair = Object.assign(new ClusterPair(), { ns, workload: ns.sandbox });
  await ns.apply(CAPI_API, "Cluster", { name: "other" }, { spec: { paused: false } });
  await pair.initialize("other");
  const dir = scratch();
  const applyCmd = { args: ["sh", "-c", "echo ran >> log; until [ -e end ]; do sleep 0.2; done"], dir };
  const addon = await pair.addon({ clusterName: "other", commandImage: "sandbox.local/empty:v1", applyCmd });
  // A Job that the record names may be about to exist. This one's grace outlasts the test, until its start is moved back.
  const record = await StoredAddonRecord.read(kube, await addon.get());
  const claimAt = (startedAt) =>
    record.write({ ...record.value, open: { action: "apply", hash: "", job: "starting", startedAt } });
  await claimAt(Date.now() + 3_600_000);
  await addon.patch({ metadata: inShard("c") });
  expect((await addon.reaches("Ready", "JobRunning")).message).toContain("The Job starting ");
  await claimAt(0);
  await addon.patch({ metadata: inShard("b") });
  await addon.until("its command", () => existsSync(join(dir, "log")));
  await addon.patch({ metadata: inShard("a") });
  expect(await eachShard('captf_jobs_active{kind="KubernetesApply",op="apply"}')).toEqual([0, 1, 0, 0]);
  writeFileSync(join(dir, "end"), "");
  await addon.ready();
  expect(await eachShard('captf_addon_runs_total{action="apply",result="succeeded"}')).toEqual([1, 0, 0, 0]);
  expect(readFileSync(join(dir, "log"), "utf8")).toBe("ran\n");

  // A set takes its add-ons along.
  await kube.patch(clusters, ns.key("other"), { metadata: { labels: { set: "s" } } });
  const yaml = JSON.stringify({ apiVersion: "v1", kind: "ConfigMap", metadata: ns.key("from-set") });
  const set = await pair.set({ clusterSelector: { matchLabels: { set: "s" } }, template: { spec: { yaml } } });
  await set.patch({ metadata: inShard("a") });
  await set.ready();
  await set.patch({ metadata: inShard("d") });
  await until("its add-on to follow", async () => {
    return (await kube.get(addons, ns.key("s-other"))).metadata.labels[LABEL.watchFilter] === "d";
  });

  // The cluster's shard now has none of its machines, and b has nothing at all.
  for (const [name] of idle) await kube.delete(old.ownerResource, ns.key(name));
  await holds("terraformmachines", [0, 0, 1, 1]);
  await kube.delete(identities, identity);
  await kube.delete(cluster.resource, cluster.key);
  expect((await cluster.reaches("DeletionBlocked", "DependentsExist")).message).toContain("2 left");
  expect([await cluster.jobs("destroy"), await shared()]).toEqual([[], sharedBefore]);
  expect(await kube.get(identities, identity)).toBeDefined();

  await cluster.destroy();
  expect([old, moving].map((subject) => subject.has("first"))).toEqual([false, false]);
  await until("what the shards share to go", async () => {
    return (
      !(await mirror()) && !(await kube.get(identities, identity)) && !(await home()).annotations?.[ANNOTATION.inUse]
    );
  });
  expect(managers.flatMap((manager) => manager.log().match(/.*A reconcile failed.*/g) ?? [])).toEqual([]);
});

test("shards of a Cluster without a label adopt from the Go provider, and build once the store has the objects", async () => {
  await using sandbox = await Sandbox.start(["--no-manager"]);
  await using minio = await Minio.create();
  const ns = await TestNamespace.create(sandbox);
  await ns.externalCluster();
  const adopted = await ns.machine({ metadata: { ...PAUSED, ...inShard("a") } });
  const files = goFiles(adopted, { ...MACHINE_VALUES, cloud: adopted.cloud });
  await goApply(adopted, "machine", files);
  await goInputs(adopted, "captf-inputs-m-m", files, { applied: "true" });
  await resume(adopted);
  await minio.install(ns.kube);

  await using _a = await startManager(ns, ["--watch-filter=a"]);
  await using _b = await startManager(ns, ["--watch-filter=b"]);
  const built = await Promise.all(["a", "b"].map((name) => ns.machine({ name, metadata: inShard(name) })));
  await Promise.all([adopted.reaches("DriftDetected", "NoDrift"), ...built.map((machine) => machine.ready())]);
  await arrivesIn(adopted, "a");
  expect([await adopted.jobs("apply"), adopted.cloudLog()]).toEqual([[], ["first", "second"]]);
  const archive = await minio.open(ns.kube);
  for (const { ref } of [adopted, ...built])
    await until(
      `a copy of ${ref.name}`,
      async () => (await archive.readStateIndex({ ...ref, cluster: "c" })).value?.copies[0],
    );

  // A pause keeps the state out of its new shard's cache. An annotation stands in for the sync period.
  const [paused] = built;
  await atRest(paused);
  await paused.annotate({ [ANNOTATION.paused]: "" });
  await paused.patch({ metadata: inShard("b") });
  const { raw, inputsHash } = await paused.state();
  const ref = { ...paused.ref, cluster: "c", shard: "a" };
  for (const serial of [100, 101]) {
    const packed = await packState(Buffer.from(JSON.stringify({ ...JSON.parse(raw), serial })));
    await writeState(ns.kube, ref, await readState(ns.kube, ref), { packed, inputsHash });
    await paused.annotate({ serial: String(serial) });
    await until(
      `a copy of ${serial}`,
      async () => (await archive.readStateIndex(ref)).value.copies[0].serial === serial,
    );
  }
  expect(await labelledFor(paused)).toBe("a");
});

test("a watch filter that would read as a wider selector is refused", async () => {
  const refused = await run([CAPTF, "manager", "--watch-filter=a,b", `--kubeconfig=${join(scratch(), "none")}`]);
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("must be one label value") });
});
