import { describe, expect } from "bun:test";
import { API_VERSION, GROUP } from "../../../lib/api/kinds.ts";
import { annotationPath, fieldOwners } from "../../../lib/kube/managed-fields.ts";
import { BULKY } from "../../support/backups.ts";
import { audits, checkWrite, ctl, ctlJson, mustCtl, userWith } from "../../support/ctl.ts";
import { publish } from "../../support/images.ts";
import { loneMachine, TestNamespace } from "../../support/namespace.ts";
import { startRegistry } from "../../support/registry.ts";
import { test } from "../../support/scenario.ts";

const PIN = "captf.io/pinned-digest";
const HELD = { metadata: { annotations: { "captf.io/hold": "" } } };
const digest = (digit) => `sha256:${digit.repeat(64)}`;
const marks = async (subject) => (await subject.get()).metadata.annotations ?? {};
const owners = async (subject, path = annotationPath(PIN)) =>
  fieldOwners((await subject.get()).metadata, path).map(({ manager, operation }) => `${manager} ${operation}`);

/** What Flux does with a manifest from Git. */
function fromGit(subject, { annotations = undefined, spec = {} }, flags = ["--force-conflicts"]) {
  const manifest = { apiVersion: API_VERSION, kind: subject.ref.kind, metadata: { ...subject.key, annotations }, spec };
  const apply = ["apply", "--server-side", "--field-manager=kustomize-controller", ...flags, "-f", "-"];
  return subject.ns.sandbox.kubectl(apply, JSON.stringify(manifest));
}

