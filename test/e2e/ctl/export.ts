import { describe, expect } from "bun:test";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { generateX25519Identity, identityToRecipient } from "age-encryption";
import { API_VERSION, GROUP, identities, terraformPolicies } from "../../../lib/api/kinds.ts";
import { machineTemplates } from "../../../lib/api/schemas/machine.ts";
import { writeEncrypted } from "../../../lib/export/encryption.ts";
import { exportLines } from "../../../lib/export/format.ts";
import { encrypterFor } from "../../../lib/export/keys.ts";
import { CAPI_GROUP } from "../../../lib/kinds/capi.ts";
import { configMaps, namespaces, secrets } from "../../../lib/kube/builtin.ts";
import { packState } from "../../../lib/state/codec.ts";
import { readState } from "../../../lib/state/read.ts";
import { writeState } from "../../../lib/state/write.ts";
import { pinOf } from "../../../lib/workspace/inputs/pin.ts";
import { inputsName, stateName } from "../../../lib/workspace/resources/names.ts";
import { audits, checkWrite, ctl, mustCtl, userWith } from "../../support/ctl.ts";
import { startManager } from "../../support/manager.ts";
import { forceDelete, MANAGED, TestNamespace, TestObject } from "../../support/namespace.ts";
import { scratch } from "../../support/programs.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { sandboxFor } from "../../support/sandbox.ts";
import { test } from "../../support/scenario.ts";
import { stateText } from "../../support/states.ts";

const HOLD = "captf.io/hold";
const PAUSED = "cluster.x-k8s.io/paused";

/** A key and a place for a file, with the arguments that write and read it. */
async function vault() {
  const directory = scratch("vault");
  const [file, keyFile] = ["export.age", "key.txt"].map((name) => join(directory, name));
  const key = await generateX25519Identity();
  const recipient = await identityToRecipient(key);
  writeFileSync(keyFile, `# a key\n${key}\n`);
  return {
    directory,
    file,
    keyFile,
    out: (what = "c") => ["export", what, "-f", file, "--recipient", recipient],
    in: ["import", "-f", file, "--identity", keyFile],
  };
}

/** The same namespace in another sandbox, with nothing in it. */
async function bareSite({ namespace, cloud }) {
  const sandbox = await sandboxFor("unmanaged");
  return Object.assign(new TestNamespace(), { sandbox, kube: sandbox.kube, namespace, cloud });
}

/** The same, with the namespace, the identity and the user's Secrets. */
const furnishedSite = ({ namespace, cloud }) => TestNamespace.create("unmanaged", { namespace, cloud });

const twinOf = (site, { ref, ownerResource, ownerKey, cloud }) =>
  Object.assign(new TestObject(site, ref.kind, ref.name, ownerResource, ownerKey.name), { cloud });

/** As a backup tool or Git would bring it: the spec alone. */
function recreate(site, resource, { metadata: { name, namespace }, spec }) {
  return site.kube.create(resource, { metadata: { name, namespace }, spec });
}

const atRest = (subject) => subject.until("its rest", async () => !(await subject.get()).status.activeJob);

async function putState(subject, options) {
  const packed = await packState(stateText(options));
  await writeState(subject.kube, subject.ref, await readState(subject.kube, subject.ref), {
    packed,
    inputsHash: "hash",
  });
}

/** A machine that no manager looks at, with a made-up state. */
async function stillMachine(options) {
  const ns = await TestNamespace.create("unmanaged");
  await ns.externalCluster();
  const machine = await ns.machine();
  await machine.until("its label", async () => (await machine.get()).metadata.labels);
  await putState(machine, options);
  return { ns, machine };
}

