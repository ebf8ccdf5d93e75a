import { expect } from "bun:test";
import { createHash } from "node:crypto";
import { finalizerOf, LABEL } from "../../../lib/api/keys.ts";
import { jobs, secrets } from "../../../lib/kube/builtin.ts";
import {
  CLUSTER_VALUES,
  GO_HASH,
  goApply,
  goFiles,
  goInputs,
  goLabels,
  MACHINE_VALUES,
  MEMBER_VALUES,
  PAUSED,
  resume,
} from "../../support/go-provider.ts";
import { startManager } from "../../support/manager.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";

test("a cluster of the Go provider with a long name waits for its Job, and then for the approval of a change", async () => {
  const ns = await TestNamespace.create();
  const name = "long".repeat(62);
  const cluster = await ns.cluster({ name, metadata: PAUSED, variables: { note: "edited meanwhile" } });
  const files = goFiles(cluster, { ...CLUSTER_VALUES, cloud: cluster.cloud });
  await goApply(cluster, "cluster", files);
  const cut = `${`captf-inputs-c-${name}`.slice(0, 236)}-${createHash("sha256").update(name).digest("hex").slice(0, 16)}`;
  await goInputs(cluster, cut, files, { applied: "true" });
  const pod = { restartPolicy: "Never", containers: [{ name: "source", image: "sandbox.local/cluster:v1" }] };
  const metadata = { ...ns.key("still-running"), labels: goLabels(cluster) };
  await ns.kube.create(jobs, { metadata, spec: { suspend: true, template: { spec: pod } } });
  await resume(cluster);
  await cluster.until("the wait to be logged", () =>
    ns.sandbox
      .managerLog()
      .split("\n")
      .some((line) => line.includes("a Job of the Go provider") && line.includes(ns.namespace)),
  );
  expect(await cluster.secretNames()).toEqual([]);
  await ns.kube.delete(jobs, metadata);

  const plan = await cluster.offered();
  expect(plan).toMatchObject({ add: 0, destroy: 0 });
  expect((await cluster.condition("ApplyJobSucceeded")).message).toContain("adopted from the Go provider");
  expect([(await cluster.condition("Ready")).status, await cluster.jobs("apply")]).toEqual(["True", []]);
  expect(await ns.kube.get(secrets, ns.key(cut))).toBeUndefined();
  await cluster.annotate({ "captf.io/approve-plan": plan.planHash });
  await cluster.ready();
  await cluster.destroy();
  expect([cluster.has("network"), await cluster.secretNames()]).toEqual([false, []]);
});

test("a pool of the Go provider stays Ready while its new size waits for approval", async () => {
  const ns = await TestNamespace.create();
  const { cluster, pool } = await ns.examplePool({ metadata: PAUSED });
  const clusterFiles = goFiles(cluster, { ...CLUSTER_VALUES, directory: ns.cloud });
  await goApply(cluster, "example-cluster", clusterFiles);
  await goInputs(cluster, "captf-inputs-c-c", clusterFiles, { applied: "true" });
  const files = goFiles(pool, {
    ...MEMBER_VALUES,
    captf_cluster_outputs: (await cluster.state()).outputs.exports,
    machinepool_name: "p",
    failure_domains: [],
    node_labels: { tier: "spot" },
    cluster_failure_domains: (await cluster.state()).outputs.failure_domains.map(({ name }) => name).sort(),
    autoscaling: { enabled: false, min: 0, max: 0 },
    replicas: 1,
  });
  await goApply(pool, "example-pool", files);
  await goInputs(pool, "captf-inputs-mp-p", files, { applied: "true" });
  await resume(pool, cluster);
  const plan = await pool.offered();
  expect([(await pool.condition("Ready")).status, await pool.jobs("apply")]).toEqual(["True", []]);
  expect((await pool.get()).spec.providerIDList).toHaveLength(1);
  await pool.annotate({ "captf.io/approve-plan": plan.planHash });
  await pool.until("two members", async () => (await pool.get()).spec.providerIDList.length === 2);
  expect(await pool.events("ReconcileFailed")).toEqual([]);
});

test("no machine of the Go provider is built again: lost, interrupted, retained, being deleted or without inputs", async () => {
  const ns = await TestNamespace.create();
  await ns.externalCluster();
  const machineOf = async (name, annotations, { state = true, metadata = {} } = {}) => {
    const machine = await ns.machine({ name, metadata: { ...PAUSED, finalizers: [finalizerOf("TerraformMachine")] } });
    const files = goFiles(machine, { ...MACHINE_VALUES, machine_name: name, cloud: machine.cloud });
    const marks = (labels) => (metadata.labels ? { ...metadata, labels: { ...labels, ...metadata.labels } } : {});
    if (state) await goApply(machine, "machine", files, marks({}));
    if (annotations) await goInputs(machine, `captf-inputs-m-${name}`, files, annotations, marks(goLabels(machine)));
    return machine;
  };
  const applied = { applied: "true" };
  const lost = await machineOf("lost", applied, { state: false });
  const begun = await machineOf("begun", { "interrupted-apply": "the-old-job" }, { state: false });
  const retained = await machineOf("retained", applied, {
    metadata: { labels: { [LABEL.retainedFrom]: "an-earlier-uid" }, ownerReferences: undefined },
  });
  const deleted = await machineOf("deleted", applied);
  const local = await machineOf("local", { "identity-kind": "Secret" }, { state: false });
  const bare = await machineOf("bare");
  await deleted.delete();
  await deleted.until("its deletion to begin", async () => (await deleted.get()).metadata.deletionTimestamp);
  await resume(lost, begun, retained, deleted, local, bare);

  await lost.reaches("StateReadable", "StateLost");
  expect((await begun.reaches("ApplyJobSucceeded", "ApplyOutcomeUnknown")).message).toContain("the-old-job");
  await retained.reaches("StateReadable", "RetainedStateFound");
  await retained.patch({ spec: { adoptRetainedState: true } });
  await retained.reaches("DriftDetected", "NoDrift");
  await bare.reaches("DriftDetected", "DriftReported");
  expect((await local.event("AdoptedFromGoProvider")).message).toContain("named a Secret");
  expect((await local.get()).metadata.annotations).toContainKey("captf.io/hold");
  await deleted.gone();
  expect(deleted.has("first")).toBe(false);
  for (const machine of [lost, begun, retained, bare]) expect(await machine.jobs("apply")).toEqual([]);
  expect((await retained.state()).inputsHash).toBe(GO_HASH);
});

test("--cluster-max-active-jobs caps a cluster until that sets a cap of its own", async () => {
  const first = await loneMachine("unmanaged", { files: ["hold-create"] });
  await using _manager = await startManager(first.ns, ["--cluster-max-active-jobs=1"]);
  await first.runnerAt("create");
  const second = await first.ns.machine({ name: "second" });
  const { message } = await second.reaches("ApplyJobSucceeded", "WaitingForJobSlot");
  expect(message).toContain("--cluster-max-active-jobs, which is 1");
  await first.ns.externalCluster({ maxActiveJobs: 2 });
  await second.ready();
  first.remove("hold-create");
  await first.ready();
});
