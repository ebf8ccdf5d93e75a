import { describe, expect } from "bun:test";
import { gzipSync } from "node:zlib";
import { API_VERSION, GROUP, identities } from "../../../lib/api/kinds.ts";
import { CAPI_API, machines } from "../../../lib/kinds/capi.ts";
import { pods, secrets } from "../../../lib/kube/builtin.ts";
import { tryLock } from "../../../lib/state/lock.ts";
import { partSecret, statePartMeta } from "../../../lib/state/parts.ts";
import { backupName, inputsName, stateName } from "../../../lib/workspace/resources/names.ts";
import { BULKY, overwrite, RESTORE, serials } from "../../support/backups.ts";
import { mustCtl } from "../../support/ctl.ts";
import { publish } from "../../support/images.ts";
import { startManager } from "../../support/manager.ts";
import { forceDelete, loneMachine, TestNamespace, TestObject } from "../../support/namespace.ts";
import { applyRemedy, editor, explained, fileWith } from "../../support/remedies.ts";
import { MANAGER_FLAGS, Sandbox } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";
import { lockInfo, stateText } from "../../support/states.ts";

const HOLD = { "captf.io/hold": "" };
const VARIABLES = { "captf.io/variables": "true" };
const manifest = (apiVersion, kind, metadata, spec) => ({ FILE: fileWith({ apiVersion, kind, metadata, spec }) });
const own = (kind, name) => ({ apiGroup: GROUP, kind, name });

async function readyCluster(options = BULKY, where = "tofu") {
  const cluster = await (await TestNamespace.create(where)).cluster(options);
  await cluster.ready();
  return cluster;
}

