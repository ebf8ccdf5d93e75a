import { describe, expect } from "bun:test";
import { configMaps, leases, namespaces, rbacRoles, secrets, serviceAccounts } from "../../../lib/kube/builtin.ts";
import { emptyState, packState } from "../../../lib/state/codec.ts";
import { inputsName, stateName } from "../../../lib/workspace/resources/names.ts";
import { inline, loggedResource } from "../../support/inline.ts";
import { forceDelete, loneMachine, TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";

const variables = { "captf.io/variables": "true" };
const HOOK = "pre-drain.delete.hook.machine.cluster.x-k8s.io/test";

describe.concurrent("deletion", () => {
  test("holds and says why when the state of a failed apply was removed, until Retain lets go", async () => {
    const machine = await loneMachine("tofu", { files: ["fail-create"] });
    await machine.reaches("ApplyJobSucceeded", "ApplyFailed");
    await machine.annotate({ "captf.io/hold": "" });
    await machine.reaches("ApplyJobSucceeded", "Held");
    await forceDelete(machine.kube, machine.ns.key(stateName(machine.ref)));
    await machine.annotate({ "captf.io/hold": null });
    await machine.reaches("StateReadable", "StateLost");
    const before = await machine.jobs();
    await machine.delete();
    await machine.until("the hold", async () =>
      /is gone.*Restore.*Retain/.test((await machine.condition("Deleting")).message),
    );
    expect(await machine.jobs()).toHaveLength(before.length);
    expect(await machine.events("StateLost")).toHaveLength(1);
    await machine.patch({ spec: { deletionPolicy: "Retain" } });
    await machine.gone();
    expect(machine.has("first")).toBe(true);
  });

  test("destroys from the recorded inputs when all their sources go at once", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.externalCluster({ defaults: { jobs: { podLabels: { from: "defaults" } } } });
    await ns.secret("secret-variables", { payload: "from-a-secret" }, variables);
    await ns.apply("v1", "ConfigMap", { name: "plain-variables", labels: variables }, { data: { size: "2" } });
    const variablesFrom = [{ secretRef: { name: "secret-variables" } }, { configMapRef: { name: "plain-variables" } }];
    const machine = await ns.machine({ spec: { variablesFrom }, files: ["hold-destroy"] });
    await machine.ready();
    await machine.annotate({ "captf.io/hold": "" });
    await ns.kube.delete(secrets, ns.key("secret-variables"));
    await ns.kube.delete(secrets, ns.key("bootstrap"));
    await ns.kube.delete(configMaps, ns.key("plain-variables"));
    for (const subject of [machine, cluster]) {
      await subject.delete();
      await subject.patchOwner({ metadata: { finalizers: null } }).catch(() => {});
    }
    await cluster.gone();
    await machine.reaches("ApplyJobSucceeded", "Held");
    await machine.annotate({ "captf.io/hold": null });
    expect((await machine.runnerAt("destroy")).pod.metadata.labels.from).toBe("defaults");
    machine.remove("hold-destroy");
    await machine.gone();
    expect([machine.has("first"), machine.has("second")]).toEqual([false, false]);
  });

  test.each([
    [
      { source: { image: "sandbox.local/absent:v1" } },
      "ApplyJobSucceeded",
      "ImagePullFailed",
      "sandbox.local/absent:v1",
    ],
    [
      { jobs: { serviceAccountName: "absent" } },
      "RunnerRBACReady",
      "ServiceAccountNotOptedIn",
      "ServiceAccount absent",
    ],
    [{ jobs: { caBundleRef: { name: "absent" } } }, "ApplyJobSucceeded", "JobRejected", '"absent" not found'],
    [{ jobs: { securityContext: { runAsUser: 0 } } }, "ApplyJobSucceeded", "JobRejected", "violates PodSecurity"],
    [{ jobs: { resources: { limits: { cpu: "much" } } } }, "ApplyJobSucceeded", "JobRejected", "quantities must match"],
  ])("of an object whose Job cannot start needs no destroy: %j", async (spec, type, reason, cause) => {
    const machine = await loneMachine("tofu", { spec });
    expect((await machine.reaches(type, reason)).message).toContain(cause);
    expect((await machine.condition("Ready")).status).toBe("False");
    await machine.destroy();
    await machine.event("FinalizerRemoved");
    expect((await machine.events("JobCreated")).filter(({ message }) => message.includes("destroy"))).toEqual([]);
    expect(await machine.events("OrphansPossible")).toEqual([]);
    expect((await machine.events("JobFailed")).length > 0).toBe(type === "ApplyJobSucceeded");
    expect(await machine.secretNames()).toEqual([]);
  });

  test("of a cluster whose image was edited to one that does not exist destroys with the image that applied", async () => {
    const cluster = await (await TestNamespace.create()).cluster();
    await cluster.ready();
    await cluster.patch({ spec: { source: { image: "sandbox.local/absent:v1" } } });
    await cluster.reaches("ApplyJobSucceeded", "ImagePullFailed");
    await cluster.destroy();
    await cluster.event("StuckJobDeleted");
    expect(cluster.has("network")).toBe(false);
  });

  test("of a cluster whose destroy fails goes on with the inputs that the spec is edited to", async () => {
    const cluster = await (await TestNamespace.create()).cluster({ variables: { locked: true } });
    await cluster.ready();
    cluster.write("locked");
    await cluster.delete();
    await cluster.reaches("ApplyJobSucceeded", "DestroyFailed");
    expect(cluster.has("network")).toBe(true);
    await cluster.setVariables({ locked: false });
    await cluster.gone();
    expect(cluster.has("network")).toBe(false);
  });

  test("of a namespace that holds a machine is refused", async () => {
    const machine = await loneMachine();
    await machine.ready();
    await expect(machine.kube.delete(namespaces, { name: machine.key.namespace })).rejects.toThrow("captf.io/in-use");
  });

  test.each(["Destroy", "Retain"])(
    "in the foreground, in mid-apply, loses nothing under %s",
    async (deletionPolicy) => {
      const cluster = await (await TestNamespace.create()).cluster({
        spec: { deletionPolicy },
        files: ["hold-create"],
      });
      await cluster.runnerAt("create");
      await cluster.kube.delete(cluster.resource, cluster.key, { propagationPolicy: "Foreground" });
      await cluster.gone();
      await cluster.event("JobInterrupted");
      expect(cluster.has("network")).toBe(deletionPolicy === "Retain");
      if (deletionPolicy === "Destroy") return expect(await cluster.secretNames()).toEqual([]);
      expect(await cluster.secretNames()).toEqual(
        expect.arrayContaining([stateName(cluster.ref), inputsName(cluster.ref)]),
      );
      expect((await cluster.state()).raw.toString()).toContain(`${cluster.cloud}/network`);
    },
  );

  test("of a cluster waits for its machines, and that of a machine for its drain", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.cluster();
    const machine = await ns.machine({ ownerMetadata: { annotations: { [HOOK]: "" } } });
    await machine.ready();
    await ns.kube.delete(cluster.resource, cluster.key);
    await ns.sandbox.home.kube("capi").delete(machine.resource, machine.key);
    await machine.delete();
    await cluster.reaches("DeletionBlocked", "DependentsExist");
    expect((await machine.reaches("Deleting", "Deleting")).message).toContain("to be drained");
    expect([...(await cluster.jobs("destroy")), ...(await machine.jobs("destroy"))]).toEqual([]);
    await machine.patchOwner({ metadata: { annotations: { [HOOK]: null } } });
    await cluster.gone();
    expect([await machine.get(), machine.has("first"), cluster.has("network")]).toEqual([undefined, false, false]);
  });

  test("under Retain leaves a state that a new object must ask for", async () => {
    const first = await loneMachine("tofu", { spec: { deletionPolicy: "Retain" } });
    const { metadata, spec } = await first.ready();
    await first.destroy();
    const retained = await first.owned(secrets);
    expect(retained).toHaveLength(3);
    for (const secret of retained)
      expect([secret.metadata.labels["captf.io/retained-from-uid"], secret.metadata.finalizers]).toEqual([
        metadata.uid,
        undefined,
      ]);

    const second = await first.ns.machine();
    await second.reaches("StateReadable", "RetainedStateFound");
    expect((await second.get()).status.initialization).toBeUndefined();
    await second.destroy();
    expect(await second.owned(secrets)).toEqual(retained);

    const third = await first.ns.machine({ spec: { adoptRetainedState: true } });
    expect((await third.ready()).spec.providerID).toBe(spec.providerID);
    expect(await third.events("JobCreated")).toHaveLength(1);
    await third.destroy();
    expect([third.has("first"), await third.secretNames()]).toEqual([false, []]);
  });

  test("under Retain, after a destroy that failed, leaves a cluster that is applied again with its own endpoint", async () => {
    const ns = await TestNamespace.create();
    const first = await ns.cluster({ variables: { locked: true } });
    await first.ready();
    await first.until("the endpoint to go up", async () => (await first.owner()).spec.controlPlaneEndpoint);
    first.write("locked");
    await ns.kube.delete(first.resource, first.key);
    await first.reaches("ApplyJobSucceeded", "DestroyFailed");
    await first.patch({ spec: { deletionPolicy: "Retain" } });
    await first.gone();
    first.remove("locked");

    const second = await ns.cluster({ variables: { locked: true } });
    await second.reaches("StateReadable", "RetainedStateFound");
    await second.reaches("DependenciesReady", "DependenciesReady");
    await second.patch({ spec: { adoptRetainedState: true } });
    const { metadata } = await second.ready();
    expect([metadata.annotations["captf.io/endpoint-source"], second.has("network")]).toEqual(["module", true]);
    expect(await second.events("InputsChanged")).toEqual([]);
  });

  test("takes a cluster's own Retain down to its machines only with the Cluster", async () => {
    const ns = await TestNamespace.create();
    const cluster = await ns.externalCluster({ deletionPolicy: "Retain" });
    const [rolled, kept] = [await ns.machine({ name: "rolled" }), await ns.machine({ name: "kept" })];
    await Promise.all([rolled.ready(), kept.ready()]);
    await rolled.destroy();
    await cluster.destroy();
    expect([rolled.has("first"), kept.has("first"), await kept.get()]).toEqual([false, true, undefined]);
  });

  test("that skips the finalizer leaves the state, and has the Leases and RBAC swept", async () => {
    const cluster = await (await TestNamespace.create()).cluster();
    await cluster.ready();
    await cluster.annotate({ "cluster.x-k8s.io/paused": "" });
    await cluster.kube.delete(cluster.resource, cluster.key);
    await cluster.patch({ metadata: { finalizers: null } });
    await cluster.until("the sweep", async () => (await cluster.owned(rbacRoles)).length === 0);
    expect([await cluster.owned(leases), await cluster.owned(serviceAccounts)]).toEqual([[], []]);
    expect(await cluster.state()).toMatchObject({ is: "read", resources: 4 });
    expect(await cluster.secretNames()).toContain(inputsName(cluster.ref));
  });
});