describe.concurrent("a pin", () => {
  test("rolls a cluster back, outlasts Git, and once released goes with the next tag", async () => {
    const ns = await TestNamespace.create();
    const [v1, v2, v3] = ["v1", "v2", "v3"].map((tag) => publish(ns, "bulky", tag));
    const cluster = await ns.cluster({ ...BULKY, spec: { source: { image: v2.image } } });
    const runs = async () => (await cluster.ready()).status.source.imageDigest;
    await fromGit(cluster, { spec: { source: { image: v2.image } } });
    expect(await runs()).toBe(v2.digest);

    await mustCtl(ns, ["pin", "c", "--digest", v1.digest, "--unverified", "--yes", "--wait"]);
    expect([await runs(), await owners(cluster)]).toEqual([v1.digest, ["captf-ctl Apply"]]);
    expect((await marks(cluster))["captf.io/displaced-digest"]).toBe(v2.digest);
    await fromGit(cluster, { spec: { source: { image: v3.image } } });
    await cluster.reaches("SourcePinned", "HandPinned");
    expect(await runs()).toBe(v1.digest);

    await mustCtl(ns, ["release", "c", "--yes", "--wait"]);
    expect(await owners(cluster)).toEqual(["captf-manager Apply"]);
    expect(await marks(cluster)).toMatchObject({ [PIN]: v1.digest, "captf.io/admitted-for": v3.image });
    await fromGit(cluster, { spec: { source: { image: v3.image } } });
    expect([await runs(), (await cluster.jobs("apply")).length]).toEqual([v1.digest, 2]);

    await fromGit(cluster, { spec: { source: { image: v2.image } } });
    await cluster.reaches("SourcePinned", "Floating");
    expect(await runs()).toBe(v2.digest);
    expect(Object.keys(await marks(cluster)).filter((key) => /digest|admitted/.test(key))).toEqual([]);
  });

  test("is written, released and stripped as every write is", async () => {
    const machine = await loneMachine("tofu");
    await machine.ready();
    const { ns } = machine;
    const reason = async () => (await machine.condition("SourcePinned")).reason;
    const disturb = () => machine.annotate({ touched: crypto.randomUUID() });
    const pin = ["pin", "tm/m", "--digest", digest("a"), "--unverified"];
    const must = (args) => async () => void (await mustCtl(ns, [...args, "--yes", "--wait"]));
    const becomes = (wanted) => async () => (await reason()) === wanted;
    await checkWrite(ns, pin, {
      reason: "HandPinned",
      written: becomes("HandPinned"),
      disturb,
      again: must(["release", "tm/m", "--float"]),
    });
    await checkWrite(ns, ["release", "tm/m"], {
      reason: "PinReleased",
      written: becomes("Admitted"),
      disturb,
      again: must(pin),
    });
    await checkWrite(ns, ["strip", "c", "--include-held"], {
      reason: "PinStripped",
      written: becomes("Floating"),
      disturb,
      again: must(pin),
    });
    const admit = ["force-admit", "tm/m", "--digest", digest("b"), "--unverified"];
    await checkWrite(ns, admit, {
      reason: "ForceAdmitted",
      written: becomes("Admitted"),
      disturb,
      again: must(["strip", "c"]),
    });
  });

  test("that Git holds is displaced only by --force, and comes back as the plan warns", async () => {
    const machine = await loneMachine("tofu", HELD);
    const { ns } = machine;
    const git = { annotations: { [PIN]: digest("a") } };
    await fromGit(machine, git);
    expect((await machine.reaches("SourcePinned", "HandPinned")).message).toContain("pinned by kustomize-controller");
    const pin = ["pin", "tm/m", "--digest", digest("b"), "--unverified", "--yes"];
    expect(await ctl(ns, pin)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/kustomize-controller holds.*--force/),
    });
    expect(await mustCtl(ns, [...pin, "--force"])).toMatch(
      /kustomize-controller applies .* will undo this if it is forced/,
    );
    expect(await owners(machine)).toEqual(["captf-ctl Apply"]);
    expect((await fromGit(machine, git, [])).stderr).toContain("conflict");
    await fromGit(machine, git);
    expect((await marks(machine))[PIN]).toBe(digest("a"));

    expect(await mustCtl(ns, ["release", "tm/m", "--yes"])).toContain("will hold it again with its next apply");
    expect(await owners(machine)).toEqual(["captf-manager Apply"]);
    await machine.reaches("SourcePinned", "Admitted");
    await fromGit(machine, git);
    await machine.reaches("SourcePinned", "HandPinned");
  });

  test("is verified against a real registry, which also tells force-admit what the tag points to", async () => {
    const registry = await startRegistry();
    try {
      const old = await registry.push("module", { build: "old" });
      const tagged = await registry.push("module", { build: "new" });
      const machine = await loneMachine("tofu", { ...HELD, spec: { source: { image: `${registry.host}/module:v1` } } });
      const pin = (wanted, ...flags) => ctl(machine.ns, ["pin", "tm/m", "--digest", wanted, "--yes", ...flags]);
      await machine.reaches("ApplyJobSucceeded", "Held");
      expect(await pin(old.digest)).toMatchObject({ code: 2, stderr: expect.stringContaining("either --verify") });
      expect(await pin(digest("0"), "--verify")).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("cannot find"),
      });
      await mustCtl(machine.ns, ["force-admit", "tm/m", "--yes"]);
      expect([(await marks(machine))[PIN], await owners(machine)]).toEqual([tagged.digest, ["captf-manager Apply"]]);
      expect((await pin(old.digest, "--verify")).code).toBe(0);
      expect(Object.keys(await marks(machine)).filter((key) => /admit/.test(key))).toEqual([]);
    } finally {
      await registry.stop();
    }
  });
});

describe.concurrent("force-admit", () => {
  test("lets one apply past Manual, and none past the guard against deletes", async () => {
    const ns = await TestNamespace.create();
    const { image } = publish(ns, "cluster", "v1");
    const cluster = await ns.cluster({ spec: { source: { image } } });
    await cluster.ready();
    await cluster.patch({ spec: { applyPolicy: "Manual" } });
    const admit = (moved) => ctl(ns, ["force-admit", "c", "--digest", moved.digest, "--unverified", "--yes", "--wait"]);
    const added = publish(ns, "cluster", "v1", (text) => `${text}resource "terraform_data" "added" {}\n`);
    expect((await admit(added)).code).toBe(0);
    expect((await cluster.state()).resources).toBe(5);
    expect(await marks(cluster)).not.toContainKey("captf.io/force-admit");

    const { stdout } = await admit(publish(ns, "cluster", "v1"));
    expect(stdout).toContain("needs you");
    expect([(await cluster.offered()).destroy, (await cluster.state()).resources]).toEqual([1, 5]);
  });
});

