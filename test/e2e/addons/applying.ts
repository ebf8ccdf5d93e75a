import { describe, expect } from "bun:test";
import { ADDON } from "../../../lib/api/addons.ts";
import { configMaps, secrets } from "../../../lib/kube/builtin.ts";
import { resourceOf } from "../../../lib/kube/manifests.ts";
import { ClusterPair, configMap, definition, deployment, yamlOf } from "../../support/addons.ts";
import { BULKY } from "../../support/backups.ts";
import { ctl, ctlJson, mustCtl } from "../../support/ctl.ts";
import { startManager } from "../../support/manager.ts";
import { startRegistry } from "../../support/registry.ts";
import { test } from "../../support/scenario.ts";

const HOLD = { "captf.io/hold": "" };

describe.concurrent("an add-on", () => {
  test("goes from nothing to Ready with its cluster, on a second API server, and goes with it", async () => {
    const pair = await ClusterPair.create("tofu", { cluster: false });
    const { ns } = pair;
    const home = `${ns.namespace}-made`;
    const group = `${ns.namespace}.example.test`;
    const objects = [
      { apiVersion: `${group}/v1`, kind: "Widget", metadata: { name: "w", namespace: home } },
      { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, stringData: { password: "hunter2" } },
      deployment("app"),
      definition(group),
      { apiVersion: "v1", kind: "Namespace", metadata: { name: home, namespace: "ignored" } },
    ];
    const addon = await pair.addon({ yaml: yamlOf(...objects) });
    await addon.reaches("Ready", "WaitingForCluster");
    const cluster = await ns.cluster({ ...BULKY, metadata: { annotations: HOLD } });
    await cluster.reaches("ApplyJobSucceeded", "Held");
    expect(await ctlJson(ns, ["explain", "kapp/a"])).toMatchObject({
      chain: [
        { object: "kapp/a", reason: "WaitingForCluster" },
        { object: "tc/c", reason: "Held" },
      ],
      remedies: [{ command: "captf ctl run tc/c retry" }],
    });
    await mustCtl(ns, ["run", "c", "retry", "--yes", "--wait"]);
    await pair.initialize();

    const status = await addon.ready();
    expect(status).toMatchObject({
      appliedInputHash: expect.stringMatching(/^[\w+/]{43}=$/),
      disableStatus: { state: "Enabled", disabled: false },
    });
    expect([status.error, status.lastApplyTime >= status.lastApplyStartTime]).toEqual([undefined, true]);
    expect(status.lastApplyTime).toMatch(/\.\d{6}Z$/);
    const result = await addon.result();
    expect(result.map(({ kind }) => kind)).toEqual([
      "CustomResourceDefinition",
      "Namespace",
      "Widget",
      "Secret",
      "Deployment",
    ]);
    for (const object of result) expect(object.metadata.uid).toBe((await pair.live(object, false)).metadata.uid);
    expect(status.resultYAML).not.toMatch(/hunter2|aHVudGVyMg/);
    const { metadata, spec } = await pair.live(objects[2]);
    expect([metadata.labels, spec.template.metadata.labels, spec.selector]).toEqual([
      { [ADDON.label]: "a" },
      { [ADDON.label]: "a", app: "app" },
      { matchLabels: { app: "app" } },
    ]);
    expect(await ns.kube.get(secrets, ns.key("s"))).toBeUndefined();
    expect(await mustCtl(ns, ["status"])).toMatch(/├─ tc\/c +yes .*\n└─ kapp\/a +yes /);
    expect(await mustCtl(ns, ["history", "kapp/a"])).toContain("AddonApplied");

    await cluster.destroy();
    await addon.gone();
    expect(await pair.live(objects[2])).toBeDefined();
    expect((await ns.kube.list(secrets, { namespace: ns.namespace, labelSelector: ADDON.label })).items).toEqual([]);
  });

  test("prunes only what has left, is still its own, and is not to be kept", async () => {
    const pair = await ClusterPair.create();
    const group = `${pair.ns.namespace}.example.test`;
    const widget = (version) => ({ apiVersion: `${group}/${version}`, kind: "Widget", metadata: { name: "w" } });
    const room = { apiVersion: "v1", kind: "Namespace", metadata: { name: `${pair.ns.namespace}-made` } };
    const kept = configMap("kept", {}, { annotations: { [ADDON.downPolicy]: "keep" } });
    const names = ["stays", "leaves", "kept", "taken"];
    const addon = await pair.addon({
      yaml: yamlOf(
        room,
        definition(group),
        widget("v1"),
        kept,
        ...["stays", "leaves", "taken"].map((name) => configMap(name)),
      ),
    });
    await addon.ready();
    const { uid } = (await pair.live(widget("v1"))).metadata;
    await (await pair.addon({ yaml: yamlOf(configMap("taken")) }, "other")).ready();

    await addon.setYaml(
      definition(group, ["v2", "v1"]),
      widget("v2"),
      configMap("stays", {}, { namespace: pair.ns.namespace }),
    );
    await addon.ready();
    expect([await pair.present(...names), (await pair.live(widget("v2"))).metadata.uid]).toEqual([
      ["stays", "kept", "taken"],
      uid,
    ]);
    expect((await addon.event("AddonPruned")).message).toEndWith(`: ConfigMap ${pair.ns.namespace}/leaves.`);

    await addon.erase({ propagationPolicy: "Foreground" });
    expect([await pair.present(...names), await pair.live(widget("v2"))]).toEqual([["kept", "taken"], undefined]);
    for (const object of [room, definition(group)])
      expect((await pair.live(object, false)).metadata.deletionTimestamp).toBeUndefined();
  });

  test("that fails deletes nothing, not even for an immutable field, and prunes once it succeeds", async () => {
    const pair = await ClusterPair.create();
    const addon = await pair.addon({ yaml: yamlOf(deployment("app"), configMap("old")) });
    await addon.ready();
    const { uid } = (await pair.live(deployment("app"))).metadata;
    const numeric = { apiVersion: "v1", kind: "Secret", metadata: { name: "s" }, stringData: { pin: 7654321 } };
    await addon.setYaml(deployment("app", "app", "another"), numeric, configMap("passing"));
    await addon.reaches("Ready", "ApplyFailed");
    await addon.event("AddonFailed", 2);
    const { status } = await addon.get();
    expect(status.error).toMatch(/^Deployment \S+\/app: .*field is immutable.*; Secret /);
    expect([status.error.includes("7654321"), status.resultYAML]).toEqual([false, undefined]);
    expect([await pair.present("old", "passing"), (await pair.live(deployment("app"))).metadata.uid]).toEqual([
      ["old", "passing"],
      uid,
    ]);
    expect(await ctl(pair.ns, ["status"])).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("captf ctl explain kapp/a"),
    });

    await addon.patch({ spec: { yaml: "# rendered to nothing\n" } });
    expect((await addon.reaches("Ready", "ApplyFailed")).message).toContain("holds no object");
    await addon.setYaml(deployment("app"));
    expect((await addon.ready()).error).toBeUndefined();
    expect(await pair.present("old", "passing")).toEqual([]);
  });

  test("waits for its images, puts them where they match, and applies a new one", async () => {
    const registry = await startRegistry();
    try {
      const pair = await ClusterPair.create();
      const group = `${pair.ns.namespace}.example.test`;
      const spec = { image: "docker.io/library/app:dev", sidecars: [{ repo: "tool", version: "1" }], other: "app" };
      const widget = { apiVersion: `${group}/v1`, kind: "Widget", metadata: { name: "w" }, spec };
      const objects = [
        definition(group),
        widget,
        deployment("app"),
        deployment("exact", "tool:1"),
        deployment("inexact", "tool:2"),
      ];
      const objectSelector = { kindRegexp: "^widget$", nameRegexp: "w", apiVersionRegexp: "/v1$", namespaceRegexp: "" };
      const imageLocators = [
        { objectSelector, path: "{.spec.image}" },
        { objectSelector, path: "{.spec.sidecars[*]}", object: { repoField: "repo", tagField: "version" } },
        { objectSelector: { kindRegexp: "Gadget" }, path: "{.spec.other}" },
      ];
      const addon = await pair.addon({ yaml: yamlOf(...objects), imageMaps: ["app", "tool"], imageLocators });
      await pair.imageMap("app", { selector: "app" }, "built.test/app:1");
      const tool = await pair.imageMap("tool", {
        selector: "tool:1",
        matchExact: true,
        image: `${registry.host}/tool:v1`,
      });
      await tool.reaches("Resolved", "ResolveFailed");
      expect((await addon.reaches("Ready", "WaitingForImages")).message).toContain("ImageMap tool");
      expect(await pair.live(deployment("app"))).toBeUndefined();

      const { digest } = await registry.push("tool", {});
      const { appliedInputHash } = await addon.ready();
      const images = async (name) => {
        const { initContainers, containers } = (await pair.live(deployment(name))).spec.template.spec;
        return [...initContainers, ...containers].map(({ image, imagePullPolicy }) => `${image} ${imagePullPolicy}`);
      };
      expect(await images("app")).toEqual(Array(2).fill("built.test/app:1 IfNotPresent"));
      expect(await images("exact")).toEqual(Array(2).fill(`${registry.host}/tool:v1@${digest} IfNotPresent`));
      expect((await images("inexact"))[1]).toBe("tool:2 Always");
      expect((await pair.live(widget)).spec).toEqual({
        image: "built.test/app:1",
        sidecars: [{ repo: `${registry.host}/tool`, version: `v1@${digest}` }],
        other: "app",
      });

      await pair.imageMap("app", { selector: "app" }, "built.test/app:2");
      await addon.until("the new image", async () => (await addon.get()).status.appliedInputHash !== appliedInputHash);
      expect((await images("app"))[0]).toStartWith("built.test/app:2 ");
      await pair.imageMap("app", { selector: "absent" });
      expect((await addon.reaches("Ready", "ApplyFailed")).message).toContain("the ImageMap app matches no image");
    } finally {
      await registry.stop();
    }
  });

  test("is removed while all its switches are on, and is left alone while one cannot be read", async () => {
    const pair = await ClusterPair.create();
    const { ns } = pair;
    const set = (name, off) => ns.apply("v1", "ConfigMap", { name }, { data: { off } });
    const addon = await pair.addon({
      yaml: yamlOf(configMap("made")),
      disableSource: { configMap: { name: "one", key: "off" } },
    });
    const shows = async (reason, state, disabled, present) => {
      await addon.reaches("Ready", reason);
      const { status } = await addon.get();
      expect(status.disableStatus).toEqual({
        state,
        disabled,
        reason: expect.stringContaining("ConfigMap"),
        lastUpdateTime: expect.any(String),
      });
      expect([await pair.present("made"), status.resultYAML !== undefined]).toEqual([present ? ["made"] : [], present]);
    };
    await shows("DisableSourceInvalid", "Error", false, false);
    await set("one", "false");
    await shows("Ready", "Enabled", false, true);
    await set("one", "maybe");
    await shows("DisableSourceInvalid", "Error", false, true);
    await set("one", "true");
    await shows("Disabled", "Disabled", true, false);
    await ns.kube.delete(configMaps, ns.key("one"));
    await shows("DisableSourceInvalid", "Error", true, false);

    await Promise.all([set("one", "true"), set("two", "false")]);
    await addon.patch({
      spec: {
        disableSource: { configMap: null, everyConfigMap: ["one", "two"].map((name) => ({ name, key: "off" })) },
      },
    });
    await shows("Ready", "Enabled", false, true);
    await set("two", "true");
    await shows("Disabled", "Disabled", true, false);
  });

  test("is not applied again after a restart or with its status lost, but is on a trigger and for repair", async () => {
    const pair = await ClusterPair.create("unmanaged");
    const { ns, workload } = pair;
    await using first = await startManager(ns);
    const addon = await pair.addon({
      yaml: yamlOf(configMap("made")),
      restartOn: { uiButtons: ["again"], fileWatches: ["ignored"] },
    });
    const { conditions: _, disableStatus: __, ...before } = await addon.ready();
    await first.kill();
    const damage = () => workload.kube.delete(configMaps, ns.key("made"));
    await damage();
    await ns.kube.replaceStatus(addon.resource, await addon.get(), {});
    await addon.annotate({ [ADDON.trigger]: "unknown@1" });
    await using second = await startManager(ns);
    expect([await addon.ready(), await pair.present("made")]).toEqual([expect.objectContaining(before), []]);

    await addon.patchOwner({ spec: { paused: true } });
    await addon.reaches("Paused", "Paused");
    await addon.annotate({ [ADDON.trigger]: "again@1" });
    await addon.setYaml(configMap("made"), configMap("later"));
    await addon.reaches("Ready", "Paused");
    await addon.setYaml(configMap("made"));
    expect(await pair.present("made", "later")).toEqual([]);
    await addon.patchOwner({ spec: { paused: false } });
    await addon.event("AddonApplied", 2);
    expect(await pair.present("made")).toEqual(["made"]);
    await second.kill();

    await damage();
    await using _third = await startManager(ns, ["--sync-period=1s"]);
    await addon.until("the repair", () => pair.live(configMap("made")));
    expect(await addon.events("AddonApplied")).toHaveLength(2);
  });

  test("is repaired only when one of its objects has changed, even if only in a label", async () => {
    const pair = await ClusterPair.create("unmanaged");
    const { ns, workload } = pair;
    await using _manager = await startManager(ns, ["--sync-period=1s"]);
    const labelled = deployment("edited");
    labelled.metadata.labels = { tier: "web" };
    const intact = await pair.addon({ yaml: yamlOf(configMap("intact"), deployment("intact")) }, "intact");
    const edited = await pair.addon({ yaml: yamlOf(configMap("edited", { key: "right" }), labelled) }, "edited");
    const { lastApplyTime } = await intact.ready();
    await edited.ready();
    const damages = [
      [configMap("edited"), { data: { key: "wrong" } }, ({ data }) => data.key === "right"],
      [labelled, { metadata: { labels: { tier: "wrong" } } }, ({ metadata }) => metadata.labels.tier === "web"],
      [labelled, { metadata: { labels: { tier: null } } }, ({ metadata }) => metadata.labels.tier === "web"],
      [labelled, { spec: { replicas: 2 } }, ({ spec }) => spec.replicas === 0],
    ];
    for (const [object, patch, isRight] of damages) {
      await workload.kube.patch(resourceOf(object), ns.key("edited"), patch);
      await edited.until("the repair", async () => isRight(await pair.live(object)));
    }
    expect((await intact.ready()).lastApplyTime).toBe(lastApplyTime);
  });

  test("with a result above 256 KiB reports identities, and is not Ready while a workload has no pod", async () => {
    const pair = await ClusterPair.create();
    const app = deployment("app");
    app.spec.replicas = 1;
    const addon = await pair.addon({ yaml: yamlOf(configMap("large", { text: "x".repeat(300_000) }), app) });
    expect((await addon.reaches("Ready", "PodsNotReady")).message).toContain("/app has no pod");
    await addon.reaches("Applied", "Applied");
    await addon.setYaml(configMap("large", { text: "x".repeat(300_000) }));
    const { uid } = (await pair.live(configMap("large"))).metadata;
    expect(await addon.result()).toEqual([
      { apiVersion: "v1", kind: "ConfigMap", metadata: { ...pair.ns.key("large"), uid } },
    ]);
  });

  test.each([
    [{}, "exactly one of yaml and applyCmd"],
    [{ yaml: "a", applyCmd: { args: ["true"] }, commandImage: "i" }, "exactly one of yaml and applyCmd"],
    [{ applyCmd: { args: ["true"] } }, "commandImage"],
    [{ applyCmd: { args: [] }, commandImage: "i" }, "args"],
    [{ yaml: "a", timeout: "soon" }, "timeout"],
    [{ yaml: "a", discoveryStrategy: "other" }, "discoveryStrategy"],
  ])("with the spec %j is refused", async (spec, cause) => {
    await expect((await ClusterPair.create("tofu", { cluster: false })).addon(spec)).rejects.toThrow(cause);
  });
});

