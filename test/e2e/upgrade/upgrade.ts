import { describe, expect } from "bun:test";
import { readFileSync } from "node:fs";
import { ADDON_API } from "../../../lib/api/addons.ts";
import { API_VERSION } from "../../../lib/api/kinds.ts";
import { clusters, machinePools, machines } from "../../../lib/kinds/capi.ts";
import { jobs, secrets } from "../../../lib/kube/builtin.ts";
import { applyAll, resourceOf } from "../../../lib/kube/manifests.ts";
import { ClusterPair } from "../../support/addons.ts";
import { ctlJson, mustCtl } from "../../support/ctl.ts";
import { startManager } from "../../support/manager.ts";
import { base64, TestNamespace, TestObject } from "../../support/namespace.ts";
import { mustRun, scratch } from "../../support/programs.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { sandboxFor } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";
import {
  publishUpgradeModules,
  readThroughCtl,
  releasedObjects,
  UPGRADE_FLAGS,
  upgradeFixture,
} from "../../support/upgrade.ts";

const NAMESPACE = "upgrade";
const { madeAt, read } = JSON.parse(readFileSync(upgradeFixture("expected.json"), "utf8"));
const released = (kind, name) => releasedObjects().find((one) => one.kind === kind && one.metadata.name === name);
const isOurs = ({ apiVersion }) => [API_VERSION, ADDON_API].includes(apiVersion);

/** The Secret's data, with the times that backoffs and schedules count from moved as if it had been written just now. */
function withCurrentTimes({ data }) {
  const elapsed = Date.now() - madeAt;
  // An import writes some times of its own.
  const move = (time) => (time <= madeAt && time > madeAt - 3_600_000 ? time + elapsed : time);
  if (data.record) {
    const ofAddon = JSON.parse(Buffer.from(Bun.gunzipSync(Buffer.from(data.record, "base64"))).toString());
    ofAddon.last.startedAt = move(ofAddon.last.startedAt);
    ofAddon.last.endedAt = move(ofAddon.last.endedAt);
    return { ...data, record: base64(Bun.gzipSync(JSON.stringify(ofAddon))) };
  }
  if (!data["record.json"]) return data;
  const record = JSON.parse(Buffer.from(data["record.json"], "base64").toString());
  record.since = move(record.since);
  for (const failure of Object.values(record.failures)) failure.at = move(failure.at);
  for (const op of Object.keys(record.succeededAt)) record.succeededAt[op] = move(record.succeededAt[op]);
  return { ...data, "record.json": base64(JSON.stringify(record)) };
}

/**
 * Stores the objects in the sandbox's etcd, where an upgrade finds them. Created through the API server they would get
 * new UIDs, generations and field owners, as after a move.
 */
