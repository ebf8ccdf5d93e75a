import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { memberAddon, needsFinalizer, nextSetStep } from "../../../lib/addons/set/rollout.ts";
import { addonSetStatusOf } from "../../../lib/addons/set/status.ts";
import { ADDON } from "../../../lib/api/addons.ts";
import { ANNOTATION, LABEL } from "../../../lib/api/keys.ts";
import { addonSetRow } from "../../../lib/ctl/addon/status.ts";
import { addonSetRemedies } from "../../../lib/ctl/remedies/addons.ts";
import { jsonEqual } from "../../../lib/encoding/json.ts";
import { suggester } from "../../../lib/term/suggest.ts";
import { conditionOf } from "../../../lib/workspace/status/conditions.ts";

const REASONS = { Ready: "True", ApplyFailed: "False", PodsNotReady: "False", TargetUnreachable: "False" };

/** A set and its clusters, whose add-ons end as `outcome` says. */
class Fleet {
  addons = [];
  revision = "r";
  uninitialized = new Set();
  now = 0;
  outcome = (_cluster, yaml) => (yaml.startsWith("bad") ? "ApplyFailed" : "Ready");

  constructor(size, spec = {}) {
    const template = { spec: { yaml: "1" } };
    this.set = {
      metadata: { name: "s", namespace: "n" },
      spec: { clusterSelector: { matchLabels: { on: "1" } }, template, ...spec },
    };
    this.clusters = Array.from({ length: size }, (_, index) => ({
      metadata: { name: `c${index}`, labels: { on: "1" } },
      spec: {},
    }));
  }
  /** One reconcile of the set. */
  step() {
    const step = nextSetStep(this);
    for (const write of step.writes) {
      const live = write.member.addon;
      const next = { ...memberAddon(this, write, live), status: live?.status };
      next.metadata.generation = (live?.metadata.generation ?? 0) + Number(!jsonEqual(live?.spec, next.spec));
      this.addons = [...this.addons.filter((addon) => addon !== live), next];
    }
    for (const { metadata } of step.removals) metadata.deletionTimestamp = "now";
    return step;
  }
  observe(addon) {
    const { generation, annotations } = addon.metadata;
    const reason = this.outcome(addon.spec.clusterName, addon.spec.yaml);
    const conditions = [{ type: "Ready", status: REASONS[reason] ?? "Unknown", reason, message: "m" }];
    const appliedInputHash = reason === "WaitingForCluster" ? addon.status?.appliedInputHash : "h";
    const revision = annotations[ADDON.revision];
    addon.status = { observedGeneration: generation, revision, appliedInputHash, conditions };
  }
  /** Returns the batches, such as `01 23`. */
  settle(yaml = this.set.spec.template.spec.yaml) {
    this.set.spec.template = { spec: { yaml } };
    const batches = [];
    for (;;) {
      for (const addon of this.addons) this.observe(addon);
      const { writes } = this.step();
      if (writes.length === 0) return batches.join(" ");
      batches.push(writes.map(({ member }) => member.name.slice(1)).join(""));
    }
  }
  of(index) {
    return this.addons.find(({ spec }) => spec.clusterName === `c${index}`);
  }
  get status() {
    return addonSetStatusOf(this, nextSetStep(this));
  }
  get reason() {
    return this.status.conditions[0].reason;
  }
}

function settled(size = 8, spec = {}) {
  const fleet = new Fleet(size, spec);
  fleet.settle();
  return fleet;
}