describe.concurrent("YAML as people save it", () => {
  const SAVED = `\ufeff# A comment
---
---
apiVersion: v1
kind: List
items:
- &first
  apiVersion: v1
  kind: ConfigMap
  metadata: {name: first, labels: &labels {team: a}, creationTimestamp: null}
  immutable: no
  data: {date: 2001-01-01, time: 12:30, "quoted": "yes", on: key}
- <<: *first
  metadata: {name: second, labels: *labels}
  immutable: on
--- # another
apiVersion: GROUP/v1
kind: Widget
metadata: {name: w}
spec: {words: [yes, Off, y, ~], mode: 0644, hex: 0x1F, big: 9007199254740993, grouped: 1_000, float: 1e3}
text: |
  a
  ---
  b
...
---
`.replaceAll("\n", "\r\n");

  test("is applied as kubectl applies it", async () => {
    const [ours, theirs] = [await ClusterPair.create(), await ClusterPair.create()];
    const group = `${ours.ns.namespace}.example.test`;
    const text = SAVED.replace("GROUP", group);
    await (await ours.addon({ yaml: `${text}${yamlOf(definition(group))}` })).ready();
    const { code, stderr } = await ours.workload.kubectl(["apply", "-n", theirs.ns.namespace, "-f", "-"], text);
    expect([code, stderr]).toEqual([0, ""]);
    const stored = async ({ ns, workload }) => {
      const names = ["cm/first", "cm/second", `widgets.${group}/w`];
      const fields = "{range .items[*]}{.metadata.labels.team} {.immutable} {.data} {.spec} {.text}{end}";
      return (await workload.kubectl(["get", "-n", ns.namespace, ...names, "-o", `jsonpath=${fields}`])).stdout;
    };
    expect(await stored(ours)).toContain("9007199254740993");
    expect(await stored(ours)).toBe(await stored(theirs));
  });

  test("that is an alias bomb gets an error that names the document, and nothing is applied", async () => {
    const pair = await ClusterPair.create();
    const bomb = Array.from(
      { length: 30 },
      (_, level) => `l${level}: &l${level} [${Array(9).fill(level ? `*l${level - 1}` : "x")}]`,
    ).join("\n");
    const addon = await pair.addon({ yaml: `${yamlOf(configMap("first"))}---\n${bomb}` });
    expect((await addon.reaches("Ready", "ApplyFailed")).message).toMatch(
      /^document 2 \(line 6\): its aliases expand to more than/,
    );
    expect(await pair.present("first")).toEqual([]);
  });
});