describe.concurrent("mode", () => {
  test("leaves Git the owner of the rest, and is undone by Git as its plan warns", async () => {
    const cluster = await (await TestNamespace.create()).cluster(HELD);
    const { ns } = cluster;
    const source = { image: "sandbox.local/cluster:v1" };
    await fromGit(cluster, { spec: { source } });
    expect((await ctlJson(ns, ["mode", "c", "Manual", "--yes"])).warnings).toEqual([]);
    expect(await owners(cluster, ["spec", "applyPolicy"])).toEqual(["captf-ctl Update"]);
    expect(await owners(cluster, ["spec", "source", "image"])).toContain("kustomize-controller Apply");
    await fromGit(cluster, { spec: { source } });
    expect((await cluster.get()).spec.applyPolicy).toBe("Manual");

    const git = { spec: { source, applyPolicy: "Manual" } };
    await fromGit(cluster, git);
    expect((await ctlJson(ns, ["mode", "c", "Automatic", "--yes"])).warnings).toEqual([
      expect.stringContaining("kustomize-controller applies spec.applyPolicy"),
    ]);
    expect(await owners(cluster, ["spec", "applyPolicy"])).toEqual(["captf-ctl Update"]);
    await fromGit(cluster, git);
    expect((await cluster.get()).spec.applyPolicy).toBe("Manual");
  });
});

describe.concurrent("strip", () => {
  test("that is refused on one of five objects does the other four, and audits a partial write", async () => {
    const ns = await TestNamespace.create();
    const names = ["m1", "m2", "m3", "m4"];
    const subjects = [await ns.cluster(HELD), ...(await Promise.all(names.map((name) => ns.machine({ name }))))];
    for (const subject of subjects) {
      await subject.annotate({ [PIN]: digest("a") });
      await subject.reaches("SourcePinned", "HandPinned");
      await subject.until(
        "its label",
        async () => (await subject.get()).metadata.labels?.["cluster.x-k8s.io/cluster-name"],
      );
    }
    expect(await mustCtl(ns, ["strip", "c", "--yes"])).toMatch(/^Nothing to do[\s\S]*tm\/m4 is held by/);
    const user = await userWith(ns, "partial", [
      [[GROUP, "cluster.x-k8s.io"], ["*"], ["get", "list"]],
      [[GROUP], ["*"], ["patch"], ["c", "m1", "m3", "m4"]],
      [["events.k8s.io"], ["events"], ["create"]],
    ]);
    expect(await ctl(ns, ["strip", "c", "--include-held", "--yes"], user)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^captf: only partly done: 1 of 5 kept their pin\. tm\/m2: .*forbidden.*\n$/),
    });
    expect(await Promise.all(subjects.map(async (subject) => PIN in (await marks(subject))))).toEqual([
      false,
      false,
      true,
      false,
      false,
    ]);
    const recorded = await audits(ns, "PinStripped");
    expect(recorded.map(({ involvedObject }) => involvedObject.name).sort()).toEqual(["c", "m1", "m3", "m4"]);
    for (const event of recorded)
      expect(event).toMatchObject({
        type: "Warning",
        message: expect.stringContaining(
          `system:serviceaccount:${ns.namespace}:partial ran: captf ctl strip c --include-held --yes (partial: 1 of 5`,
        ),
      });

    await mustCtl(ns, ["strip", "c", "--include-held", "--suspend", "--yes"]);
    expect([(await subjects[0].owner()).spec.paused, PIN in (await marks(subjects[2]))]).toEqual([true, false]);
  });
});
