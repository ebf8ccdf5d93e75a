import { describe, expect } from "bun:test";
import { LABEL } from "../../../lib/api/keys.ts";
import { API_VERSION, identities } from "../../../lib/api/kinds.ts";
import { jobs, leases, pods, secrets } from "../../../lib/kube/builtin.ts";
import { Informer } from "../../../lib/kube/informer.ts";
import { tryLock, unlockState } from "../../../lib/state/lock.ts";
import { backupName, stateName } from "../../../lib/workspace/resources/names.ts";
import { jobEnd } from "../../../lib/workspace/run/outcome.ts";
import { startManager } from "../../support/manager.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { test } from "../../support/scenario.ts";
import { lockInfo } from "../../support/states.ts";

const startedAt = ({ metadata }) => JSON.parse(metadata.annotations["captf.io/run-info"]).startedAt;

/** Follows a namespace's Jobs, and notes the most that were ever unfinished at once. */
async function watchJobs(ns) {
  const informer = new Informer(ns.kube, jobs, { namespace: ns.namespace });
  const stop = new AbortController();
  const seen = { most: 0, created: 0, [Symbol.dispose]: () => stop.abort() };
  informer.onChange((before) => {
    if (!before) seen.created++;
    seen.most = Math.max(seen.most, [...informer.values()].filter((job) => !jobEnd(job)).length);
  });
  void informer.run(stop.signal, console.error);
  await informer.synced;
  return seen;
}