describe.concurrent("a damaged store", () => {
  test("with an empty state of another lineage is not applied on, and the backups stay", async () => {
    const cluster = await (await TestNamespace.create()).cluster();
    const { stateBackups } = (await cluster.ready()).status;
    expect(stateBackups).toHaveLength(1);
    const foreign = JSON.stringify({ ...JSON.parse(emptyState("another-lineage").toString()), serial: 99 });
    await cluster.kube.patch(secrets, cluster.ns.key(stateName(cluster.ref)), {
      data: { tfstate: (await packState(Buffer.from(foreign))).toString("base64") },
    });
    await cluster.setVariables({ note: "changed" });
    expect((await cluster.reaches("StateReadable", "StateLost")).message).toContain("another lineage");
    await cluster.delete();
    expect((await cluster.reaches("Deleting", "Deleting")).message).toContain("another lineage");
    expect(await cluster.jobs()).toHaveLength(1);
    expect((await cluster.get()).status.stateBackups).toEqual(stateBackups);
    expect(cluster.cloudLog()).toEqual(["network"]);
  });

  test("whose Secrets were deleted by a slip of the hand keeps working", async () => {
    const cluster = await (await TestNamespace.create()).cluster();
    await cluster.ready();
    for (const name of [stateName(cluster.ref), inputsName(cluster.ref)])
      await cluster.kube.delete(secrets, cluster.ns.key(name));
    await cluster.setVariables({ note: "changed" });
    await cluster.ready();
    expect((await cluster.state()).outputs.exports).toEqual({ note: "changed" });
    await cluster.destroy();
    expect([cluster.has("network"), await cluster.secretNames()]).toEqual([false, []]);
  });

  test("has lost inputs rendered again, and holds a deletion while they cannot be", async () => {
    const machine = await loneMachine();
    const { kube, ns, ref } = machine;
    await machine.ready();
    await kube.delete(secrets, ns.key("bootstrap"));
    await forceDelete(kube, ns.key(inputsName(ref)));
    await machine.delete();
    await machine.until("the hold", async () =>
      (await machine.condition("Deleting")).message.includes("cannot be rendered again"),
    );
    await ns.secret("bootstrap", { value: "again" }, { "cluster.x-k8s.io/cluster-name": "c" });
    await machine.gone();
    await machine.event("DigestUnknown");
    expect([machine.has("first"), machine.cloudLog()]).toEqual([false, ["first", "second"]]);
  });
});