describe.concurrent("explain's command ends", () => {
  test("each thing that a new machine lacks, in turn", async () => {
    const ns = await TestNamespace.create();
    const machine = new TestObject(ns, "TerraformMachine", "m", machines);
    const variablesFrom = [{ configMapRef: { name: "settings" }, format: "JSON" }];
    const spec = { source: { image: "sandbox.local/machine:v1" }, variables: { cloud: machine.cloud }, variablesFrom };
    await ns.apply(API_VERSION, "TerraformMachine", { name: "m", annotations: HOLD }, { spec });
    await ns.apply(CAPI_API, "Cluster", { name: "c" }, { spec: { infrastructureRef: own("TerraformCluster", "c") } });
    const owner = {
      clusterName: "c",
      bootstrap: { dataSecretName: "later" },
      infrastructureRef: own("TerraformMachine", "m"),
    };
    await applyRemedy(machine, "WaitingForOwner", { fill: manifest(CAPI_API, "Machine", { name: "m" }, owner) });

    const cluster = new TestObject(ns, "TerraformCluster", "c");
    cluster.write("bulk");
    const infrastructure = {
      ...BULKY.spec,
      identityRef: { name: ns.namespace },
      variables: { cloud: cluster.cloud },
    };
    await applyRemedy(machine, "WaitingForClusterInfrastructure", {
      fill: manifest(API_VERSION, "TerraformCluster", { name: "c" }, infrastructure),
    });
    await applyRemedy(machine, "WaitingForBootstrapData", { fill: { FILE: fileWith("#cloud-config") } });
    await applyRemedy(machine, "VariablesSourceNotFound", { fill: { FILE: fileWith("size=broken\n") } });
    await applyRemedy(machine, "VariablesInvalid", { env: editor('s/size: broken/size: "2"/') });
    await machine.patchOwner({ spec: { infrastructureRef: { name: "another" } } });
    await applyRemedy(machine, "OwnerMismatch");
    await cluster.kube.patch(machine.resource, machine.key, {
      metadata: { annotations: { "cluster.x-k8s.io/paused": "" } },
    });
    await applyRemedy(machine, "Paused");
    await applyRemedy(machine, "Held");
    await machine.ready();
    await applyRemedy(cluster, "WaitingForEndpoint", { fill: { HOST: "api.example.test" } });
  });

  test("each thing that keeps a cluster from its credentials, named as the root of its machine's wait", async () => {
    const ns = await TestNamespace.create();
    const name = `${ns.namespace}-late`;
    const jobs = { serviceAccountName: "shared" };
    const cluster = await ns.cluster({ ...BULKY, spec: { ...BULKY.spec, identityRef: { name }, jobs } });
    const machine = await ns.machine({ metadata: { annotations: HOLD } });
    expect((await explained(machine, "IdentityNotFound")).chain).toMatchObject([
      { object: "tm/m", reason: "WaitingForClusterInfrastructure", waitsFor: "cluster" },
      { object: "tc/c", waitsFor: "person" },
    ]);
    await ns.secret(`captf-creds-${name}`, { mine: "precious" });
    await ns.apply("v1", "ServiceAccount", { name: "shared" });
    const spec = { secretRef: ns.key("late"), allowedNamespaces: { list: ["another"] } };
    await applyRemedy(machine, "IdentityNotFound", { fill: manifest(API_VERSION, identities.kind, { name }, spec) });
    await applyRemedy(machine, "NamespaceNotAllowed");
    await applyRemedy(machine, "SecretNotFound", { fill: { FILE: fileWith("TOKEN=late\n") } });
    await applyRemedy(machine, "ServiceAccountNotOptedIn");
    await applyRemedy(machine, "MirrorFailed");
    await cluster.ready();
    expect((await ns.kube.get(identities, { name })).spec.allowedNamespaces.list).toEqual(["another", ns.namespace]);
  });

  test("each thing that keeps a Job from starting", async () => {
    const ns = await TestNamespace.create();
    const jobs = { serviceAccountAnnotations: { "not a key": "x" }, caBundleRef: { name: "roots" } };
    await ns.secret("bulk", { note: "x".repeat(1_010_000) }, VARIABLES);
    const spec = {
      source: { image: "sandbox.local/absent:v1" },
      jobs,
      variablesFrom: [{ secretRef: { name: "bulk" } }],
    };
    const cluster = await ns.cluster({ ...BULKY, spec });
    await applyRemedy(cluster, "InputsTooLarge", { env: editor("s/note: .*/note: eA==/") });
    await applyRemedy(cluster, "RBACFailed", { env: editor("s/not a key/key/") });
    await applyRemedy(cluster, "JobRejected", {
      first: () => cluster.patch({ spec: { jobs: { caBundleRef: null } } }),
    });
    await applyRemedy(cluster, "ImagePullFailed", { pick: /patch/, fill: { IMAGE: "sandbox.local/empty:v1" } });
    await applyRemedy(cluster, "ImageInvalid", { fill: { IMAGE: BULKY.spec.source.image } });
    await cluster.ready();
  });

  test("each way in which a plan waits, and drift", async () => {
    const cluster = await readyCluster({ variables: { locked: true } });
    await cluster.setVariables({ name: "two" });
    await applyRemedy(cluster, "DestructivePlanBlocked");
    await cluster.ready();
    cluster.write("locked");
    await cluster.check("drift");
    await applyRemedy(cluster, "DriftJobFailed", { first: () => cluster.remove("locked") });
    cluster.remove("network");
    await cluster.annotate({ "captf.io/run": "drift" });
    await applyRemedy(cluster, "DriftReported");
    await cluster.reaches("DriftDetected", "NoDrift");

    await cluster.patch({ spec: { applyPolicy: "Manual", variables: { note: "reviewed" } } });
    await applyRemedy(cluster, "PlanAwaitingApproval", { first: () => cluster.write("trigger", "changed meanwhile") });
    await applyRemedy(cluster, "PlanChanged");
    await cluster.ready();
    expect([cluster.read("network"), (await cluster.state()).outputs.exports]).toEqual(["two", { note: "reviewed" }]);
  });

  test("a failed apply, each bad health, and a destroy that only another image can do", async () => {
    const ns = await TestNamespace.create("unmanaged");
    await using _manager = await startManager(ns, ["--retry-base-delay=1h"]);
    await ns.externalCluster();
    const machine = await ns.machine({
      spec: { source: { image: publish(ns, "machine", "v1").image } },
      files: ["fail-create"],
    });
    await applyRemedy(machine, "ApplyFailed", { first: () => machine.remove("fail-create") });
    await machine.ready();
    for (const [state, reason] of [
      ["running", "InstanceUnhealthy"],
      ["degraded", "InstanceDegraded"],
      ["stopped", "InstanceStopped"],
    ]) {
      machine.write("health", JSON.stringify({ state, healthy: false }));
      await machine.check("refresh");
      await applyRemedy(machine, reason, { first: () => machine.remove("health") });
      await machine.ready();
    }
    machine.write("health", '{"state": "terminated", "healthy": false}');
    machine.write("fail-destroy");
    await machine.check("refresh");
    await applyRemedy(machine, "InstanceTerminated");

    const { digest } = publish(ns, "machine", "fixed", (text) => text.replace("[ ! -e fail-destroy ]", "true"));
    await applyRemedy(machine, "DestroyFailed", { pick: / pin /, fill: { DIGEST: digest } });
    await machine.gone();
    expect(machine.has("first")).toBe(false);
  });

  test("a deadline that is too short for an apply, or for a check", async () => {
    const ns = await TestNamespace.create();
    // No pod starts without this key, so each Job reaches its deadline however fast the machine is.
    const env = [{ name: "GATE", valueFrom: { configMapKeyRef: { name: "gate", key: "open" } } }];
    const setGate = (data) => ns.apply("v1", "ConfigMap", { name: "gate" }, { data });
    const jobs = { activeDeadlineSeconds: 1, env };
    const cluster = await ns.cluster({ spec: { jobs } });
    await applyRemedy(cluster, "JobDeadlineExceeded");
    await setGate({ open: "yes" });
    await cluster.ready();

    await setGate({});
    await cluster.patch({ metadata: { annotations: { "captf.io/run": "drift" } }, spec: { jobs } });
    await applyRemedy(cluster, "DriftJobDeadlineExceeded");
    await setGate({ open: "yes" });
    await cluster.reaches("DriftJobSucceeded", "DriftChecked");
  });

  test("outputs that break the contract", async () => {
    const ns = await TestNamespace.create();
    const { image } = publish(ns, "bulky", "v1", (text) =>
      text.replace(/output "health".*/, 'output "health" { value = null }'),
    );
    const cluster = await ns.cluster({ ...BULKY, spec: { source: { image } } });
    const second = publish(ns, "bulky", "v2", (text) => text.replace('"running"', '"fine"'));
    await applyRemedy(cluster, "OutputsMissing", { fill: { IMAGE: second.image } });
    await applyRemedy(cluster, "OutputsInvalid", { fill: { IMAGE: BULKY.spec.source.image } });
    await cluster.ready();

    const outputs = { failure_domain: "elsewhere" };
    const misplaced = await ns.machine({ variables: { outputs }, owner: { failureDomain: "asked" } });
    await applyRemedy(misplaced, "FailureDomainMismatch");
    await misplaced.gone();
  });

  test("a provider ID that changed, and the waits of a deletion", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.cluster(BULKY);
    const [changed, drained] = [await ns.machine({ name: "changed" }), await ns.machine({ name: "drained" })];
    await Promise.all([changed.ready(), drained.ready()]);
    const state = JSON.parse((await changed.state()).raw);
    state.outputs.provider_id.value = "test://another";
    await overwrite(changed, gzipSync(JSON.stringify({ ...state, serial: state.serial + 1 })));
    await applyRemedy(changed, "ProviderIDChanged");
    await changed.gone();

    await ns.sandbox.home.kube("capi").delete(drained.resource, drained.key);
    await applyRemedy(drained, "WaitingForDrain");
    await drained.gone();
    await ns
      .machine({ name: "last", metadata: { annotations: HOLD } })
      .then((last) => last.reaches("ApplyJobSucceeded", "Held"));
    await ns.kube.delete(cluster.resource, cluster.key);
    await applyRemedy(cluster, "DependentsExist");
    await cluster.gone();
  });

  test("a machine's wait for exports, at its root", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.cluster({ ...BULKY, metadata: { annotations: HOLD } });
    await cluster.patchOwner({ status: { initialization: { infrastructureProvisioned: true } } }, "status");
    const machine = await ns.machine();
    await machine.reaches("DependenciesReady", "WaitingForClusterExports");
    await applyRemedy(machine, "Held");
    await machine.ready();
  });

  test("a machine in another provider's cluster, or in none", async () => {
    const ns = await TestNamespace.create();
    await ns.apply(CAPI_API, "Cluster", { name: "c" }, { spec: { infrastructureRef: own("OtherCluster", "c") } });
    const foreign = await ns.machine();
    await applyRemedy(foreign, "ClusterNotTerraform");
    await foreign.gone();

    const orphan = await ns.machine({ name: "orphan", owner: { clusterName: "absent" } });
    const { uid } = (await orphan.owner()).metadata;
    await orphan.patch({
      metadata: { ownerReferences: [{ apiVersion: CAPI_API, kind: "Machine", name: "orphan", uid }] },
    });
    await applyRemedy(orphan, "OwnerNotFound", {
      pick: /apply/,
      fill: manifest(CAPI_API, "Cluster", { name: "absent" }, { paused: false }),
    });
  });

  test("each damage to a state", async () => {
    const cluster = await readyCluster();
    const { kube, ns, ref } = cluster;
    const damages = {
      StateCorrupt: () => overwrite(cluster, Buffer.from("not gzip")),
      StateEncrypted: () =>
        overwrite(
          cluster,
          gzipSync('{"serial": 9, "lineage": "l", "encrypted_data": "x", "encryption_version": "v0"}'),
        ),
      StateInconsistent: () => kube.create(secrets, partSecret(statePartMeta(ref, 5), Buffer.from("stray"))),
      StateLost: () => forceDelete(kube, ns.key(stateName(ref))),
      StateLocked: () => tryLock(kube, ref, lockInfo("alice@laptop"), ""),
    };
    for (const [reason, damage] of Object.entries(damages)) {
      await damage();
      await applyRemedy(cluster, reason);
      await cluster.reaches("StateReadable", "StateRead");
      await cluster.until("the Job's end", async () => !(await cluster.get()).metadata.annotations[RESTORE]);
    }
    expect((await cluster.state()).resources).toBe(1);
  });

  test("a restore that cannot be done", async () => {
    const cluster = await readyCluster();
    const { kube, ns, ref } = cluster;
    const [serial] = await serials(cluster);
    await cluster.annotate({ [RESTORE]: "999" });
    await applyRemedy(cluster, "RestoreBackupNotFound");

    const backup = ns.key(backupName(ref, serial));
    const { data } = await kube.get(secrets, backup);
    await kube.patch(secrets, backup, { data: { tfstate: gzipSync(stateText()).toString("base64") } });
    await cluster.annotate({ [RESTORE]: String(serial) });
    await applyRemedy(cluster, "RestoreFailed", { first: () => kube.patch(secrets, backup, { data }) });
    await cluster.reaches("RestoreJobSucceeded", "StateRestored");

    await mustCtl(ns, ["state", "rm", "c", "terraform_data.bulk", "--yes", "--wait"]);
    await cluster.annotate({ [RESTORE]: "999", "captf.io/hold": null, "cluster.x-k8s.io/paused": "" });
    await kube.delete(cluster.resource, cluster.key);
    await cluster.annotate({ "cluster.x-k8s.io/paused": null });
    await applyRemedy(cluster, "RestoreOutstanding", { pick: /annotate/ });
    await cluster.gone();
  });

  test("a deletion whose inputs are lost, and the wait of its successor", async () => {
    const first = await loneMachine();
    const { kube, ns, ref } = first;
    await first.ready();
    await kube.delete(secrets, ns.key("bootstrap"));
    await forceDelete(kube, ns.key(inputsName(ref)));
    await first.delete();
    await applyRemedy(first, "InputsLost");
    await first.until("its owner's deletion", async () => !(await first.owner()));
    await ns.secret("bootstrap", { value: "again" }, { "cluster.x-k8s.io/cluster-name": "c" });
    const second = await ns.machine();
    await applyRemedy(second, "RetainedStateFound");
    await second.ready();
    expect(second.cloudLog()).toEqual(["first", "second"]);
  });

  test("a pod on a node that has stopped answering, and the apply whose outcome that leaves unknown", async () => {
    await using sandbox = await Sandbox.start([], MANAGER_FLAGS);
    const machine = await loneMachine(sandbox, { files: ["hold-create"] });
    const { pod, pid } = await machine.runnerAt("create");
    const { node } = sandbox.home.read().pids;
    process.kill(node, "SIGSTOP");
    try {
      process.kill(pid, "SIGKILL");
      await machine.kube.delete(pods, pod.metadata);
      await applyRemedy(machine, "JobTerminating");
    } finally {
      process.kill(node, "SIGCONT");
    }
    await applyRemedy(machine, "ApplyOutcomeUnknown", { first: () => machine.remove("hold-create") });
    await machine.ready();
  });

  test("an endpoint that has moved, and an instance that the cloud did not find", async () => {
    const cluster = await readyCluster({});
    await cluster.setVariables({ outputs: { control_plane_endpoint: { host: "moved.example.test", port: 6443 } } });
    await applyRemedy(cluster, "EndpointChanged", { env: editor("s/moved.example/api.example/") });
    const machine = await cluster.ns.machine();
    await machine.ready();
    machine.remove("second");
    await machine.check("refresh");
    await applyRemedy(machine, "ProviderIDMissing", { first: () => machine.write("second", "second") });
    await machine.ready();
  });

  test("a pool that lacks a member, its deletion apart from its owner, and the protection of its cluster", async () => {
    const { cluster, pool } = await (await TestNamespace.create()).examplePool();
    await pool.ready();
    pool.remove("instances/1.json");
    await pool.check("refresh");
    expect((await explained(cluster, "MembersMissing")).chain.at(-1).object).toBe("tmp/p");
    await applyRemedy(pool, "MembersMissing");
    await applyRemedy(pool, "DriftReported");
    await pool.reaches("MembersComplete", "MembersComplete");

    await cluster.ns.sandbox.home.kube("capi").delete(pool.resource, pool.key);
    await applyRemedy(pool, "WaitingForOwnerDeletion");
    await pool.gone();
    await cluster.annotate(HOLD);
    await cluster.delete();
    await cluster.until("the deletion", async () => (await cluster.get()).metadata.deletionTimestamp);
    await cluster.annotate({ "captf.io/protect": "true", "captf.io/hold": null });
    await applyRemedy(cluster, "Protected");
    await cluster.gone();
  });

  test("half a pair of autoscaling bounds", async () => {
    const { pool } = await (await TestNamespace.create()).examplePool();
    await pool.ready();
    await pool.patchOwner({
      metadata: { annotations: { "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": "1" } },
    });
    await applyRemedy(pool, "AutoscalingAnnotationsInvalid", { fill: { MIN: "1", MAX: "3" } });
    await pool.reaches("AutoscalingActive", "ReplicasManagedByModule");
  });
});