describe("a rollout", () => {
  test.each([
    [8, undefined, "01 23 45 67"],
    [3, undefined, "0 1 2"],
    [7, "50%", "012 345 6"],
    [4, 3, "012 3"],
    [4, "100%", "0123"],
  ])("to %d clusters with maxUpdate %p goes as %s", (size, maxUpdate, batches) => {
    const fleet = new Fleet(size, { maxUpdate });
    expect([fleet.settle(), fleet.settle("2"), fleet.reason]).toEqual([batches, batches, "Ready"]);
  });

  test("stops at a failure, and a fix goes there first", () => {
    const fleet = settled();
    fleet.outcome = (cluster, yaml) => (cluster === "c3" && yaml === "2" ? "ApplyFailed" : "Ready");
    expect([fleet.settle("2"), fleet.reason]).toEqual(["01 23", "RolloutStopped"]);
    expect(fleet.status).toMatchObject({ matchingClusters: 8, upToDateClusters: 4, readyClusters: 3 });
    expect(fleet.status.pendingClusters.map(({ name, reason }) => `${name} ${reason}`).slice(0, 2)).toEqual([
      "c3 ApplyFailed",
      "c4 WaitingForRollout",
    ]);
    expect(fleet.settle("3")).toBe("30 12 45 67");
  });

  test.each([
    [undefined, "b"],
    ["a", "b"],
    ["a", undefined],
  ])("is no part of moving the add-ons from the shard %p to %p, which waits only for a pause", (from, to) => {
    const fleet = new Fleet(4);
    const label = ({ metadata }, shard) => (metadata.labels = { ...metadata.labels, [LABEL.watchFilter]: shard });
    label(fleet.set, from);
    expect([fleet.settle(), fleet.settle("bad"), fleet.step().relabels]).toEqual(["0 1 2 3", "0", []]);
    label(fleet.set, to);
    fleet.clusters[1].spec.paused = true;
    fleet.clusters[2].metadata.labels = {};
    const { relabels, writes } = fleet.step();
    expect([relabels, writes]).toEqual([[0, 2, 3].map((index) => fleet.of(index)), []]);
    for (const addon of relabels) label(addon, to);
    expect(fleet.step().relabels).toEqual([]);
    fleet.clusters[1].spec.paused = false;
    expect(fleet.step().relabels).toEqual([fleet.of(1)]);
  });

  test("waits for pods, and stops when an earlier batch fails later", () => {
    const fleet = settled();
    fleet.outcome = (cluster, yaml) => (cluster === "c2" && yaml === "2" ? "PodsNotReady" : "Ready");
    expect([fleet.settle("2"), fleet.reason]).toEqual(["01 23", "RollingOut"]);
    fleet.outcome = (cluster) => (cluster === "c0" ? "PodsNotReady" : "Ready");
    expect(fleet.settle()).toBe("");
  });

  test("of a new source does not take the last revision's Ready for its own", () => {
    const fleet = settled();
    fleet.revision = "new";
    expect([fleet.step().writes.length, fleet.step().writes.length]).toEqual([2, 0]);
  });

  test("is reverted though a cluster that it never reached is down, and reaches such a cluster last", () => {
    const fleet = settled();
    const { outcome } = fleet;
    fleet.outcome = (cluster, yaml) => (cluster === "c0" ? "TargetUnreachable" : outcome(cluster, yaml));
    expect([fleet.settle("bad"), fleet.settle("1"), fleet.settle("2")]).toEqual(["12", "12", "12 34 56 70"]);
    expect(fleet.reason).toBe("ClustersFailed");
  });

  test.each([
    ["its Clusters are paused, as in a move", (fleet, index) => (fleet.clusters[index].spec.paused = true), ""],
    ["its Clusters have not been imported yet", (fleet) => fleet.clusters.shift(), ""],
    ["its kubeconfigs or exports are missing", (fleet) => (fleet.outcome = () => "WaitingForCluster"), ""],
    ["its add-ons are being deleted", (fleet, index) => (fleet.of(index).metadata.deletionTimestamp = "now"), ""],
    ["its add-ons are paused", (fleet, index) => (fleet.of(index).metadata.annotations[ANNOTATION.paused] = ""), "23"],
    ["its Clusters stop matching", (fleet, index) => (fleet.clusters[index].metadata.labels = {}), "23"],
  ])("with a failed batch, when %s", (_, change, expected) => {
    const fleet = settled(8, { maxUpdate: 2 });
    fleet.settle("bad");
    for (const index of [0, 1]) change(fleet, index);
    expect(fleet.settle()).toBe(expected);
  });

  test("does not hold back a new cluster, and is not held back by one", () => {
    const fleet = settled(4);
    fleet.settle("bad");
    fleet.clusters.push({ metadata: { name: "c9", labels: { on: "1" } } });
    fleet.uninitialized.add("c9");
    expect(fleet.settle()).toBe("9");
    fleet.outcome = (cluster) => (cluster === "c9" ? "WaitingForCluster" : "Ready");
    expect([fleet.settle("2"), fleet.reason]).toEqual(["0 1 2 3 9", "ClustersNotReady"]);
  });

  test("is reverted though one cluster is down and another is new", () => {
    const fleet = settled();
    const { outcome } = fleet;
    fleet.outcome = (cluster, yaml) => (cluster === "c7" ? "TargetUnreachable" : outcome(cluster, yaml));
    fleet.settle("bad");
    fleet.clusters.push({ metadata: { name: "c9", labels: { on: "1" } } });
    fleet.uninitialized.add("c9");
    expect(fleet.settle()).toBe("9");
    expect([...fleet.settle("1").replaceAll(" ", "")].sort()).toEqual(["0", "1", "9"]);
  });

  test("changes nothing while a source is missing or the set is paused", () => {
    const [lacking, paused] = [settled(), settled()];
    lacking.revision = { reason: "SourceNotFound", message: "m" };
    paused.set.metadata.annotations = { [ANNOTATION.paused]: "" };
    expect([lacking, paused].flatMap((fleet) => [fleet.settle("2"), fleet.reason])).toEqual([
      "",
      "SourceNotFound",
      "",
      "Paused",
    ]);
  });

  test("never has more than one batch on bad changes, in whatever order things happen", () => {
    const action = fc.oneof(fc.constantFrom("1", "2", "bad1", "bad2", "step", "step", "move"), fc.nat(11));
    fc.assert(
      fc.property(fc.array(action, { maxLength: 80, size: "max" }), (actions) => {
        const fleet = settled(12);
        for (const next of actions) {
          if (typeof next === "number") fleet.observe(fleet.of(next));
          else if (next === "step") fleet.step();
          else if (next === "move") for (const addon of fleet.addons) addon.status = undefined;
          else fleet.set.spec.template = { spec: { yaml: next } };
          expect(fleet.addons.filter(({ spec }) => spec.yaml.startsWith("bad")).length).toBeLessThanOrEqual(3);
        }
        fleet.settle("3");
        expect(fleet.status.readyClusters).toBe(12);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe("a set", () => {
  const unselect = (fleet) => (fleet.set.spec.clusterSelector = { matchLabels: { on: "typo" } });
  const erase = (fleet) => (fleet.set.metadata.deletionTimestamp = "now");
  const move = (fleet) =>
    erase(fleet) && Object.assign(fleet.set.metadata, { annotations: { [ANNOTATION.deleteForMove]: "" } });
  const pause = (fleet) => unselect(fleet) && fleet.clusters.map(({ spec }) => (spec.paused = true));

  test.each([
    [undefined, "unselects", unselect, 0, false],
    [undefined, "is deleted", erase, 0, false],
    ["Remove", "unselects", unselect, 2, true],
    ["Remove", "is deleted", erase, 2, true],
    ["Remove", "is moved", move, 0, false],
    ["Remove", "unselects paused Clusters", pause, 0, true],
    ["Remove", "does not see its Clusters", (fleet) => (fleet.clusters = []), 0, true],
  ])("with the policy %p that %s", (deletionPolicy, _, change, removed, finalizer) => {
    const fleet = settled(8, { deletionPolicy });
    change(fleet);
    const [first, second] = [fleet.step(), fleet.step()];
    expect([first.removals.length, second.removals, needsFinalizer(fleet.set, second.members)]).toEqual([
      removed,
      [],
      finalizer,
    ]);
  });

  test("leaves another's add-on alone, and avoids a name that another cluster has", () => {
    const fleet = new Fleet(2, { maxUpdate: 2 });
    const foreign = (name, clusterName) => ({ metadata: { name }, spec: { clusterName } });
    fleet.addons = [foreign("s-c0", "c0"), foreign("s-c1", "other")];
    expect(fleet.step().writes).toHaveLength(1);
    expect(fleet.of(1).metadata.name).toMatch(/^s-c1-[0-9a-f]{8}$/);
    expect(fleet.status.pendingClusters.find(({ name }) => name === "c0").reason).toBe("AddonExists");
  });
});

describe("Reconciling and Stalled", () => {
  const pause = (fleet) => (fleet.set.metadata.annotations = { [ANNOTATION.paused]: "" });
  const edit = (yaml) => (fleet) => fleet.settle(yaml);
  const ending = (reason) => (fleet) => (fleet.outcome = () => reason);
  const lacking = (reason) => (fleet) => (fleet.revision = { reason, message: "m" });

  test.each([
    ["is at rest", [], "Ready True Reconciled NotStalled"],
    ["matches nothing", [(fleet) => (fleet.clusters = [])], "Ready True Reconciled NotStalled"],
    ["is paused with nothing to do", [pause], "Ready True Reconciled NotStalled"],
    ["is paused with a change", [pause, edit("2")], "Paused Unknown NotProgressing Suspended"],
    ["has a new source", [(fleet) => (fleet.revision = "new")], "RollingOut Unknown Progressing NotStalled"],
    ["waits for pods", [ending("PodsNotReady"), edit("2")], "RollingOut Unknown Progressing NotStalled"],
    ["has lost pods", [ending("PodsNotReady"), edit("1")], "ClustersNotReady Unknown Progressing NotStalled"],
    ["lacks an image", [lacking("WaitingForImages")], "WaitingForImages Unknown Progressing NotStalled"],
    ["lacks a source", [lacking("SourceNotFound")], "SourceNotFound False NotProgressing Failing"],
    ["has a bad change", [edit("bad")], "RolloutStopped False NotProgressing Failing"],
    ["fails to repair", [ending("ApplyFailed"), edit("1")], "ClustersFailed False NotProgressing Failing"],
    ["is fixed", [edit("bad"), edit("2")], "Ready True Reconciled NotStalled"],
  ])("of a set that %s", (_, changes, expected) => {
    const fleet = settled();
    for (const change of changes) change(fleet);
    const [ready, reconciling, stalled] = ["Ready", "Reconciling", "Stalled"].map((type) =>
      conditionOf(fleet.status, type),
    );
    expect([ready.reason, ready.status, reconciling.reason, stalled.reason].join(" ")).toBe(expected);
  });
});

test("the remedies of a rollout name no add-on that does not exist yet", () => {
  const fleet = new Fleet(4);
  const set = { ...fleet.set, status: fleet.status };
  const remedies = addonSetRemedies(set, addonSetRow(set).waiting, suggester("captf ctl", {}));
  expect([fleet.reason, remedies.length]).toEqual(["RollingOut", 1]);
});