async function storeInEtcd({ home }, objects) {
  const command = await mustRun(["ps", "-ww", "-o", "args=", "-p", String(home.read().pids.etcd)]);
  const [, etcd] = /--listen-client-urls=(\S+)/.exec(command);
  // Other scenarios' managers see the identity too, and would report its Secret missing.
  for (const object of objects.toSorted((a, b) => Number(b.kind === "Secret") - Number(a.kind === "Secret"))) {
    const { namespace, name } = object.metadata;
    const group = object.apiVersion.match(/^(.*(?:x-k8s|captf)\.io)\//)?.[1];
    const key = ["/registry", group, resourceOf(object).plural, namespace, name].filter(Boolean).join("/");
    const value = { ...object, metadata: { ...object.metadata, resourceVersion: undefined } };
    if (object.kind === "Secret") value.data = withCurrentTimes(object);
    const body = JSON.stringify({ key: base64(key), value: base64(JSON.stringify(value)) });
    const response = await fetch(`${etcd}/v3/kv/put`, { method: "POST", body, proxy: false });
    expect(response.status, await response.text()).toBe(200);
  }
}

async function emptyNamespace(profile) {
  const sandbox = await sandboxFor(profile);
  publishUpgradeModules(sandbox);
  return Object.assign(new TestNamespace(), {
    sandbox,
    kube: sandbox.kube,
    namespace: NAMESPACE,
    cloud: scratch("cloud"),
  });
}

const objectsIn = (ns) => ({
  cluster: new TestObject(ns, "TerraformCluster", "c", clusters),
  machine: new TestObject(ns, "TerraformMachine", "m", machines),
  pool: new TestObject(ns, "TerraformMachinePool", "p", machinePools),
});

const jobNames = async ({ kube, namespace }) =>
  (await kube.list(jobs, { namespace })).items.map(({ metadata }) => metadata.name);
const reasonsOf = ({ status }) => status.conditions.map(({ type, status, reason }) => `${type} ${status} ${reason}`);
const readIn = (ns, ref) => readThroughCtl((args) => mustCtl(ns, args), ref);

describe.concurrent("after an upgrade from the first release", () => {
  test("its objects and Secrets open whole and start no Job, and its plan can still be approved", async () => {
    const ns = await emptyNamespace("unmanaged");
    const { sandbox, kube } = ns;
    await applyAll(kube, [{ apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } }]);
    await storeInEtcd(sandbox, releasedObjects());
    await Object.assign(new ClusterPair(), { ns, workload: sandbox }).setKubeconfig();
    const live = (object) => kube.get(resourceOf(object), object.metadata);
    const ours = releasedObjects().filter(isOurs);
    // The API server drops the fields that today's CRDs do not have.
    for (const object of ours) {
      const { spec, status } = await live(object);
      expect({ spec, status }).toEqual({ spec: object.spec, status: object.status });
    }
    // Each apply of the add-on is written to its record, also one that changes nothing.
    const addonRecord = releasedObjects().find(({ data }) => data?.record);
    const ofAddon = () => Promise.all([addonRecord, released("ConfigMap", "from-addon")].map(live));
    const addonBefore = await ofAddon();
    const jobsBefore = await jobNames(ns);

    using proxy = new FaultyProxy(sandbox, "manager");
    await using manager = await startManager(ns, UPGRADE_FLAGS, proxy.kubeconfig);
    // The manager writes a status only when it changes, so a wrong message shows when each has been reconciled.
    const reconciled = ours.filter(({ metadata }) => metadata.namespace);
    for (const object of reconciled) {
      const conditions = object.status.conditions.map((condition) => ({ ...condition, message: "stale" }));
      await kube.patch(resourceOf(object), object.metadata, { status: { conditions } }, "status");
    }
    for (const object of reconciled) {
      const now = await until(`${object.kind} ${object.metadata.name} to be reconciled`, async () => {
        const found = await live(object);
        return found.status.conditions.every(({ message }) => message !== "stale") && found;
      });
      // Later releases may add conditions.
      expect([now.spec, reasonsOf(now)]).toEqual([object.spec, expect.arrayContaining(reasonsOf(object))]);
      for (const field of ["plan", "stateBackups", "source", "lastRun", "appliedInputHash"])
        expect(now.status[field], field).toEqual(object.status[field]);
    }
    for (const ref of Object.keys(read)) expect(await readIn(ns, ref), ref).toEqual(read[ref]);
    expect((await ctlJson(ns, ["explain", "tm/failed"])).next).toMatchObject({ reason: "Backoff" });
    expect(await ofAddon()).toEqual(addonBefore);
    expect(proxy.requests.filter((request) => /^POST \S*\/jobs/.test(request))).toEqual([]);
    expect(await jobNames(ns)).toEqual(jobsBefore);
    expect(manager.log()).not.toMatch(/ERROR|WARN/);

    const { cluster } = objectsIn(ns);
    await mustCtl(ns, ["approve", "c", "--plan", read["tc/c"].plan.hash, "--yes", "--wait"]);
    expect((await cluster.ready()).status.plan).toBeUndefined();
    expect((await cluster.state()).raw.toString()).toContain('"two"');
  });

  test("its export imports whole and starts no Job", async () => {
    const ns = await emptyNamespace("tofu");
    const { kube } = ns;
    const files = ["-f", upgradeFixture("export.age"), "--identity", upgradeFixture("export-key.txt")];
    await mustCtl(ns, ["import", ...files, "--yes"]);
    for (const secret of (await kube.list(secrets, { namespace: NAMESPACE })).items)
      await kube.patch(secrets, secret.metadata, { data: withCurrentTimes(secret) });

    // An export of version 1 has neither the user's Secrets nor Cluster API's objects.
    await TestNamespace.create("tofu", { namespace: NAMESPACE });
    const subjects = objectsIn(ns);
    for (const { ownerResource, ownerKey } of Object.values(subjects))
      await kube.create(ownerResource, { metadata: ownerKey, spec: released(ownerResource.kind, ownerKey.name).spec });
    for (const [ref, subject] of [
      ["tc/c", subjects.cluster],
      ["tm/m", subjects.machine],
      ["tmp/p", subjects.pool],
    ]) {
      await subject.reaches("Ready", "Ready");
      expect((await subject.get()).spec).toEqual(released(subject.ref.kind, subject.key.name).spec);
      // An export has a waiting plan's summary, but not its text.
      const { plan, ...rest } = read[ref];
      expect(await readIn(ns, ref), ref).toEqual({ ...rest, plan: plan && { ...plan, text: undefined } });
    }
    expect(await jobNames(ns)).toEqual([]);
  });
});