describe.concurrent("export and import", () => {
  test("bring a cluster, its control plane, a machine and a pool up elsewhere with no apply, and keep what their pins mean", async () => {
    const source = await TestNamespace.create();
    const { cluster, pool } = await source.examplePool({ cluster: MANAGED });
    await cluster.patch({ spec: { writeOutputsToSecret: { name: "out", outputs: ["exports"] } } });
    const controlPlane = await source.controlPlane({ variables: { lifetime: "1h" } });
    const machine = await source.machine();
    const template = { template: { spec: { source: { image: "sandbox.local/machine:v1" } } } };
    await source.apply(API_VERSION, "TerraformMachineTemplate", { name: "t" }, { spec: template });
    const policy = { namespaces: { list: [source.namespace] } };
    await source.apply(
      API_VERSION,
      "TerraformPolicy",
      { name: source.namespace, namespace: undefined },
      { spec: policy },
    );
    const subjects = [cluster, pool, machine, controlPlane];
    await Promise.all(subjects.map((subject) => subject.ready()));
    for (const [subject, ref] of [
      [machine, "tm/m"],
      [cluster, "c"],
    ]) {
      const [, digest] = /(sha256:\w+)/.exec(JSON.stringify((await subject.get()).status.source));
      await mustCtl(source, ["pin", ref, "--digest", digest, "--unverified", "--yes", "--wait"]);
    }
    await mustCtl(source, ["release", "c", "--yes", "--wait"]);
    const before = await Promise.all(subjects.map((subject) => subject.ready()));
    const files = await vault();
    expect(await ctl(source, files.out())).toMatchObject({ code: 0, stderr: "" });
    expect(statSync(files.file).mode & 0o777).toBe(0o600);
    const { stdout, stderr } = await ctl(source, ["suspend", "c", "--yes"]);
    expect(stdout + stderr).toContain("The kubeconfig of tcp/cp is not renewed");
    for (const subject of subjects) await atRest(subject);

    const site = await bareSite(source);
    await mustCtl(site, [...files.in, "--yes"]);
    const { namespace, kube } = site;
    expect((await kube.get(namespaces, { name: namespace })).metadata.labels).toHaveProperty(
      ["pod-security.kubernetes.io/enforce"],
      "restricted",
    );
    expect((await kube.get(identities, { name: namespace })).spec.secretRef.name).toBe("credentials");
    expect((await kube.get(terraformPolicies, { name: namespace })).spec).toEqual(policy);
    expect((await kube.get(machineTemplates, site.key("t"))).spec).toEqual(template);
    const names = (await kube.list(secrets, { namespace })).items.map(({ metadata }) => metadata.name);
    expect(names.filter((name) => !/^(tfstate-default|captf-inputs|captf-state-backup)-/.test(name))).toEqual([
      "bootstrap",
      "credentials",
    ]);
    const { metadata: home, spec: homeSpec } = await kube.get(cluster.ownerResource, cluster.ownerKey);
    expect([homeSpec.paused, home.annotations]).toEqual([undefined, undefined]);
    const { metadata: owned } = await kube.get(machine.ownerResource, machine.ownerKey);
    expect(owned.ownerReferences).toMatchObject([{ kind: "Cluster", uid: home.uid }]);
    const managersOf = ({ managedFields }) =>
      managedFields
        .filter(({ operation }) => operation === "Apply")
        .map(({ manager, fieldsV1 }) => [manager, fieldsV1]);
    expect(managersOf(owned)).toEqual(managersOf((await machine.owner()).metadata));
    expect(managersOf(owned)).toHaveLength(1);

    await using _manager = await startManager(site);
    const twins = subjects.map((subject) => twinOf(site, subject));
    for (const [index, twin] of twins.entries()) {
      const object = await twin.ready();
      expect([object.spec, pinOf(object)]).toEqual([before[index].spec, pinOf(before[index])]);
      expect(object.status.stateBackups.length).toBeGreaterThan(0);
      expect((await twin.check("drift")).lastRun.drift).toEqual({ add: 0, change: 0, destroy: 0 });
      expect(await twin.jobs("apply")).toEqual([]);
      expect(await twin.events("Imported")).toHaveLength(1);
    }
    expect(before.map((object) => pinOf(object)?.is)).toEqual(["admitted", undefined, "held", undefined]);
    expect((await kube.get(secrets, site.key("c-kubeconfig"))).type).toBe("cluster.x-k8s.io/secret");
    expect((await kube.get(secrets, site.key("out"))).data).toEqual(
      (await source.kube.get(secrets, site.key("out"))).data,
    );
    expect(await mustCtl(site, files.in)).toContain("Nothing to do");

    // The pool may have been that large already after the export.
    await twins[1].patchOwner({ spec: { replicas: 3 } });
    expect((await twins[1].offered()).add).toBe(1);
    expect(await twins[1].jobs("apply")).toEqual([]);

    await twins[0].destroy();
    expect([machine.has("first"), machine.cloudLog()]).toEqual([false, ["first", "second"]]);
  });

  test("an import that is cut short leaves existing objects paused, and a rerun finishes it", async () => {
    const source = await TestNamespace.create();
    const subjects = [await source.cluster(), await source.machine()];
    await Promise.all(subjects.map((subject) => subject.ready()));
    const files = await vault();
    await mustCtl(source, files.out());
    const site = await furnishedSite(source);
    await using _manager = await startManager(site, ["--hold-first-apply"]);
    for (const subject of subjects) {
      await recreate(site, subject.resource, await subject.get());
      await recreate(site, subject.ownerResource, await subject.owner());
    }
    const twins = subjects.map((subject) => twinOf(site, subject));
    await twins[0].reaches("ApplyJobSucceeded", "Held");

    using proxy = new FaultyProxy(site.sandbox);
    proxy.intercept = async ({ method }, _url, body) =>
      method === "POST" && Buffer.from(body).includes(`"${stateName(twins[0].ref)}"`)
        ? Response.json({ message: "etcd is away" }, { status: 503 })
        : undefined;
    expect(await ctl(site, [...files.in, "--yes"], { KUBECONFIG: proxy.kubeconfig })).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^captf: only partly done: etcd is away.*again.*\n$/),
    });
    for (const twin of twins) await twin.reaches("Paused", "Paused");
    expect((await audits(site)).map(({ type }) => type)).toEqual(["Warning", "Warning"]);

    await mustCtl(site, [...files.in, "--yes", "--wait"]);
    for (const twin of twins) {
      const { annotations } = (await twin.ready()).metadata;
      expect([PAUSED, HOLD, "captf.io/importing"].filter((key) => key in annotations)).toEqual([]);
      expect(await twin.jobs("apply")).toEqual([]);
    }
  });

  test("an object that is exported in mid-apply arrives held", async () => {
    const source = await TestNamespace.create();
    const cluster = await source.cluster({ files: ["hold-create"] });
    await cluster.runnerAt("create");
    const files = await vault();
    expect(await ctl(source, files.out())).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("has a change pending"),
    });
    cluster.remove("hold-create");
    const site = await furnishedSite(source);
    await using _manager = await startManager(site);
    await recreate(site, cluster.ownerResource, await cluster.owner());
    expect(await mustCtl(site, [...files.in, "--yes"])).toContain("will be held");
    const twin = twinOf(site, cluster);
    const { planHash } = await twin.until("a plan", async () => (await twin.get()).status?.plan);
    await twin.annotate({ "captf.io/approve-plan": planHash });
    await twin.reaches("ApplyJobSucceeded", "Held");
    expect(await twin.jobs("apply")).toEqual([]);
  });

  test("-A carries a retained state, which a new object must adopt", async () => {
    const source = await TestNamespace.create();
    await source.externalCluster();
    const machine = await source.machine({ spec: { deletionPolicy: "Retain" } });
    await machine.ready();
    await machine.destroy();
    const files = await vault();
    await mustCtl(source, files.out("-A"));
    const site = await furnishedSite(source);
    await mustCtl(site, [...files.in, "--yes", "-n", site.namespace]);
    const twin = twinOf(site, machine);
    expect([await twin.get(), await twin.secretNames()]).toEqual([undefined, await machine.secretNames()]);
    expect(await twin.secretNames()).toContain(inputsName(twin.ref));
    await using _manager = await startManager(site);
    await site.externalCluster();
    await site.machine();
    await twin.reaches("StateReadable", "RetainedStateFound");
    await twin.patch({ spec: { adoptRetainedState: true } });
    await twin.ready();
    expect(await twin.jobs("apply")).toEqual([]);
  });

  test("a state of several parts that is being rewritten is exported as one of its writes", async () => {
    const { ns, machine } = await stillMachine({ bytes: 2_200_000 });
    const files = await vault();
    let serial = 1;
    let exported = false;
    const writer = (async () => {
      while (!exported && serial < 12) await putState(machine, { serial: ++serial, bytes: 2_200_000 });
    })();
    const { code, stderr } = await ctl(ns, files.out());
    exported = true;
    await writer;
    expect([code, stderr.includes("The state of")]).toEqual([0, false]);
    for (const name of await machine.secretNames()) await forceDelete(ns.kube, ns.key(name));
    await mustCtl(ns, [...files.in, "--yes"]);
    const state = await machine.state();
    expect(state.raw.equals(stateText({ serial: state.serial, bytes: 2_200_000 }))).toBe(true);
    expect(await machine.secretNames()).toHaveLength(3);
  });

  test("an older state is replaced, and a newer one or another lineage is refused", async () => {
    const { ns, machine } = await stillMachine({ serial: 5 });
    const files = await vault();
    await mustCtl(ns, files.out());
    for (const [here, refusal] of [
      [{ serial: 6 }, "newer state here (serial 6, and the export has 5)"],
      [{ serial: 5, bytes: 9 }, "same serial"],
      [{ serial: 1, lineage: "other" }, "another lineage"],
    ]) {
      await putState(machine, here);
      expect(await ctl(ns, [...files.in, "--yes"])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining(refusal),
      });
      expect((await machine.state()).raw).toEqual(stateText(here));
    }
    expect(await audits(ns)).toEqual([]);
    await putState(machine, { serial: 4, bytes: 1_200_000 });
    await machine.annotate({ [PAUSED]: "by the user" });
    expect(await mustCtl(ns, [...files.in, "--yes"])).toContain("state: serial 4 -> serial 5");
    expect((await machine.state()).raw).toEqual(stateText({ serial: 5 }));
    expect((await machine.get()).metadata.annotations).toEqual({ [PAUSED]: "by the user", [HOLD]: "true" });
  });

  test("a file that is cut short, foreign or for another key is refused with nothing written", async () => {
    const { ns } = await stillMachine({ bytes: 200_000 });
    const [files, other] = [await vault(), await vault()];
    await mustCtl(ns, files.out());
    const whole = readFileSync(files.file);
    using proxy = new FaultyProxy(ns.sandbox);
    for (const [content, keyFile, refusal] of [
      [whole.subarray(0, -1), files.keyFile, "is cut short"],
      [whole.subarray(0, 100_000), files.keyFile, "is cut short"],
      ["apiVersion: v1\nkind: List\n", files.keyFile, "is not an export"],
      [whole, other.keyFile, "is encrypted for another key"],
    ]) {
      writeFileSync(other.file, content);
      const args = ["import", "-f", other.file, "--identity", keyFile, "--yes"];
      expect(await ctl(ns, args, { KUBECONFIG: proxy.kubeconfig })).toEqual({
        code: 1,
        stdout: "",
        stderr: expect.stringMatching(new RegExp(`^captf: \\S+ ${refusal}.*\n$`)),
      });
    }
    expect(proxy.requests).toEqual([]);
  });

  test("what may not be read is left out with a warning, and a kind that is not installed stops an import", async () => {
    const { ns } = await stillMachine();
    const files = await vault();
    const user = await userWith(
      ns,
      "exporter",
      [
        [[GROUP], ["*"], ["get", "list"]],
        [[""], ["secrets", "namespaces"], ["get", "list"]],
        [[CAPI_GROUP], ["clusters"], ["get"]],
      ],
      { clusterWide: true },
    );
    expect(await ctl(ns, [...files.out(), "-n", ns.namespace], user)).toMatchObject({
      code: 0,
      stderr: expect.stringContaining("The export may lack a Machine: you may not list machines."),
    });

    const items = [
      { apiVersion: "v1", kind: "ConfigMap", metadata: ns.key("first") },
      { apiVersion: "bootstrap.cluster.x-k8s.io/v1beta2", kind: "KubeadmConfig", metadata: ns.key("m") },
    ];
    await writeEncrypted(files.file, encrypterFor([files.out().at(-1)]), exportLines(items, Date.now()));
    expect(await ctl(ns, [...files.in, "--yes"])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^captf: kubeadmconfig\/m .* this management cluster lacks.*\n$/),
    });
    expect(await ns.kube.get(configMaps, ns.key("first"))).toBeUndefined();
  });

  test("an export that fails leaves the last good file", async () => {
    const { ns } = await stillMachine();
    const files = await vault();
    await mustCtl(ns, files.out());
    const good = readFileSync(files.file);
    using proxy = new FaultyProxy(ns.sandbox);
    proxy.intercept = async (_request, { pathname }) =>
      pathname.includes("templates") ? Response.json({ message: "etcd is away" }, { status: 503 }) : undefined;
    const args = [...files.out(), "-n", ns.namespace];
    expect(await ctl(ns, args, { KUBECONFIG: proxy.kubeconfig })).toMatchObject({
      code: 1,
      stderr: "captf: etcd is away\n",
    });
    proxy.intercept = async () => Response.json({ metadata: {}, items: [] });
    expect(await ctl(ns, files.out("-A"), { KUBECONFIG: proxy.kubeconfig })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("nothing of CAPTF's to export"),
    });
    expect(await ctl(ns, files.out().toSpliced(1, 1))).toMatchObject({ code: 2 });
    expect([readFileSync(files.file), readdirSync(files.directory).sort()]).toEqual([good, ["export.age", "key.txt"]]);
  });

  test("an import is a write like the others", async () => {
    const ns = await TestNamespace.create();
    await ns.externalCluster();
    const machine = await ns.machine();
    await machine.ready();
    await atRest(machine);
    const files = await vault();
    await mustCtl(ns, files.out());
    const lose = async () => {
      await atRest(machine);
      await forceDelete(ns.kube, ns.key(stateName(machine.ref)));
      await machine.reaches("StateReadable", "StateLost");
    };
    await lose();
    await checkWrite(ns, files.in, {
      reason: "Imported",
      written: async () => (await machine.state()).is === "read",
      disturb: () => machine.patch({ metadata: { labels: { touched: "true" } } }),
      again: lose,
    });
    await machine.ready();
    expect(await machine.jobs("apply")).toHaveLength(1);
  });
});
