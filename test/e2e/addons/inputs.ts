import { describe, expect } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { generateIdentity, identityToRecipient } from "age-encryption";
import { ADDON, addons } from "../../../lib/api/addons.ts";
import { API_VERSION } from "../../../lib/api/kinds.ts";
import { CAPI_API } from "../../../lib/kinds/capi.ts";
import { configMaps, coreEvents, secrets } from "../../../lib/kube/builtin.ts";
import { ClusterPair, configMap, TestAddon, yamlOf } from "../../support/addons.ts";
import { ctlJson, mustCtl, shell } from "../../support/ctl.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { scratch } from "../../support/programs.ts";
import { fileWith } from "../../support/remedies.ts";
import { test } from "../../support/scenario.ts";
import { doc, Workstation } from "../../support/workstation.ts";

const holding = (name, spec = {}) => ({ yaml: yamlOf(configMap(name)), ...spec });
const after = (...names) => ({ dependsOn: names.map((name) => ({ name })) });

async function runRemedy({ ns, key }) {
  const { remedies } = await ctlJson(ns, ["explain", `kapp/${key.name}`]);
  expect(await shell(ns, remedies.find(({ ends }) => ends).command)).toMatchObject({ code: 0 });
}

describe.concurrent("an add-on's inputs", () => {
  test("come from sources and exports, of which nothing secret shows and a missing one prunes nothing", async () => {
    const pair = await ClusterPair.create("tofu", { cluster: false });
    const { ns } = pair;
    const note = "the-sensitive-export\n---\nkind: x";
    const [cluster] = await Promise.all([
      ns.cluster({ variables: { note } }),
      ns.secret("hidden", { "a.yaml": yamlOf(configMap("hidden", { word: "the-secret-word" })) }),
      pair.source("open", { "b.yaml": yamlOf(configMap("open", { name: `\${cluster.name}`, script: `\${HOME}` })) }),
    ]);
    await pair.initialize();
    const yamlFrom = [{ configMapRef: { name: "open" } }, { secretRef: { name: "hidden" } }];
    const yaml = yamlOf(configMap("noted", { note: `\${exports.note}` }));
    const addon = await pair.addon({ substitute: true, yaml, yamlFrom });
    expect((await addon.reaches("Ready", "SourceNotFound")).message).toContain(`lacks the label ${ADDON.source}`);
    await runRemedy(addon);
    expect((await addon.result()).map(({ data }) => data)).toEqual([
      undefined,
      { name: "c", script: `\${HOME}` },
      undefined,
    ]);
    expect((await pair.live(configMap("noted"))).data).toEqual({ note });
    expect((await pair.live(configMap("hidden"))).data).toEqual({ word: "the-secret-word" });

    const shown = [JSON.stringify((await addon.get()).status)];
    const refused = configMap("hidden", {}, { labels: { word: "the-secret-word!" } });
    await pair.source("hidden", { "a.yaml": yamlOf(refused) }, "Secret");
    shown.push((await addon.reaches("Ready", "ApplyFailed")).message);
    expect(shown.at(-1)).toStartWith(`ConfigMap ${ns.namespace}/hidden: the cluster refused it`);
    await ns.kube.delete(secrets, ns.key("hidden"));
    await addon.reaches("Ready", "SourceNotFound");
    await addon.patch({
      spec: {
        yamlFrom: yamlFrom.slice(0, 1),
        yaml: yamlOf(configMap("new"), configMap("x", { a: `\${exports.nope}` })),
      },
    });
    expect((await addon.reaches("Ready", "ApplyFailed")).message).toContain(`\${exports.nope} has no value`);
    expect(await pair.present("open", "hidden", "noted", "new")).toEqual(["open", "hidden", "noted"]);

    const dir = scratch();
    const script = 'echo "$NOTE" > got; echo "$1 $NOTE" | head -n 1 >&2; exit 1';
    const applyCmd = { args: ["sh", "-c", script, "-", `\${cluster.name}`], env: [`NOTE=\${exports.note}`], dir };
    const command = await pair.addon({ substitute: true, commandImage: "sandbox.local/empty:v1", applyCmd }, "command");
    expect((await command.reaches("Ready", "ApplyFailed")).message).toBe("sh exited with 1: c ***");
    expect(readFileSync(join(dir, "got"), "utf8")).toBe(`${note}\n`);
    await command.erase();
    await cluster.ready();
    const { items: events } = await ns.kube.list(coreEvents, { namespace: ns.namespace });
    expect([...shown, JSON.stringify(events), ns.sandbox.managerLog()].join()).not.toMatch(
      /the-secret-word|the-sensitive-export/,
    );
  });

  test("wait for their dependencies, which are removed last, and a cycle is named", async () => {
    const pair = await ClusterPair.create();
    const second = await pair.addon(holding("second", after("first")), "second");
    expect((await second.reaches("Ready", "WaitingForDependency")).message).toContain("first to exist");
    const first = await pair.addon(holding("first", after("second")), "first");
    expect((await first.reaches("Ready", "DependencyCycle")).message).toContain("first -> second -> first");
    await first.patch({ spec: { dependsOn: null, yaml: "kind: [" } });
    await first.reaches("Ready", "ApplyFailed");
    await second.reaches("Ready", "WaitingForDependency");
    const { chain } = await ctlJson(pair.ns, ["explain", "kapp/second"]);
    expect(chain.map(({ object, reason }) => `${object} ${reason}`)).toEqual([
      "kapp/second WaitingForDependency",
      "kapp/first ApplyFailed",
    ]);
    expect(await pair.present("first", "second")).toEqual([]);
    await first.setYaml(configMap("first"));
    await second.ready();

    await pair.ns.kube.delete(addons, first.key);
    await first.reaches("Ready", "WaitingForDependents");
    expect(await pair.present("first", "second")).toEqual(["first", "second"]);
    await runRemedy(first);
    await first.gone();
    expect(await pair.present("first", "second")).toEqual([]);
  });

  test("go through an export with their set and inventory", async () => {
    const pair = await ClusterPair.create();
    const { ns } = pair;
    const manifests = (...names) => ({ "a.yaml": yamlOf(...names.map((name) => configMap(name))) });
    await pair.source("app", manifests("kept", "pruned"), "Secret");
    const template = { spec: { yamlFrom: [{ secretRef: { name: "app" } }] } };
    await expect(pair.set({ clusterSelector: {}, template })).rejects.toThrow("ambiguous");
    const clusterSelector = { matchLabels: {} };
    for (const maxUpdate of [0, "0%", "5"])
      await expect(pair.set({ clusterSelector, template, maxUpdate })).rejects.toThrow("maxUpdate is a number");
    const set = await pair.set({ clusterSelector, template });
    const before = await new TestAddon(ns, "s-c").ready();
    await set.event("RolloutBatchStarted");

    const identity = await generateIdentity();
    const file = join(scratch(), "export.age");
    await mustCtl(ns, ["export", "c", "-f", file, "--recipient", await identityToRecipient(identity)]);
    await ns.pause();
    const other = Object.assign(new ClusterPair(), pair, {
      ns: await TestNamespace.create("terraform", { namespace: ns.namespace }),
    });
    await mustCtl(other.ns, ["import", "-f", file, "--identity", fileWith(identity), "--yes"]);
    await other.initialize();
    const { appliedInputHash, lastApplyTime } = before;
    expect(await new TestAddon(other.ns, "s-c").ready()).toMatchObject({ appliedInputHash, lastApplyTime });
    await other.source("app", manifests("kept"), "Secret");
    await set.until("the prune", async () => (await pair.present("kept", "pruned")).join() === "kept");
  });

  test("are read from a file by addon run", async () => {
    const ns = await TestNamespace.create();
    const desk = new Workstation(ns);
    const live = async (name) => (await ns.kube.get(configMaps, ns.key(name)))?.data;
    const values = { vpc: `\${exports.vpc}`, tier: `\${cluster.labels.tier}` };
    const spec = { substitute: true, yamlFrom: [{ secretRef: { name: "s" } }], ...after("first") };
    const documents = (first) => [
      doc("KubernetesApplySet", "second", { spec: { clusterSelector: {}, template: { spec } } }),
      doc("KubernetesApply", "first", { spec: first }),
      doc("Secret", "s", { stringData: { "a.yaml": yamlOf(configMap("second", values)) } }, "v1"),
      doc("Cluster", "c", { metadata: { name: "c", labels: { tier: "gold" } } }, CAPI_API),
      doc("TerraformCluster", "c", { spec: {}, status: { exports: { vpc: "vpc-1" } } }, API_VERSION),
    ];
    expect((await desk.once(...documents(holding("first", after("second"))))).stderr).toContain(
      "cycle: first -> second -> first",
    );
    expect((await desk.once(...documents({ yaml: "kind: [" }))).stderr).toContain(
      "second: it depends on first, which is not applied",
    );
    expect(await live("second")).toBeUndefined();
    const { code, stdout } = await desk.once(...documents(holding("first")));
    expect([code, await live("second")]).toEqual([0, { vpc: "vpc-1", tier: "gold" }]);
    expect(stdout).not.toContain("vpc-1");
    expect((await desk.run("--delete", "--yes")).stdout).toMatch(
      /Deleted ConfigMap \S+second.*Deleted ConfigMap \S+first/s,
    );
  });
});