describe.concurrent("the manager", () => {
  test("takes up a running Job after a restart", async () => {
    const machine = await loneMachine("unmanaged", { files: ["hold-create"] });
    await using first = await startManager(machine.ns);
    await machine.runnerAt("create");
    await first.kill();
    await using _second = await startManager(machine.ns);
    machine.remove("hold-create");
    await machine.ready();
    expect(await machine.jobs()).toHaveLength(1);
    expect(machine.cloudLog()).toEqual(["first", "second"]);
  });

  test.each([
    [[], "ApplySucceeded", undefined],
    [["fail-create"], "ApplyFailed", expect.objectContaining({ kind: "step", step: "apply" })],
  ])("finds the result of a Job that ended and was collected while it was down (%j)", async (files, reason, error) => {
    const machine = await loneMachine("unmanaged", { files: ["hold-create", ...files] });
    await using first = await startManager(machine.ns);
    await machine.runnerAt("create");
    await first.kill();
    machine.remove("hold-create");
    const job = await machine.until("the Job's end", async () => (await machine.jobs()).find(jobEnd));
    await machine.kube.delete(jobs, job.metadata);
    await machine.until("the pod to go", async () => (await machine.owned(pods)).length === 0);
    await using _second = await startManager(machine.ns, ["--retry-base-delay=10m"]);
    await machine.reaches("ApplyJobSucceeded", reason);
    const { lastRun } = (await machine.get()).status;
    expect([lastRun.job, lastRun.error]).toEqual([job.metadata.name, error]);
    expect(await machine.jobs()).toEqual([]);
  });

  test("gives up on a call that hangs, says so, and serves the other objects meanwhile", async () => {
    const ns = await TestNamespace.create("unmanaged");
    using proxy = new FaultyProxy(ns.sandbox, "manager");
    const released = Promise.withResolvers();
    proxy.intercept = (_request, url) => (url.pathname.endsWith("/secrets/slow") ? released.promise : undefined);
    await using manager = await startManager(ns, [], proxy.kubeconfig);
    await ns.externalCluster();
    await ns.secret("slow", { value: "data" });
    const stuck = await ns.machine({ name: "stuck", owner: { bootstrap: { dataSecretName: "slow" } } });
    await (await ns.machine({ name: "other" })).ready();
    await stuck.until("the cause", async () =>
      /secrets\/slow: timed out/.test((await stuck.condition("Ready"))?.message),
    );
    await stuck.event("ReconcileFailed");
    expect(manager.log()).toMatch(/stuck.*timed out/);
    released.resolve(undefined);
    await stuck.ready();
  });

  test("runs one Job at a time and ends on the last of twenty edits, behind a lagging cache", async () => {
    const ns = await TestNamespace.create("unmanaged");
    using proxy = new FaultyProxy(ns.sandbox, "manager");
    await using _manager = await startManager(ns, [], proxy.kubeconfig);
    using seen = await watchJobs(ns);
    const cluster = await ns.cluster();
    await cluster.ready();
    proxy.relay = (chunk) => Bun.sleep(150).then(() => chunk);
    for (let edit = 1; edit <= 20; edit++)
      await Promise.all([cluster.setVariables({ note: `edit ${edit}` }), Bun.sleep(50)]);
    await cluster.ready();
    expect((await cluster.state()).outputs.exports).toEqual({ note: "edit 20" });
    expect(seen.most).toBe(1);
    expect(await cluster.events("JobFailed")).toEqual([]);
  });

  test("does not take a cache that lags for a missing identity, account or Secret", async () => {
    const ns = await TestNamespace.create("unmanaged");
    using proxy = new FaultyProxy(ns.sandbox, "manager");
    const silent = /terraformclusteridentities|serviceaccounts|captf.io%2Fvariables/;
    proxy.intercept = async (_request, url) =>
      url.searchParams.has("watch") && silent.test(url.href) ? new Promise(() => {}) : undefined;
    await using _manager = await startManager(ns, [], proxy.kubeconfig);
    const name = `${ns.namespace}-new`;
    await ns.apply(
      API_VERSION,
      identities.kind,
      { name, namespace: undefined },
      { spec: { allowedNamespaces: { selector: {} } } },
    );
    await ns.apply("v1", "ServiceAccount", { name: "new", labels: { "captf.io/runner": "true" } });
    await ns.secret("new", { key: "present" }, { "captf.io/variables": "true" });
    await ns.externalCluster({ identityRef: { name } });
    const env = [{ name: "NEW", valueFrom: { secretKeyRef: { name: "new", key: "key", optional: true } } }];
    const machine = await ns.machine({
      spec: { jobs: { env, serviceAccountName: "new" } },
      variables: { script: "echo $NEW > seen" },
    });
    await machine.ready();
    expect(machine.read("seen")).toBe("present\n");
    expect((await machine.events()).filter(({ type }) => type === "Warning")).toEqual([]);
  });

  test("removes with its object a backup that its cache does not show", async () => {
    const machine = await loneMachine("unmanaged");
    using proxy = new FaultyProxy(machine.ns.sandbox, "manager");
    proxy.intercept = async (_request, { searchParams }) =>
      searchParams.has("watch") && searchParams.get("labelSelector")?.endsWith("!tfstate")
        ? new Promise(() => {})
        : undefined;
    await using _manager = await startManager(machine.ns, [], proxy.kubeconfig);
    await machine.ready();
    const isBackup = ({ metadata }) => metadata.name.startsWith(backupName(machine.ref, ""));
    const { metadata, data } = await machine.until("a backup", async () =>
      (await machine.owned(secrets)).find(isBackup),
    );
    const { namespace, labels, finalizers } = metadata;
    const unseen = { namespace, name: backupName(machine.ref, 99), labels, finalizers };
    await machine.kube.create(secrets, { metadata: unseen, data });
    await machine.destroy();
    expect(await machine.secretNames()).toEqual([]);
  });

  test("does not take back a retained state for an object that is gone but still in its cache", async () => {
    const first = await loneMachine("unmanaged", { spec: { deletionPolicy: "Retain" } });
    const { ns } = first;
    using proxy = new FaultyProxy(ns.sandbox, "manager");
    const deleted = `"DELETED","object":{"apiVersion":"${API_VERSION}"`;
    proxy.relay = async (chunk) => (Buffer.from(chunk).includes(deleted) ? undefined : chunk);
    await using _manager = await startManager(ns, [], proxy.kubeconfig);
    await first.ready();
    const { apiVersion, kind, spec } = await first.owner();
    await first.destroy();
    const retained = await first.owned(secrets);

    // A new Machine of that name gives the old object something to wait for.
    await ns.apply(apiVersion, kind, first.ownerKey, { spec });
    const looks = () => proxy.requests.filter((one) => /^GET .*\/terraformmachines\/m\b/.test(one)).length;
    const before = looks();
    await first.until("some more looks at it", () => looks() > before + 3);
    expect(await first.owned(secrets)).toEqual(retained);
    const second = await ns.machine();
    await second.reaches("StateReadable", "RetainedStateFound");
  });

  test("destroys no machine that a Cluster's deletion retains, though its cache does not show that deletion", async () => {
    const ns = await TestNamespace.create("unmanaged");
    using proxy = new FaultyProxy(ns.sandbox, "manager");
    proxy.intercept = async (_request, url) =>
      url.searchParams.has("watch") && url.pathname.endsWith("/clusters") ? new Promise(() => {}) : undefined;
    const cluster = await ns.externalCluster({ deletionPolicy: "Retain" });
    await cluster.until("the Cluster's status", async () => (await cluster.owner()).status?.initialization);
    await using _manager = await startManager(ns, [], proxy.kubeconfig);
    const machine = await ns.machine();
    await machine.ready();
    await cluster.destroy();
    expect([await machine.get(), machine.has("first")]).toEqual([undefined, true]);
  });

  test("reports a conflict that never ends, and backs off", async () => {
    const machine = await loneMachine("unmanaged");
    using proxy = new FaultyProxy(machine.ns.sandbox, "manager");
    proxy.intercept = async (_request, { pathname }) =>
      pathname.includes("/roles/") ? Response.json({ message: "for ever" }, { status: 409 }) : undefined;
    await using _manager = await startManager(machine.ns, [], proxy.kubeconfig);
    expect((await machine.event("ReconcileFailed")).message).toContain("for ever (409)");
  });

  test("keeps a backoff across a restart, and drops it on an edit", async () => {
    const ns = await TestNamespace.create("unmanaged");
    const cluster = await ns.cluster({ variables: { broken: true }, spec: { jobs: { failedJobsHistoryLimit: 0 } } });
    await using first = await startManager(ns, ["--retry-base-delay=5m"]);
    expect((await cluster.reaches("ApplyJobSucceeded", "ApplyFailed")).message).toContain(
      "The module is broken on purpose.",
    );
    const { message } = await cluster.reaches("InputsApplied", "ApplyPending");
    expect(message).toContain("will be tried again at");
    await first.kill();
    const [failed] = await cluster.jobs();
    await ns.kube.delete(jobs, failed.metadata);
    await ns.kube.replaceStatus(cluster.resource, await cluster.get(), {});
    await using _second = await startManager(ns, ["--retry-base-delay=5m"]);
    expect((await cluster.reaches("InputsApplied", "ApplyPending")).message).toBe(message);
    expect(await cluster.jobs()).toEqual([]);
    await cluster.setVariables({ broken: false });
    const { status } = await cluster.ready();
    expect(status.lastRun.job).toContain("-a2-");
  });

  test("doubles the wait after each failure, and keeps only so many Jobs", async () => {
    const machine = await loneMachine("unmanaged", {
      variables: { size: 0 },
      spec: { jobs: { failedJobsHistoryLimit: 2 } },
    });
    await using _manager = await startManager(machine.ns, ["--retry-base-delay=2s"]);
    expect((await machine.event("JobFailed", 3)).message).toContain(
      "Invalid value for variable (main.tf:29): The size must be above zero.",
    );
    const kept = await machine.until("the pruning", async () => {
      const all = await machine.jobs();
      return !all.some(({ metadata }) => metadata.name.includes("-a1-")) && all;
    });
    const [second, third] = kept.map(startedAt).sort();
    expect(third - second).toBeGreaterThanOrEqual(4000);
  });

  test("beside a second one starts each apply once", async () => {
    const ns = await TestNamespace.create("unmanaged");
    await using _first = await startManager(ns);
    await using _second = await startManager(ns);
    using seen = await watchJobs(ns);
    await ns.externalCluster();
    const fleet = await Promise.all(["a", "b", "c"].map((name) => ns.machine({ name })));
    for (const machine of fleet) {
      await machine.ready();
      expect(machine.cloudLog()).toEqual(["first", "second"]);
    }
    expect(seen.created).toBe(3);
  });

  test("takes over a claim whose Job was never created, and that Job can no longer start", async () => {
    const machine = await loneMachine("unmanaged");
    using proxy = new FaultyProxy(machine.ns.sandbox, "manager");
    const reached = Promise.withResolvers();
    proxy.intercept = (request, url, body) => {
      if (request.method !== "POST" || !url.pathname.endsWith("/jobs")) return undefined;
      reached.resolve(JSON.parse(Buffer.from(body).toString()));
      return new Promise(() => {});
    };
    await using first = await startManager(machine.ns, [], proxy.kubeconfig);
    const late = await reached.promise;
    await first.kill();
    expect((await machine.get()).metadata.annotations).toContainKey("clusterctl.cluster.x-k8s.io/block-move");
    await using _second = await startManager(machine.ns);
    await machine.ready();
    await machine.kube.create(jobs, late);
    expect((await machine.event("StuckJobDeleted")).message).toContain("its Secret is missing");
    await machine.until("the late Job to go", async () => (await machine.jobs()).length === 1);
    expect(machine.cloudLog()).toEqual(["first", "second"]);
  });

  test("rebuilds a lost status without a Job, and then writes nothing", async () => {
    const ns = await TestNamespace.create("unmanaged");
    await using first = await startManager(ns);
    const [cluster, machine] = [await ns.cluster(), await ns.machine()];
    const before = [await cluster.ready(), await machine.ready()];
    await first.kill();
    for (const subject of [cluster, machine]) {
      for (const resource of [jobs, leases])
        for (const { metadata } of await subject.owned(resource)) await ns.kube.delete(resource, metadata);
      await ns.kube.replaceStatus(subject.resource, await subject.get(), {});
    }
    await using second = await startManager(ns);
    const undated = ({ status }) => ({
      ...status,
      conditions: status.conditions.map(({ lastTransitionTime: _, ...rest }) => rest),
    });
    expect([await cluster.ready(), await machine.ready()].map(undated)).toEqual(before.map(undated));
    await second.kill();

    using proxy = new FaultyProxy(ns.sandbox, "manager");
    await using third = await startManager(ns, ["-v=1", "--sync-period=200ms"], proxy.kubeconfig);
    await machine.until("several passes", () => third.log().match(/Decided.*TerraformMachine.*UpToDate/g)?.length >= 3);
    // Identities are cluster-wide, so this manager also serves those that other tests are making meanwhile.
    // A review stores nothing.
    const foreign = new RegExp(
      `terraformclusteridentities/(?!${ns.namespace}\\b)|/namespaces/default/events|selfsubjectreviews`,
    );
    expect(proxy.requests.filter((request) => !request.startsWith("GET ") && !foreign.test(request))).toEqual([]);
    expect([...(await cluster.jobs()), ...(await machine.jobs())]).toEqual([]);
    expect((await machine.owned(secrets)).length).toBe(3);
  });

  test("puts back a label that a state lost while somebody held its lock, after a restart too", async () => {
    const machine = await loneMachine("unmanaged");
    const { kube, ref } = machine;
    const head = { namespace: ref.namespace, name: stateName(ref) };
    await using first = await startManager(machine.ns);
    await machine.ready();
    await first.kill();
    await kube.patch(secrets, head, { metadata: { labels: { [LABEL.move]: null } } });
    const lock = lockInfo("alice@laptop");
    await tryLock(kube, ref, lock, "");
    await using second = await startManager(machine.ns);
    await machine.reaches("StateReadable", "StateLocked");
    await second.kill();
    await unlockState(kube, ref, lock.ID);
    await using _third = await startManager(machine.ns);
    await machine.reaches("StateReadable", "StateRead");
    expect((await kube.get(secrets, head)).metadata.labels[LABEL.move]).toBe("");
  });

  test("with a watch filter leaves other objects alone", async () => {
    const ns = await TestNamespace.create("unmanaged");
    await ns.externalCluster();
    const other = await ns.machine({ name: "other" });
    const ours = await ns.machine({
      name: "ours",
      metadata: { labels: { "cluster.x-k8s.io/watch-filter": "blue" } },
    });
    await using manager = await startManager(ns, [
      "--watch-filter=blue",
      "--logging-format=json",
      "--runner-events=false",
    ]);
    await ours.ready();
    expect((await other.get()).status).toEqual({ observedGeneration: 0 });
    expect(await ours.events("RunStarted")).toEqual([]);
    const entries = manager
      .log()
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(entries).toContainEqual(
      expect.objectContaining({ reason: "JobCreated", object: `TerraformMachine/${ns.namespace}/ours` }),
    );
  });
});
