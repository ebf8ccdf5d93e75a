import { describe, expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { SLOW_STEP_SECONDS } from "../../../lib/catalog/events.ts";
import { leases, pods, roleBindings, secrets, serviceAccounts } from "../../../lib/kube/builtin.ts";
import { resourceOf } from "../../../lib/kube/manifests.ts";
import { requestToken } from "../../../lib/kube/token-request.ts";
import { holderOf, readLock, tryLock, unlockState } from "../../../lib/state/lock.ts";
import { lockName, ownedMeta, runnerName, stateName } from "../../../lib/workspace/resources/names.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { test } from "../../support/scenario.ts";
import { lockInfo } from "../../support/states.ts";

describe.concurrent.each(["tofu", "terraform"])("under %s", (runtime) => {
  test("what a failed apply created is destroyed with the object", async () => {
    const machine = await loneMachine(runtime, { files: ["fail-create"] });
    const failed = await machine.reaches("ApplyJobSucceeded", "ApplyFailed");
    expect(failed.message).toContain(
      "failed in the step apply: local-exec provisioner error (module.role.terraform_data.gate, main.tf:59)",
    );
    expect(failed.message).not.toContain("while [");
    expect([machine.has("first"), machine.has("second")]).toEqual([true, false]);
    await machine.destroy();
    expect(machine.has("first")).toBe(false);
    expect(machine.cloudLog()).toEqual(["first"]);
  });

  test("SIGTERM reaches the runtime once, and the apply goes on in a new Job with no backoff", async () => {
    const machine = await loneMachine(runtime, { files: ["hold-create"] });
    const { pid, pod } = await machine.runnerAt("create");
    process.kill(pid, "SIGTERM");
    process.kill(pid, "SIGINT");
    await machine.event("JobInterrupted");
    const next = await machine.runnerAt("create");
    expect(next.pod.metadata.name).not.toBe(pod.metadata.name);
    machine.remove("hold-create");
    await machine.ready();
    const logs = await machine.logs();
    expect(logs.match(/Interrupt received/g)).toHaveLength(1);
    expect(logs).not.toContain("Two interrupts");
    expect(machine.cloudLog()).toEqual(["first", "second"]);
    expect((await machine.jobs("apply")).map(({ metadata }) => metadata.name.includes("-a1-"))).toEqual([true, true]);
    expect(await machine.events("ForceUnlocked")).toEqual([]);
  });

  test("a state that is refused for a while still arrives, under a rotated token", async () => {
    const machine = await loneMachine(runtime, { files: ["hold-create"] });
    const { kube, ns } = machine;
    const { root, pod } = await machine.runnerAt("create");
    const account = ns.key(runnerName(machine.ref));
    const { roleRef, subjects } = await kube.get(roleBindings, account);
    await kube.patch(roleBindings, account, { subjects: null });
    machine.remove("hold-create");
    await machine.until("a refused write", async () =>
      /Apply complete[\s\S]*not stored yet.*\(403\)/.test(await machine.logs()),
    );

    // A new account of the same name makes the old token worthless.
    await expect(kube.delete(serviceAccounts, account)).rejects.toThrow("a running Job needs this");
    const { uid } = (await kube.get(serviceAccounts, account)).metadata;
    await kube.delete(serviceAccounts, account, { preconditions: { uid } });
    await kube.create(serviceAccounts, { metadata: account });
    await machine.until("the old token to fail", async () => /not stored yet.*\(401\)/.test(await machine.logs()));
    expect((await machine.get()).status.activeJob).toBeDefined();
    await kube.patch(roleBindings, account, { roleRef, subjects });
    const token = await requestToken(kube, account, {
      boundObjectRef: { apiVersion: "v1", kind: "Pod", name: pod.metadata.name },
    });
    writeFileSync(join(root, "var/run/secrets/kubernetes.io/serviceaccount/token"), token);

    await machine.ready();
    expect(await machine.state()).toMatchObject({ resources: 3 });
    expect(machine.cloudLog()).toEqual(["first", "second"]);
    expect(await machine.jobs("apply")).toHaveLength(1);
  });

  test("an empty destroy is a success", async () => {
    const machine = await loneMachine(runtime);
    await machine.ready();
    machine.remove("first");
    machine.remove("second");
    await machine.destroy();
    await machine.event("Destroyed");
    expect(await machine.events("JobFailed")).toEqual([]);
  });

  test("after SIGKILL in an apply a person says when to go on, and after one in a destroy nobody has to", async () => {
    const machine = await loneMachine(runtime, { files: ["hold-create", "hold-destroy"] });
    const applying = await machine.runnerAt("create");
    // This fails if OpenTofu stops writing its state after each resource.
    await machine.until("the first resource to be stored", async () => (await machine.state()).resources >= 1);
    expect(holderOf(await readLock(machine.kube, machine.ref)).who).toBe(`captf@${applying.pod.metadata.name}`);
    process.kill(applying.pid, "SIGKILL");
    expect((await machine.event("JobFailed")).message).toContain("exit code 137");
    machine.remove("hold-create");
    await machine.reaches("ApplyJobSucceeded", "ApplyOutcomeUnknown");
    await machine.event("ApplyOutcomeUnknown");
    expect(await machine.ns.sandbox.metrics()).toMatch(
      new RegExp(`^captf_apply_outcome_unknown\\{.*"${machine.key.namespace}".* 1$`, "m"),
    );
    expect(await machine.jobs("apply")).toHaveLength(1);
    await machine.annotate({ "captf.io/run": "retry" });
    await machine.ready();
    await machine.event("ForceUnlocked");
    expect(machine.cloudLog()).toEqual(["first", "second"]);

    await machine.delete();
    process.kill((await machine.runnerAt("destroy")).pid, "SIGKILL");
    await machine.event("JobFailed", 2);
    machine.remove("hold-destroy");
    await machine.gone();
    await machine.event("ForceUnlocked", 2);
    await machine.event("OrphansPossible");
    expect([machine.has("first"), machine.has("second")]).toEqual([false, false]);
  });
});

test("a state that the API server refuses shows in the status, with the cause", async () => {
  const machine = await loneMachine("tofu", { files: ["hold-create"] });
  const { kube, ns } = machine;
  await machine.runnerAt("create");
  const api = "admissionregistration.k8s.io/v1";
  const metadata = { name: ns.namespace, namespace: undefined };
  const matchConstraints = {
    namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": ns.namespace } },
    resourceRules: [{ apiGroups: [""], apiVersions: ["v1"], operations: ["UPDATE"], resources: ["secrets"] }],
  };
  const validations = [{ expression: "false", message: "Secrets are frozen" }];
  await ns.apply(api, "ValidatingAdmissionPolicy", metadata, { spec: { matchConstraints, validations } });
  const binding = { policyName: metadata.name, validationActions: ["Deny"] };
  await ns.apply(api, "ValidatingAdmissionPolicyBinding", metadata, { spec: binding });
  await machine.until("the policy to hold", () =>
    ns.secret("probe", { at: crypto.randomUUID() }).then(
      () => false,
      () => true,
    ),
  );
  machine.remove("hold-create");
  expect((await machine.reaches("ApplyJobSucceeded", "StateNotStored")).message).toContain("Secrets are frozen");
  await kube.delete(resourceOf({ apiVersion: api, kind: "ValidatingAdmissionPolicyBinding" }), metadata);
  await machine.ready();
  expect(await machine.jobs("apply")).toHaveLength(1);
});

test("a machine whose apply has an unknown outcome names what was under way, and is not let go", async () => {
  const machine = await loneMachine("tofu", { files: ["hold-create"] });
  const { pid } = await machine.runnerAt("create");
  await machine.until("the runner's note", async () =>
    /terraform_data.gate/.test(JSON.stringify(await readLock(machine.kube, machine.ref))),
  );
  process.kill(pid, "SIGKILL");
  await machine.event("ApplyOutcomeUnknown");
  await machine.delete();
  await machine.until("the deletion to wait", async () =>
    (await machine.condition("Deleting")).message.includes("module.role.terraform_data.gate (under way)"),
  );
  expect(await machine.jobs("destroy")).toEqual([]);
  await machine.annotate({ "captf.io/run": "retry" });
  await machine.gone();
});

test("a run reports its steps from the first slow one on, and stores its state and result after others' edits", async () => {
  const machine = await loneMachine("tofu", { files: ["hold-create"] });
  const { kube, ns, ref } = machine;
  const stepsIn = async (reason) => (await machine.events(reason)).map(({ message }) => message.split(" ")[2]);
  await machine.runnerAt("create");
  await machine.until("the slow step's Event", async () => (await stepsIn("StepStarted")).includes("apply"));
  const edit = { metadata: { annotations: { "example.com/backup": "done" } } };
  await kube.patch(secrets, ns.key(stateName(ref)), edit);
  await kube.patch(leases, ns.key(lockName(ref)), edit);
  machine.remove("hold-create");
  const { steps } = (await machine.ready()).status.lastRun;
  const firstSlow = steps.findIndex(({ durationMilliseconds }) => durationMilliseconds >= SLOW_STEP_SECONDS * 1000);
  const reported = steps.slice(firstSlow).map(({ name }) => name);
  expect([await stepsIn("StepStarted"), await stepsIn("StepSucceeded")]).toEqual([reported, reported]);
  expect(await machine.logs()).not.toContain("retrying");
  expect(holderOf(await readLock(kube, ref))).toBeUndefined();
});

describe.concurrent("a lock", () => {
  test("of a pod that may still be running is not broken until that pod is gone", async () => {
    const machine = await loneMachine();
    await machine.ready();
    const { kube, ref } = machine;
    // The sandbox's node leaves this pod alone, so it stays as a pod on a node that has gone silent would.
    const [template] = await machine.owned(pods);
    const name = "captf-m-m-apply-a1-0123abcd-xxxxx";
    const { securityContext, containers } = template.spec;
    await kube.create(pods, {
      metadata: ownedMeta(ref, name),
      spec: {
        securityContext,
        serviceAccountName: runnerName(ref),
        containers: [{ name: "idle", image: "idle", securityContext: containers[0].securityContext }],
      },
    });
    await tryLock(kube, ref, lockInfo(`captf@${name}`), "earlier");
    await machine.delete();
    await machine.reaches("ApplyJobSucceeded", "WaitingForRunLease");
    expect(await machine.jobs("destroy")).toEqual([]);
    await kube.delete(pods, machine.ns.key(name));
    await machine.gone();
    await machine.event("ForceUnlocked");
  });

  test("of a workstation stops applies and the deletion, and is never broken", async () => {
    const cluster = await (await TestNamespace.create()).cluster();
    await cluster.ready();
    const { kube, ref } = cluster;
    await tryLock(kube, ref, lockInfo("alice@laptop"), "");
    await cluster.setVariables({ note: "changed" });
    expect((await cluster.reaches("StateReadable", "StateLocked")).message).toContain("alice@laptop");
    await cluster.delete();
    expect((await cluster.reaches("Deleting", "Deleting")).message).toContain("alice@laptop");
    expect(await cluster.jobs()).toHaveLength(1);
    expect((await kube.get(leases, cluster.ns.key(lockName(ref)))).spec.holderIdentity).toBe("the-lock-id");
    await unlockState(kube, ref, "the-lock-id");
    await cluster.gone();
    expect(cluster.has("network")).toBe(false);
    expect(await cluster.events("StateLocked")).toHaveLength(1);
  });
});

test("a Job past its deadline is stopped with its state saved, and counts as a failure", async () => {
  const machine = await loneMachine("tofu", { files: ["hold-create"], spec: { jobs: { activeDeadlineSeconds: 20 } } });
  await machine.runnerAt("create");
  await machine.reaches("ApplyJobSucceeded", "JobDeadlineExceeded");
  machine.remove("hold-create");
  const { status } = await machine.ready();
  expect(status.lastRun.job).toContain("-a2-");
  expect(machine.cloudLog()).toEqual(["first", "second"]);
});
