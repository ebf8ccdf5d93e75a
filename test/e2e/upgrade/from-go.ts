import { describe, expect } from "bun:test";
import { GO_LEADER_LEASE, LABEL } from "../../../lib/api/keys.ts";
import { API_VERSION, identities } from "../../../lib/api/kinds.ts";
import { machineTemplates } from "../../../lib/api/schemas/machine.ts";
import { leases, secrets } from "../../../lib/kube/builtin.ts";
import { ctl } from "../../support/ctl.ts";
import {
  CLUSTER_VALUES,
  GO_HASH,
  goApply,
  goFiles,
  goInputs,
  goLabels,
  goOwner,
  MACHINE_VALUES,
  PAUSED,
  resume,
} from "../../support/go-provider.ts";
import { startManager } from "../../support/manager.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { applyRemedy, editor } from "../../support/remedies.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

const finalizers = ["captf.io/state-protection"];

describe.concurrent("after the Go provider", () => {
  test("a cluster and a machine are adopted from its two layouts, change nothing, and can be destroyed", async () => {
    const ns = await TestNamespace.create();
    const { kube } = ns;
    const cluster = await ns.cluster({
      metadata: PAUSED,
      spec: { controlPlaneEndpoint: { host: "api.example.test", port: 6443 } },
    });
    // The Secret of its bootstrap data is gone.
    const machine = await ns.machine({ metadata: PAUSED, owner: { bootstrap: { dataSecretName: "gone" } } });
    const clusterFiles = goFiles(cluster, { ...CLUSTER_VALUES, cloud: cluster.cloud });
    const machineFiles = goFiles(machine, { ...MACHINE_VALUES, cloud: machine.cloud });
    await goApply(cluster, "cluster", clusterFiles);
    const state = await goApply(machine, "machine", machineFiles, { finalizers });
    const older = await goInputs(cluster, "captf-inputs-c-c", clusterFiles, { applied: "true" });
    const tried = goFiles(machine, { ...MACHINE_VALUES, cloud: machine.cloud, payload: "never applied" });
    await goInputs(machine, "captf-inputs-m-m", tried, { "inputs-hash": "h1:other" }, { finalizers });
    await goInputs(machine, "captf-applied-m-m", machineFiles, { "inputs-hash": GO_HASH }, { finalizers });
    const owned = { labels: goLabels(machine), ownerReferences: await goOwner(machine) };
    const backup = { ...ns.key("captf-state-backup-m-m-1"), ...owned, finalizers };
    await kube.create(secrets, { metadata: backup, data: state.data });
    await kube.create(secrets, { metadata: { ...ns.key("captf-run-old-job"), ...owned } });
    const labels = { ...owned.labels, [LABEL.op]: "apply", [LABEL.clusterName]: "c" };
    await kube.create(leases, {
      metadata: { ...ns.key("captf-run-old"), labels },
      spec: { holderIdentity: "old-job" },
    });
    const copy = ns.key(`captf-creds-${ns.namespace}`);
    await until("the copy of the credentials", () => kube.get(secrets, copy));
    await kube.patch(secrets, copy, {
      metadata: { labels: { [LABEL.identity]: null }, ownerReferences: owned.ownerReferences },
    });
    const [built, serial] = [[cluster.cloudLog(), machine.cloudLog()], (await machine.state()).serial];
    expect((await kube.get(secrets, older.metadata)).metadata.resourceVersion).toBe(older.metadata.resourceVersion);

    await resume(machine, cluster);
    await cluster.event("AdoptedFromGoProvider");
    await cluster.reaches("ApplyJobSucceeded", "ApplySucceeded");
    await cluster.until("our hash on the state", async () => (await cluster.state()).inputsHash !== GO_HASH);
    expect((await cluster.ready()).metadata.annotations["captf.io/endpoint-source"]).toBe("module");
    await machine.reaches("DriftDetected", "NoDrift");
    expect((await machine.ready()).status.stateBackups.map((one) => one.serial)).toContain(serial);
    expect([await cluster.jobs("plan"), await machine.jobs("apply")].map((jobs) => jobs.length)).toEqual([1, 0]);
    expect([cluster.cloudLog(), machine.cloudLog()]).toEqual(built);
    expect(await cluster.events("ResourcesChanged")).toSatisfy((events) =>
      events.every(({ message }) => message.startsWith("0 added, 0 changed, 0 destroyed")),
    );
    expect([...(await cluster.events("ReconcileFailed")), ...(await machine.events("ReconcileFailed"))]).toEqual([]);
    expect((await kube.get(secrets, ns.key(`captf-go-attempt-${cluster.ref.suffix}`))).data).toEqual(older.data);
    const all = async () =>
      (await kube.list(secrets, { namespace: ns.namespace })).items.map(({ metadata }) => metadata);
    expect((await all()).filter((meta) => meta.ownerReferences).map(({ name }) => name)).toEqual([backup.name]);
    expect(await kube.get(leases, ns.key("captf-run-old"))).toBeUndefined();

    await machine.destroy();
    expect(machine.has("first")).toBe(false);
    await until("the machine's Secrets to go", async () =>
      (await all()).every((meta) => meta.labels?.[LABEL.ownerKind] !== "TerraformMachine"),
    );
  });

  test("the manager waits while its Lease is renewed, by whatever clock, and stops when it comes back", async () => {
    const ns = await TestNamespace.create("unmanaged");
    // Under its real name the Lease would stop the managers of all other scenarios.
    const key = ns.key(`go-leader-${ns.namespace}`);
    const rename = async (_request, { searchParams }) => {
      if (searchParams.get("fieldSelector") === `metadata.name=${GO_LEADER_LEASE}`)
        searchParams.set("fieldSelector", `metadata.name=${key.name}`);
    };
    using proxy = Object.assign(new FaultyProxy(ns.sandbox, "manager"), { intercept: rename });
    using admin = Object.assign(new FaultyProxy(ns.sandbox), { intercept: rename });
    let renewals = 0;
    const renew = (leaseDurationSeconds) => {
      const renewTime = `2001-01-01T00:00:00.${String(++renewals).padStart(6, "0")}Z`;
      return ns.kube.apply(leases, { metadata: key, spec: { holderIdentity: "go", leaseDurationSeconds, renewTime } });
    };
    await renew(3600);
    const cluster = await ns.cluster({ metadata: { annotations: { "captf.io/hold": "" } } });
    await using manager = await startManager(ns, [], proxy.kubeconfig);
    await until("the wait to be logged", () => manager.log().includes(`lease=${ns.namespace}/${key.name}`));
    const renewing = setInterval(() => renew(3600), 500);
    const doctor = await ctl(ns, ["doctor"], { KUBECONFIG: admin.kubeconfig }).finally(() => clearInterval(renewing));
    expect(doctor).toMatchObject({ code: 1, stdout: expect.stringContaining("The Go provider holds its Lease") });
    expect((await cluster.get()).metadata.finalizers).toBeUndefined();
    await until("the last renewal", async () =>
      (await ns.kube.get(leases, key)).spec.renewTime.endsWith(`${renewals}Z`),
    );

    await renew(1);
    await cluster.reaches("ApplyJobSucceeded", "Held");
    await renew(1);
    await manager.exited;
    expect(manager.log()).toContain("stopped, because the Go provider has taken its Lease");
  });

  test("its fields hold: required keys, a cluster's cap, claims, and a template's capacity", async () => {
    const held = { metadata: { annotations: { "captf.io/hold": "" } } };
    const resources = { claims: [{ name: "device" }] };
    const first = await loneMachine("tofu", { ...held, files: ["hold-create"] });
    const { ns, kube } = first;
    const identity = { name: ns.namespace };
    await kube.patch(identities, identity, { spec: { type: "Secret", requiredKeys: ["TOKEN", "REGION"] } });
    await expect(kube.patch(identities, identity, { spec: { secretRef: null } })).rejects.toThrow("needs secretRef");
    expect((await first.reaches("IdentityAllowed", "CredentialsIncomplete")).message).toContain("lacks REGION.");
    expect((await ns.sandbox.kubectl(["get", "tfci", ns.namespace])).stdout).toContain("False");
    await ns.externalCluster({ maxActiveJobs: 1 });
    await first.annotate({ "captf.io/hold": null });
    await applyRemedy(first, "CredentialsIncomplete", { env: editor('s/^data:$/data:\\n  REGION: ""/') });

    await first.runnerAt("create");
    const second = await ns.machine({ name: "second", spec: { jobs: { resources } } });
    expect((await second.reaches("ApplyJobSucceeded", "WaitingForJobSlot")).message).toContain(
      "spec.maxActiveJobs, which is 1",
    );
    first.remove("hold-create");
    const job = await second.until("its Job", async () => (await second.jobs())[0]);
    expect(job.spec.template.spec).toMatchObject({
      resourceClaims: [{ name: "device", resourceClaimName: "device" }],
      containers: [{ resources }],
    });

    // Nothing listens on that port of this machine.
    const template = { spec: { source: { image: "127.0.0.1:1/machine:v1" } } };
    const offer = (capacity) =>
      ns.apply(API_VERSION, machineTemplates.kind, { name: "t" }, { spec: { template, capacity } });
    const statusOf = (reached) =>
      until("the template's status", async () => {
        const { status } = await kube.get(machineTemplates, ns.key("t"));
        return status && reached(status) && status;
      });
    for (const cpu of [2, "500m"]) {
      await offer({ cpu });
      expect(await statusOf(({ capacity }) => capacity?.cpu === cpu)).toMatchObject({
        capacitySource: { source: "Spec" },
        conditions: [{ status: "True" }],
      });
    }
    await expect(offer({ cpu: "many" })).rejects.toThrow("spec.capacity.cpu");
    await offer(undefined);
    expect((await statusOf(({ capacity }) => !capacity)).conditions[0].reason).toBe("ImageInspectFailed");
    await kube.delete(machineTemplates, ns.key("t"));
  });
});
