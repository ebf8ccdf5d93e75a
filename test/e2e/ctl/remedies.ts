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
import { editor, explained, fileWith, mend } from "../../support/remedies.ts";
import { MANAGER_FLAGS, Sandbox } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";
import { lockInfo, stateText } from "../../support/states.ts";
import { forceDelete, loneMachine, Thing, World } from "../../support/world.ts";

const HOLD = { "captf.io/hold": "" };
const VARIABLES = { "captf.io/variables": "true" };
const manifest = (apiVersion, kind, metadata, spec) => ({ FILE: fileWith({ apiVersion, kind, metadata, spec }) });
const own = (kind, name) => ({ apiGroup: GROUP, kind, name });

async function readyCluster(options = BULKY, where = "tofu") {
  const cluster = await (await World.create(where)).cluster(options);
  await cluster.ready();
  return cluster;
}

describe.concurrent("explain's command ends", () => {
  test("each thing that a new machine lacks, in turn", async () => {
    const world = await World.create();
    const machine = new Thing(world, "TerraformMachine", "m", machines);
    const variablesFrom = [{ configMapRef: { name: "settings" }, format: "JSON" }];
    const spec = { source: { image: "sandbox.local/machine:v1" }, variables: { cloud: machine.cloud }, variablesFrom };
    await world.apply(API_VERSION, "TerraformMachine", { name: "m", annotations: HOLD }, { spec });
    await world.apply(
      CAPI_API,
      "Cluster",
      { name: "c" },
      { spec: { infrastructureRef: own("TerraformCluster", "c") } },
    );
    const owner = {
      clusterName: "c",
      bootstrap: { dataSecretName: "later" },
      infrastructureRef: own("TerraformMachine", "m"),
    };
    await mend(machine, "WaitingForOwner", { fill: manifest(CAPI_API, "Machine", { name: "m" }, owner) });

    const cluster = new Thing(world, "TerraformCluster", "c");
    cluster.write("bulk");
    const infrastructure = {
      ...BULKY.spec,
      identityRef: { name: world.namespace },
      variables: { cloud: cluster.cloud },
    };
    await mend(machine, "WaitingForClusterInfrastructure", {
      fill: manifest(API_VERSION, "TerraformCluster", { name: "c" }, infrastructure),
    });
    await mend(machine, "WaitingForBootstrapData", { fill: { FILE: fileWith("#cloud-config") } });
    await mend(machine, "VariablesSourceNotFound", { fill: { FILE: fileWith("size=broken\n") } });
    await mend(machine, "VariablesInvalid", { env: editor('s/size: broken/size: "2"/') });
    await machine.patchOwner({ spec: { infrastructureRef: { name: "another" } } });
    await mend(machine, "OwnerMismatch");
    await cluster.kube.patch(machine.resource, machine.key, {
      metadata: { annotations: { "cluster.x-k8s.io/paused": "" } },
    });
    await mend(machine, "Paused");
    await mend(machine, "Held");
    await machine.ready();
    await mend(cluster, "WaitingForEndpoint", { fill: { HOST: "api.example.test" } });
  });

  test("each thing that keeps a cluster from its credentials, named as the root of its machine's wait", async () => {
    const world = await World.create();
    const name = `${world.namespace}-late`;
    const jobs = { serviceAccountName: "shared" };
    const cluster = await world.cluster({ ...BULKY, spec: { ...BULKY.spec, identityRef: { name }, jobs } });
    const machine = await world.machine({ metadata: { annotations: HOLD } });
    expect((await explained(machine, "IdentityNotFound")).chain).toMatchObject([
      { object: "tm/m", reason: "WaitingForClusterInfrastructure", waitsFor: "cluster" },
      { object: "tc/c", waitsFor: "person" },
    ]);
    await world.secret(`captf-creds-${name}`, { mine: "precious" });
    await world.apply("v1", "ServiceAccount", { name: "shared" });
    const spec = { secretRef: world.key("late"), allowedNamespaces: { list: ["another"] } };
    await mend(machine, "IdentityNotFound", { fill: manifest(API_VERSION, identities.kind, { name }, spec) });
    await mend(machine, "NamespaceNotAllowed");
    await mend(machine, "SecretNotFound", { fill: { FILE: fileWith("TOKEN=late\n") } });
    await mend(machine, "ServiceAccountNotOptedIn");
    await mend(machine, "MirrorFailed");
    await cluster.ready();
    expect((await world.kube.get(identities, { name })).spec.allowedNamespaces.list).toEqual([
      "another",
      world.namespace,
    ]);
  });

  test("each thing that keeps a Job from starting", async () => {
    const world = await World.create();
    const jobs = { serviceAccountAnnotations: { "not a key": "x" }, caBundleRef: { name: "roots" } };
    await world.secret("bulk", { note: "x".repeat(1_010_000) }, VARIABLES);
    const spec = {
      source: { image: "sandbox.local/absent:v1" },
      jobs,
      variablesFrom: [{ secretRef: { name: "bulk" } }],
    };
    const cluster = await world.cluster({ ...BULKY, spec });
    await mend(cluster, "InputsTooLarge", { env: editor("s/note: .*/note: eA==/") });
    await mend(cluster, "RBACFailed", { env: editor("s/not a key/key/") });
    await mend(cluster, "JobRejected", { first: () => cluster.patch({ spec: { jobs: { caBundleRef: null } } }) });
    await mend(cluster, "ImagePullFailed", { pick: /patch/, fill: { IMAGE: "sandbox.local/empty:v1" } });
    await mend(cluster, "ImageInvalid", { fill: { IMAGE: BULKY.spec.source.image } });
    await cluster.ready();
  });

  test("each way in which a plan waits, and drift", async () => {
    const cluster = await readyCluster({ variables: { locked: true } });
    await cluster.setVariables({ name: "two" });
    await mend(cluster, "DestructivePlanBlocked");
    await cluster.ready();
    cluster.write("locked");
    await cluster.check("drift");
    await mend(cluster, "DriftJobFailed", { first: () => cluster.remove("locked") });
    cluster.remove("network");
    await cluster.annotate({ "captf.io/run": "drift" });
    await mend(cluster, "DriftReported");
    await cluster.reaches("DriftDetected", "NoDrift");

    await cluster.patch({ spec: { applyPolicy: "Manual", variables: { note: "reviewed" } } });
    await mend(cluster, "PlanAwaitingApproval", { first: () => cluster.write("trigger", "changed meanwhile") });
    await mend(cluster, "PlanChanged");
    await cluster.ready();
    expect([cluster.read("network"), (await cluster.state()).outputs.exports]).toEqual(["two", { note: "reviewed" }]);
  });

  test("a failed apply, each bad health, and a destroy that only another image can do", async () => {
    const world = await World.create("unmanaged");
    await using _manager = await startManager(world, ["--retry-base-delay=1h"]);
    await world.externalCluster();
    const machine = await world.machine({
      spec: { source: { image: publish(world, "machine", "v1").image } },
      files: ["fail-create"],
    });
    await mend(machine, "ApplyFailed", { first: () => machine.remove("fail-create") });
    await machine.ready();
    for (const [state, reason] of [
      ["running", "InstanceUnhealthy"],
      ["degraded", "InstanceDegraded"],
      ["stopped", "InstanceStopped"],
    ]) {
      machine.write("health", JSON.stringify({ state, healthy: false }));
      await machine.check("refresh");
      await mend(machine, reason, { first: () => machine.remove("health") });
      await machine.ready();
    }
    machine.write("health", '{"state": "terminated", "healthy": false}');
    machine.write("fail-destroy");
    await machine.check("refresh");
    await mend(machine, "InstanceTerminated");

    const { digest } = publish(world, "machine", "mended", (text) => text.replace("[ ! -e fail-destroy ]", "true"));
    await mend(machine, "DestroyFailed", { pick: / pin /, fill: { DIGEST: digest } });
    await machine.gone();
    expect(machine.has("first")).toBe(false);
  });

  test("a deadline that is too short for an apply, or for a check", async () => {
    const world = await World.create();
    const busy =
      'locals { busy = [for i in range(fileexists(join("/", [var.cloud, "slow"])) ? 500 : 0) : [for j in range(1000) : i * j]] }\n';
    const { image } = publish(world, "cluster", "v1", (text) => text + busy);
    const jobs = { activeDeadlineSeconds: 1 };
    const cluster = await world.cluster({ spec: { source: { image }, jobs }, files: ["hold-create"] });
    await mend(cluster, "JobDeadlineExceeded");
    cluster.remove("hold-create");
    await cluster.ready();

    cluster.write("slow");
    await cluster.patch({ metadata: { annotations: { "captf.io/run": "drift" } }, spec: { jobs } });
    await mend(cluster, "DriftJobDeadlineExceeded", { first: () => cluster.remove("slow") });
    await cluster.reaches("DriftJobSucceeded", "DriftChecked");
  });

  test("outputs that break the contract", async () => {
    const world = await World.create();
    const { image } = publish(world, "bulky", "v1", (text) =>
      text.replace(/output "health".*/, 'output "health" { value = null }'),
    );
    const cluster = await world.cluster({ ...BULKY, spec: { source: { image } } });
    const second = publish(world, "bulky", "v2", (text) => text.replace('"running"', '"fine"'));
    await mend(cluster, "OutputsMissing", { fill: { IMAGE: second.image } });
    await mend(cluster, "OutputsInvalid", { fill: { IMAGE: BULKY.spec.source.image } });
    await cluster.ready();

    const outputs = { failure_domain: "elsewhere" };
    const misplaced = await world.machine({ variables: { outputs }, owner: { failureDomain: "asked" } });
    await mend(misplaced, "FailureDomainMismatch");
    await misplaced.gone();
  });

  test("a provider ID that changed, and the waits of a deletion", async () => {
    const world = await World.create();
    const cluster = await world.cluster(BULKY);
    const [changed, drained] = [await world.machine({ name: "changed" }), await world.machine({ name: "drained" })];
    await Promise.all([changed.ready(), drained.ready()]);
    const state = JSON.parse((await changed.state()).raw);
    state.outputs.provider_id.value = "test://another";
    await overwrite(changed, gzipSync(JSON.stringify({ ...state, serial: state.serial + 1 })));
    await mend(changed, "ProviderIDChanged");
    await changed.gone();

    await world.sandbox.home.kube("capi").delete(drained.resource, drained.key);
    await mend(drained, "WaitingForDrain");
    await drained.gone();
    await world
      .machine({ name: "last", metadata: { annotations: HOLD } })
      .then((last) => last.reaches("ApplyJobSucceeded", "Held"));
    await world.kube.delete(cluster.resource, cluster.key);
    await mend(cluster, "DependentsExist");
    await cluster.gone();
  });

  test("a machine's wait for exports, at its root", async () => {
    const world = await World.create();
    const cluster = await world.cluster({ ...BULKY, metadata: { annotations: HOLD } });
    await cluster.patchOwner({ status: { initialization: { infrastructureProvisioned: true } } }, "status");
    const machine = await world.machine();
    await machine.reaches("DependenciesReady", "WaitingForClusterExports");
    await mend(machine, "Held");
    await machine.ready();
  });

  test("a machine in another provider's cluster, or in none", async () => {
    const world = await World.create();
    await world.apply(CAPI_API, "Cluster", { name: "c" }, { spec: { infrastructureRef: own("OtherCluster", "c") } });
    const foreign = await world.machine();
    await mend(foreign, "ClusterNotTerraform");
    await foreign.gone();

    const orphan = await world.machine({ name: "orphan", owner: { clusterName: "absent" } });
    const { uid } = (await orphan.owner()).metadata;
    await orphan.patch({
      metadata: { ownerReferences: [{ apiVersion: CAPI_API, kind: "Machine", name: "orphan", uid }] },
    });
    await mend(orphan, "OwnerNotFound", {
      pick: /apply/,
      fill: manifest(CAPI_API, "Cluster", { name: "absent" }, { paused: false }),
    });
  });

  test("each damage to a state", async () => {
    const cluster = await readyCluster();
    const { kube, world, ref } = cluster;
    const damages = {
      StateCorrupt: () => overwrite(cluster, Buffer.from("not gzip")),
      StateEncrypted: () =>
        overwrite(
          cluster,
          gzipSync('{"serial": 9, "lineage": "l", "encrypted_data": "x", "encryption_version": "v0"}'),
        ),
      StateInconsistent: () => kube.create(secrets, partSecret(statePartMeta(ref, 5), Buffer.from("stray"))),
      StateLost: () => forceDelete(kube, world.key(stateName(ref))),
      StateLocked: () => tryLock(kube, ref, lockInfo("alice@laptop"), ""),
    };
    for (const [reason, damage] of Object.entries(damages)) {
      await damage();
      await mend(cluster, reason);
      await cluster.reaches("StateReadable", "StateRead");
      await cluster.until("the Job's end", async () => !(await cluster.get()).metadata.annotations[RESTORE]);
    }
    expect((await cluster.state()).resources).toBe(1);
  });

  test("a restore that cannot be done", async () => {
    const cluster = await readyCluster();
    const { kube, world, ref } = cluster;
    const [serial] = await serials(cluster);
    await cluster.annotate({ [RESTORE]: "999" });
    await mend(cluster, "RestoreBackupNotFound");

    const backup = world.key(backupName(ref, serial));
    const { data } = await kube.get(secrets, backup);
    await kube.patch(secrets, backup, { data: { tfstate: gzipSync(stateText()).toString("base64") } });
    await cluster.annotate({ [RESTORE]: String(serial) });
    await mend(cluster, "RestoreFailed", { first: () => kube.patch(secrets, backup, { data }) });
    await cluster.reaches("RestoreJobSucceeded", "StateRestored");

    await mustCtl(world, ["state", "rm", "c", "terraform_data.bulk", "--yes", "--wait"]);
    await cluster.annotate({ [RESTORE]: "999", "captf.io/hold": null, "cluster.x-k8s.io/paused": "" });
    await kube.delete(cluster.resource, cluster.key);
    await cluster.annotate({ "cluster.x-k8s.io/paused": null });
    await mend(cluster, "RestoreOutstanding", { pick: /annotate/ });
    await cluster.gone();
  });

  test("a deletion whose inputs are lost, and the wait of its successor", async () => {
    const first = await loneMachine();
    const { kube, world, ref } = first;
    await first.ready();
    await kube.delete(secrets, world.key("bootstrap"));
    await forceDelete(kube, world.key(inputsName(ref)));
    await first.delete();
    await mend(first, "InputsLost");
    await first.until("its owner's deletion", async () => !(await first.owner()));
    await world.secret("bootstrap", { value: "again" }, { "cluster.x-k8s.io/cluster-name": "c" });
    const second = await world.machine();
    await mend(second, "RetainedStateFound");
    await second.ready();
    expect(second.ledger()).toEqual(["first", "second"]);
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
      await mend(machine, "JobTerminating");
    } finally {
      process.kill(node, "SIGCONT");
    }
    await mend(machine, "ApplyOutcomeUnknown", { first: () => machine.remove("hold-create") });
    await machine.ready();
  });

  test("an endpoint that has moved, and an instance that the cloud did not find", async () => {
    const cluster = await readyCluster({});
    await cluster.setVariables({ outputs: { control_plane_endpoint: { host: "moved.example.test", port: 6443 } } });
    await mend(cluster, "EndpointChanged", { env: editor("s/moved.example/api.example/") });
    const machine = await cluster.world.machine();
    await machine.ready();
    machine.remove("second");
    await machine.check("refresh");
    await mend(machine, "ProviderIDMissing", { first: () => machine.write("second", "second") });
    await machine.ready();
  });

  test("a pool that lacks a member, its deletion apart from its owner, and the protection of its cluster", async () => {
    const { cluster, pool } = await (await World.create()).examplePool();
    await pool.ready();
    pool.remove("instances/1.json");
    await pool.check("refresh");
    expect((await explained(cluster, "MembersMissing")).chain.at(-1).object).toBe("tmp/p");
    await mend(pool, "MembersMissing");
    await mend(pool, "DriftReported");
    await pool.reaches("MembersComplete", "MembersComplete");

    await cluster.world.sandbox.home.kube("capi").delete(pool.resource, pool.key);
    await mend(pool, "WaitingForOwnerDeletion");
    await pool.gone();
    await cluster.annotate(HOLD);
    await cluster.delete();
    await cluster.until("the deletion", async () => (await cluster.get()).metadata.deletionTimestamp);
    await cluster.annotate({ "captf.io/protect": "true", "captf.io/hold": null });
    await mend(cluster, "Protected");
    await cluster.gone();
  });

  test("half a pair of autoscaling bounds", async () => {
    const { pool } = await (await World.create()).examplePool();
    await pool.ready();
    await pool.patchOwner({
      metadata: { annotations: { "cluster.x-k8s.io/cluster-api-autoscaler-node-group-min-size": "1" } },
    });
    await mend(pool, "AutoscalingAnnotationsInvalid", { fill: { MIN: "1", MAX: "3" } });
    await pool.reaches("AutoscalingActive", "ReplicasManagedByModule");
  });
});