describe.concurrent.each(["tofu", "terraform"])("a machine's destroy under %s", (runtime) => {
  test("needs nobody though a data source finds nothing any more", async () => {
    const ns = await TestNamespace.create(runtime);
    await ns.externalCluster();
    const lookUp = `data "local_file" "image" { filename = "\${var.cloud}/image" }`;
    const hcl = lookUp + loggedResource("server", "triggers_replace = data.local_file.image.id");
    const machine = await ns.machine({ spec: inline(ns, "machine", hcl), files: ["image"] });
    await machine.ready();
    machine.remove("image");
    await machine.destroy();
    expect([machine.cloudLog(), await machine.events("JobFailed")]).toEqual([["server", "-server"], []]);
  });

  test("goes on with the new value of a Secret, once the old one is refused", async () => {
    const ns = await TestNamespace.create(runtime);
    await ns.externalCluster();
    // A destroy's provisioner may use no variable, so this one reads them from the root.
    const login = `variable "key" {}
      resource "terraform_data" "login" {
        provisioner "local-exec" {
          when    = destroy
          command = "grep -q 'the-new-key' terraform.tfvars.json"
        }
      }`;
    await ns.secret("key", { key: "old" }, { "captf.io/variables": "true" });
    const variablesFrom = [{ secretRef: { name: "key" } }];
    const machine = await ns.machine({
      spec: { ...inline(ns, "machine", login + loggedResource("server")), variablesFrom },
    });
    await machine.ready();
    await ns.secret("key", { key: "the-new-key" }, { "captf.io/variables": "true" });
    await machine.destroy();
    expect([machine.cloudLog(), (await machine.events("JobFailed")).length]).toEqual([["server", "-server"], 1]);
  });
});

test("an object that something else has come to manage goes with no destroy, and keeps its state", async () => {
  const cluster = await (await TestNamespace.create()).cluster();
  await cluster.ready();
  await cluster.annotate({ "cluster.x-k8s.io/managed-by": "another" });
  await cluster.destroy();
  expect([cluster.has("network"), (await cluster.state()).resources]).toEqual([true, 4]);
});
