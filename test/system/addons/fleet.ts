import { describe, expect } from "bun:test";
import { ADDON, addons } from "../../../lib/api/addons.ts";
import { CAPI_API } from "../../../lib/kinds/capi.ts";
import { configMaps } from "../../../lib/kube/builtin.ts";
import { ClusterPair, configMap, yamlOf } from "../../support/addons.ts";
import { ctl, ctlJson } from "../../support/ctl.ts";
import { test } from "../../support/scenario.ts";

const NAMES = Array.from({ length: 50 }, (_, index) => `c${String(index).padStart(2, "0")}`);
const BATCH = NAMES.slice(0, 12);

/** The clusters share one API server, so each gets objects of its own name. */
const release = (version, ...more) => yamlOf(configMap(`\${cluster.name}`, { version }), ...more);
const REFUSED = configMap(`\${cluster.name}-broken`, { "not a key": "" });

describe.concurrent("a set of 50 clusters", () => {
  test("keeps a broken change to the first batch, says so, and removes nothing for a mistyped selector", async () => {
    const pair = await ClusterPair.create("tofu", { cluster: false });
    const { ns } = pair;
    for (const name of NAMES) {
      await ns.apply(CAPI_API, "Cluster", { name, labels: { fleet: "a" } }, { spec: { paused: false } });
      await pair.initialize(name);
    }
    const having = async (version) => {
      const { items } = await pair.workload.kube.list(configMaps, {
        namespace: ns.namespace,
        labelSelector: ADDON.label,
      });
      return items.filter(({ data }) => data.version === version).map(({ metadata }) => metadata.name);
    };
    const members = async () => (await ns.kube.list(addons, { namespace: ns.namespace })).items;
    const failing = (count) =>
      set.until(`${count} failures`, async () => {
        const { pendingClusters = [] } = (await set.get()).status;
        return pendingClusters.filter(({ reason, upToDate }) => upToDate && reason === "ApplyFailed").length === count;
      });
    const readyAt = async (version) => {
      await set.until(`version ${version}`, async () => (await having(version)).length === 50);
      return set.ready();
    };

    await pair.source("app", { "app.yaml": release("1") });
    const spec = { substitute: true, yamlFrom: [{ configMapRef: { name: "app" } }] };
    const set = await pair.set({ clusterSelector: { matchLabels: { fleet: "a" } }, template: { spec } });
    expect(await readyAt("1")).toMatchObject({ matchingClusters: 50, upToDateClusters: 50, readyClusters: 50 });

    await pair.source("app", { "app.yaml": release("2", REFUSED) });
    await failing(12);
    expect(await having("2")).toEqual(BATCH);
    const { status } = await set.get();
    expect(status).toMatchObject({ matchingClusters: 50, upToDateClusters: 12, readyClusters: 0 });
    expect(status.pendingClusters.at(-1)).toEqual({
      name: "c49",
      addon: "s-c49",
      upToDate: false,
      reason: "WaitingForRollout",
    });
    expect((await set.condition("Stalled")).reason).toBe("Failing");
    const shown = await ctl(ns, ["status"]);
    expect(shown).toMatchObject({
      code: 3,
      stdout: expect.stringMatching(/kappset\/s +12\/50 +0\/50 +needs you: RolloutStopped/),
    });
    expect((await ctlJson(ns, ["explain", "kappset/s"])).chain).toMatchObject([
      {
        object: "kappset/s",
        message: expect.stringMatching(/^12 of 50 clusters .* failed on c00, c01, c02, c03, c04 and 7 more/),
      },
      { object: "kapp/s-c00", reason: "ApplyFailed", message: expect.stringContaining("not a key") },
    ]);

    // A second broken change, this time of the template, goes to the same batch.
    await set.patch({ spec: { template: { spec: { yamlFrom: null, yaml: release("3", REFUSED) } } } });
    await set.until("the second change", async () => (await having("3")).length >= 12);
    await failing(12);
    expect([await having("3"), (await having("1")).length]).toEqual([BATCH, 38]);
    await set.patch({ spec: { template: { spec: { yaml: release("4") } } } });
    await readyAt("4");

    await set.patch({ spec: { clusterSelector: { matchLabels: { fleet: "typo" } } } });
    expect(await set.ready()).toMatchObject({ matchingClusters: 0, retainedClusters: NAMES });
    await set.erase();
    expect([await having("4"), (await members()).filter(({ metadata }) => metadata.deletionTimestamp)]).toEqual([
      NAMES,
      [],
    ]);

    // A new set of that name takes them back, and this one may remove them.
    const template = { spec: { substitute: true, yaml: release("4") } };
    const before = (await members()).map(({ status }) => status.lastApplyTime);
    await pair.set({ clusterSelector: { matchLabels: { fleet: "a" } }, template, deletionPolicy: "Remove" });
    await set.ready();
    expect((await members()).map(({ status }) => status.lastApplyTime)).toEqual(before);
    await set.erase();
    expect([await having("4"), await members()]).toEqual([[], []]);
  });
});
