import { describe, expect, test } from "bun:test";
import fc from "fast-check";
import { decideAddon, sharedInputProblem } from "../../../lib/addons/model/decide.ts";
import { readDisableState } from "../../../lib/addons/model/disable.ts";
import { nextListing, objectsStamp } from "../../../lib/addons/model/drift.ts";
import { injectImages, matchesImage, resolvedImageOf } from "../../../lib/addons/model/images.ts";
import { addonInputHash, revisionOf } from "../../../lib/addons/model/inputs.ts";
import { entriesToPrune, inventoryKey, mayRemove, mergeInventory } from "../../../lib/addons/model/inventory.ts";
import { compileJsonPath } from "../../../lib/addons/model/json-path.ts";
import { prepareObjects } from "../../../lib/addons/model/prepare.ts";
import {
  addonRecord,
  emptyAddonRecord,
  withAttemptEnded,
  withAttemptStarted,
} from "../../../lib/addons/model/record.ts";
import { MAX_RESULT_YAML_BYTES, resultYaml } from "../../../lib/addons/model/result.ts";
import { addonStatusOf } from "../../../lib/addons/model/status.ts";
import { parseObjects } from "../../../lib/addons/parse.ts";
import { ADDON } from "../../../lib/api/addons.ts";
import { workloadTarget } from "../../../lib/kinds/kubeconfig.ts";
import { parseYaml } from "../../../lib/kube/manifests.ts";
import { conditionOf } from "../../../lib/workspace/status/conditions.ts";
import { configMap, deployment, yamlOf } from "../../support/addons.ts";

const NOW = 1_000_000_000;
const CLUSTER = { metadata: { name: "c" }, spec: {}, status: { initialization: { controlPlaneInitialized: true } } };
const ENTRY = { apiVersion: "v1", kind: "ConfigMap", namespace: "n", name: "a", uid: "1" };
const GONE = { deletionTimestamp: "now" };

/** An add-on that was applied a second ago. */
function situation({ metadata = {}, spec = {}, last = {}, record = {}, inputs = {}, order = {}, ...rest } = {}) {
  const addon = {
    metadata: { name: "a", ...metadata },
    spec: { clusterName: "c", yaml: "y", restartOn: { uiButtons: ["b"] }, ...spec },
  };
  const applied = {
    action: "apply",
    hash: addonInputHash({ spec: addon.spec, images: [] }),
    startedAt: NOW - 2000,
    endedAt: NOW - 1000,
    failures: 0,
  };
  return {
    addon,
    cluster: CLUSTER,
    record: {
      ...emptyAddonRecord("c"),
      inventory: [ENTRY],
      last: last && { ...applied, made: { yaml: "made", objects: [] }, ...last },
      ...record,
    },
    disableState: { state: "Enabled", reason: "on" },
    inputs: {
      name: "a",
      spec: addon.spec,
      images: [],
      problem: sharedInputProblem(addon.spec, [], undefined),
      ...inputs,
    },
    order: { dependents: [], ...order },
    now: NOW,
    retryBaseDelay: 30_000,
    syncPeriod: 600_000,
    ...rest,
  };
}

const brief = (decision) => [decision.do, decision.action, decision.why ?? decision.reason].filter(Boolean).join(" ");
const trigger = (value) => ({ annotations: { [ADDON.trigger]: value } });
const off = { disableState: { state: "Disabled", reason: "off" } };
const revision = (value) => ({ annotations: { [ADDON.revision]: value } });
const awaiting = { awaited: { name: "b", exists: true } };
const failed = { error: "no", failures: 1, made: undefined };
const stamped = { made: { yaml: "made", objects: [], stamp: "s" } };

describe("the stamp of applied objects", () => {
  const own = { manager: "captf-addon", fieldsV1: { "f:spec": {}, "f:metadata": {} } };
  const app = { uid: "1", generation: 1, resourceVersion: "5", managedFields: [own] };
  const config = { uid: "2", resourceVersion: "6" };
  const byController = { manager: "controller", subresource: "status", fieldsV1: { "f:status": {} } };

  test.each([
    ["another order", [config, app], true],
    ["a new status", [{ ...app, resourceVersion: "7", managedFields: [own, byController] }, config], true],
    ["a new spec", [{ ...app, generation: 2 }, config], false],
    ["a label removed", [{ ...app, managedFields: [{ ...own, fieldsV1: { "f:spec": {} } }] }, config], false],
    ["another manager", [{ ...app, managedFields: [own, { ...own, manager: "kubectl" }] }, config], false],
    ["an edit of one with no generation", [app, { ...config, resourceVersion: "7" }], false],
    ["a deletion", [app], false],
    ["one made again", [{ ...app, uid: "3" }, config], false],
  ])("after %s", (_, objects, same) => {
    expect(objectsStamp(objects) === objectsStamp([app, config])).toBe(same);
  });
});

describe("the next listing of objects that were applied at 1000, with a sync period of 600", () => {
  test.each([
    ["just after the apply", 1001, 1002],
    ["once they are twice as old", 1100, 1200],
    ["no later than the first repair", 1400, 1600],
    ["a period after the first repair", 1600, 2200],
    ["a period after a late listing", 5000, 5600],
  ])("is %s", (_, now, next) => {
    expect(nextListing(1000, now, 600)).toBe(next);
  });
});

describe("the decision", () => {
  test.each([
    ["applied", {}, "rest"],
    ["new", { last: null }, "start apply InputsChanged"],
    ["edited", { last: { hash: "old" } }, "start apply InputsChanged"],
    ["cut short", { record: { open: { action: "apply" } } }, "start apply Retry"],
    ["cut short in a removal", { record: { open: { action: "remove" } } }, "start apply Retry"],
    ["with a Job", { record: { open: { job: "j" } } }, "follow"],
    ["triggered", { metadata: trigger("b@1") }, "start apply Triggered"],
    ["triggered before", { metadata: trigger("b@1"), last: { trigger: "b@1" } }, "rest"],
    ["triggered by no button of its own", { metadata: trigger("other@1") }, "rest"],
    ["due for repair, with no stamp", { now: NOW + 599_000 }, "start apply Repair"],
    ["due for repair, and unchanged", { last: stamped, now: NOW + 599_000 }, "rest"],
    ["due for repair, and drifted", { last: stamped, drifted: true, now: NOW + 599_000 }, "start apply Repair"],
    ["drifted soon after its apply", { last: stamped, drifted: true }, "rest"],
    ["failed", { last: failed }, "wait ApplyFailed"],
    ["failed a while ago", { last: failed, now: NOW + 29_000 }, "start apply Retry"],
    ["failed twice", { last: { ...failed, failures: 2 }, now: NOW + 29_000 }, "wait ApplyFailed"],
    ["failed and triggered", { last: failed, metadata: trigger("b@1") }, "start apply Triggered"],
    ["without a Cluster", { cluster: undefined }, "wait WaitingForCluster"],
    ["before the control plane", { last: null, cluster: { ...CLUSTER, status: {} } }, "wait WaitingForCluster"],
    ["just moved", { cluster: { ...CLUSTER, status: {} } }, "rest"],
    ["without an image", { spec: { imageMaps: ["m"] } }, "wait WaitingForImages"],
    [
      "without a source",
      { inputs: { problem: { reason: "SourceNotFound" } }, last: { hash: "old" } },
      "wait SourceNotFound",
    ],
    [
      "disabled without a source",
      { ...off, inputs: { problem: { reason: "SourceNotFound" } } },
      "start remove Unwanted",
    ],
    ["at its revision", { metadata: revision(revisionOf({ images: [] })), last: null }, "start apply InputsChanged"],
    ["before its turn", { metadata: revision("old"), last: { hash: "old" }, now: NOW + 599_000 }, "rest"],
    ["new before its turn", { metadata: revision("old"), last: null }, "wait WaitingForRollout"],
    ["failed before its turn", { metadata: revision("old"), last: failed, now: NOW + 29_000 }, "wait ApplyFailed"],
    ["edited before its dependency", { order: awaiting, last: { hash: "old" } }, "wait WaitingForDependency"],
    ["failed before its dependency", { order: awaiting, last: failed, now: NOW + 29_000 }, "wait WaitingForDependency"],
    ["due for repair, whatever its dependency does", { order: awaiting, now: NOW + 599_000 }, "start apply Repair"],
    ["in a cycle", { order: { cycle: "a -> a" } }, "wait DependencyCycle"],
    ["disabled with a dependent", { ...off, order: { dependents: ["b"] } }, "wait WaitingForDependents"],
    ["deleted with a dependent", { metadata: GONE, order: { dependents: ["b"] } }, "wait WaitingForDependents"],
    ["deleted after a takeover", { metadata: GONE, ownedElsewhere: true }, "wait OwnedElsewhere"],
    ["edited after a takeover", { last: { hash: "old" }, ownedElsewhere: true }, "wait OwnedElsewhere"],
    ["disabled", off, "start remove Unwanted"],
    ["disabled and removed", { ...off, record: { inventory: [] } }, "wait Disabled"],
    ["disabled after a command", { ...off, record: { inventory: [], commanded: true } }, "start remove Unwanted"],
    ["enabled again", { last: { action: "remove" } }, "start apply InputsChanged"],
    [
      "with a broken switch",
      { disableState: { state: "Error", reason: "?" }, last: null },
      "wait DisableSourceInvalid",
    ],
    ["deleted", { metadata: GONE }, "start remove Unwanted"],
    ["deleted, and failing to go", { metadata: GONE, last: { ...failed, action: "remove" } }, "wait RemoveFailed"],
    ["deleted with nothing applied", { metadata: GONE, record: { inventory: [] } }, "finalize"],
    ["deleted while paused", { metadata: GONE, cluster: { ...CLUSTER, spec: { paused: true } } }, "wait Paused"],
    [
      "deleted for a move",
      { metadata: { ...GONE, annotations: { "clusterctl.cluster.x-k8s.io/delete-for-move": "" } } },
      "finalize",
    ],
  ])("for an add-on that is %s", (_, given, expected) => {
    expect(brief(decideAddon(situation(given)))).toBe(expected);
  });

  const anySituation = fc
    .record({
      metadata: fc.constantFrom({}, GONE, trigger("b@1"), { annotations: { "cluster.x-k8s.io/paused": "" } }),
      last: fc.constantFrom(null, {}, failed, { hash: "old" }, { action: "remove", made: undefined }),
      record: fc.constantFrom(
        {},
        { inventory: [] },
        { open: { action: "apply" } },
        { open: { action: "apply", job: "j" } },
      ),
      cluster: fc.constantFrom(
        undefined,
        CLUSTER,
        { ...CLUSTER, spec: { paused: true } },
        { ...CLUSTER, metadata: GONE },
      ),
      disableState: fc.constantFrom("Enabled", "Disabled", "Error").map((state) => ({ state, reason: "r" })),
      now: fc.integer({ min: NOW, max: NOW + 2_000_000 }),
    })
    .map(situation);

  test("starts nothing under a pause, and never holds a deletion for a Cluster that is going", () => {
    fc.assert(
      fc.property(anySituation, (given) => {
        const going = !given.cluster || given.cluster.metadata.deletionTimestamp;
        const decision = decideAddon(given);
        if (going || given.cluster.spec.paused) expect(decision.do).not.toBe("start");
        if (going && given.addon.metadata.deletionTimestamp) expect(decision.do).toBe("finalize");
      }),
    );
  });

  test("starts nothing right after a run, however that ended, and its status has an error or a result", () => {
    fc.assert(
      fc.property(anySituation, fc.boolean(), (given, succeeds) => {
        const { do: step, action } = decideAddon(given);
        fc.pre(step === "start");
        const open = { action, hash: addonInputHash(given.inputs), trigger: "b@1", startedAt: given.now };
        const outcome = succeeds
          ? { made: action === "apply" ? { yaml: "made", objects: [] } : undefined }
          : { error: "no" };
        const after = {
          ...given,
          record: addonRecord.parse(withAttemptEnded(withAttemptStarted(given.record, open), open, outcome, given.now)),
        };
        const next = decideAddon(after);
        expect(next.do).not.toBe("start");
        const { error, resultYAML } = addonStatusOf(after, next.do === "wait" ? next : { pods: 0, faults: [] });
        expect([error, resultYAML]).toEqual([outcome.error, outcome.made?.yaml]);
      }),
    );
  });

  test("the input hash never changes", () => {
    const images = [{ name: "m", selector: "app", image: "app:1" }];
    expect(addonInputHash({ name: "a", spec: { yaml: "y", clusterName: "c" }, images })).toBe(
      new Bun.CryptoHasher("sha256")
        .update('{"images":[["app",false,"app:1"]],"spec":{"clusterName":"c","yaml":"y"}}')
        .digest("base64"),
    );
  });
});

describe("Reconciling and Stalled", () => {
  const paused = { cluster: { ...CLUSTER, spec: { paused: true } } };
  const edited = { last: { hash: "old" } };
  const running = { record: { open: { ...situation().record.last, job: "j" } } };
  const JOB = { reason: "JobRunning", message: "m" };

  test.each(
    [
      ["at rest", {}, "True Reconciled NotStalled"],
      ["paused with nothing to do", paused, "True Reconciled NotStalled"],
      ["being repaired", running, "True Reconciled NotStalled", JOB],
      ["before its turn", { ...edited, metadata: revision("old") }, "True Reconciled NotStalled"],
      ["disabled", { ...off, record: { inventory: [] } }, "False Reconciled NotStalled"],
      ["being applied", { ...edited, ...running }, "Unknown Progressing NotStalled", JOB],
      ["waiting for pods", {}, "False Progressing NotStalled", { pods: 1, faults: ["f"] }],
      ["waiting for its Cluster", { cluster: undefined }, "Unknown Progressing NotStalled"],
      ["waiting for a dependency", { ...edited, order: awaiting }, "Unknown Progressing NotStalled"],
      ["paused with a change", { ...paused, ...edited }, "Unknown NotProgressing Suspended"],
      ["in its backoff", { last: failed }, "False NotProgressing Failing"],
      ["being retried", { last: failed, ...running }, "Unknown NotProgressing Failing", JOB],
      ["in a cycle", { order: { cycle: "a -> a" } }, "False NotProgressing Failing"],
      ["without a source", { inputs: { problem: { reason: "SourceNotFound" } } }, "False NotProgressing Failing"],
    ].map(([name, given, expected, found]) => ({ name, given, expected, found })),
  )("of a once ready add-on that is $name", ({ given, expected, found }) => {
    const fine = { pods: 0, faults: [] };
    const snapshot = situation(given);
    snapshot.addon.status = addonStatusOf(situation(), fine);
    const decision = decideAddon(snapshot);
    const status = addonStatusOf(snapshot, found ?? (decision.do === "wait" ? decision : fine));
    const [ready, reconciling, stalled] = ["Ready", "Reconciling", "Stalled"].map((type) => conditionOf(status, type));
    expect([ready.status, reconciling.reason, stalled.reason].join(" ")).toBe(expected);
  });
});

describe("the inventory", () => {
  const mine = { uid: "1", labels: { [ADDON.label]: "a" } };
  test.each([
    ["its own", ENTRY, mine, true],
    ["its own, made anew", ENTRY, { ...mine, uid: "2" }, true],
    ["another add-on's", ENTRY, { uid: "1", labels: { [ADDON.label]: "b" } }, false],
    ["one that it never got to apply", { ...ENTRY, uid: undefined }, { uid: "1" }, false],
    ["one to keep", ENTRY, { ...mine, annotations: { [ADDON.downPolicy]: "keep" } }, false],
    ["a Namespace", { ...ENTRY, kind: "Namespace" }, mine, false],
    ["a CRD", { apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", name: "a" }, mine, false],
    ["one that a command printed", { ...ENTRY, printed: true }, { uid: "1" }, true],
    ["a later one of that name", { ...ENTRY, printed: true }, { uid: "2" }, false],
    ["one that is applied under another group", ENTRY, { ...mine, uid: "current" }, false],
  ])("decides whether to remove %s", (_, known, live, expected) => {
    expect(mayRemove("a", known, live, [{ uid: "current" }])).toBe(expected);
  });

  test("forgets nothing when it grows, and leaves behind exactly what is no longer listed, in any version", () => {
    const entries = fc.array(
      fc.record({
        apiVersion: fc.constantFrom("v1", "a.test/v1", "a.test/v2"),
        kind: fc.constantFrom("A", "B"),
        namespace: fc.constantFrom(undefined, "n"),
        name: fc.constantFrom("x", "y"),
      }),
    );
    const same = (a, b) =>
      a.apiVersion.includes("/") === b.apiVersion.includes("/") &&
      ["kind", "namespace", "name"].every((key) => a[key] === b[key]);
    const keys = (list) => [...new Set(list.map(inventoryKey))].sort();
    fc.assert(
      fc.property(entries, entries, (before, current) => {
        const left = entriesToPrune(mergeInventory(before, current), current);
        expect(keys(left)).toEqual(keys(before.filter((old) => !current.some((kept) => same(old, kept)))));
      }),
    );
  });
});

describe("images", () => {
  test.each([
    ["app", false, "docker.io/library/app:v2", true],
    ["app:v1", false, "app:v2", true],
    ["app", false, "app-two", false],
    ["app", false, "r.test/app", false],
    ["r.test:5000/app", false, `r.test:5000/app@sha256:${"a".repeat(64)}`, true],
    ["app:v1", true, "app:v1", true],
    ["app:v1", true, "app:v2", false],
  ])("the selector %s (exact: %p) and %s", (selector, matchExact, reference, expected) => {
    expect(matchesImage({ selector, matchExact }, reference)).toBe(expected);
  });

  test("no map acts on another's result, and an exact one wins", () => {
    const objects = [deployment("one", "a:1"), deployment("two", "b"), deployment("three", "a:2")];
    injectImages(objects, [
      { name: "a", selector: "a", image: "b:new" },
      { name: "b", selector: "b", image: "c" },
      { name: "exact", selector: "a:2", matchExact: true, image: "d" },
    ]);
    expect(objects.map(({ spec }) => spec.template.spec.containers[0].image)).toEqual(["b:new", "c", "d"]);
  });

  test("a status from before spec.image changed is not used", () => {
    const map = (observedGeneration) => ({
      metadata: { generation: 2 },
      spec: { image: "new" },
      status: { image: "i", observedGeneration },
    });
    expect([resolvedImageOf(map(1)), resolvedImageOf(map(2))?.image]).toEqual([undefined, "i"]);
  });

  const tree = {
    spec: {
      "a.b": "dotted",
      "my-image": "dashed",
      list: [
        { name: "x", image: "one" },
        { name: "y", image: "two" },
      ],
    },
  };
  test.each([
    ["{.spec.my-image}", ["dashed"]],
    ["$.spec['a.b']", ["dotted"]],
    [String.raw`{.spec.a\.b}`, ["dotted"]],
    ["{.spec.list[*].image}", ["one", "two"]],
    ["{.spec.list[-1].image}", ["two"]],
    ['{.spec.list[?(@.name=="y")].image}', ["two"]],
    ["{..image}", ["one", "two"]],
    ["{.spec.absent[3].image}", []],
    ["{.spec.constructor}", []],
  ])("the path %s", (path, expected) => {
    expect(compileJsonPath(path)(tree).map(({ parent, key }) => parent[key])).toEqual(expected);
  });

  test.each([
    [{ objectSelector: {}, path: "{.spec[}" }, "imageLocators[0]: the path"],
    [{ objectSelector: {}, path: "{}" }, "imageLocators[0]: the path"],
    [{ objectSelector: {}, path: "..a..b" }, "imageLocators[0]: the path"],
    [{ objectSelector: { kindRegexp: "(" }, path: ".a" }, "imageLocators[0]: error parsing regexp"],
  ])("the locator %j is refused", (locator, message) => {
    expect(() => injectImages([], [], [locator])).toThrow(message);
  });

  test("a CronJob's pods get the image and the label, and what kubectl get adds is dropped", () => {
    const template = () => ({ spec: { containers: [{ image: "app" }] } });
    const metadata = { name: "n", uid: "u", resourceVersion: "1" };
    const cron = {
      apiVersion: "batch/v1",
      kind: "CronJob",
      metadata,
      spec: { jobTemplate: { spec: { template: template() } } },
      status: {},
    };
    const custom = { apiVersion: "a.test/v1", kind: "Deployment", metadata, spec: { template: template() } };
    const labels = { [ADDON.label]: "a" };
    const pod = { metadata: { labels }, spec: { containers: [{ image: "new", imagePullPolicy: "IfNotPresent" }] } };
    expect(
      prepareObjects([cron, custom], { name: "a", spec: {}, images: [{ name: "m", selector: "app", image: "new" }] }),
    ).toEqual([
      {
        apiVersion: "batch/v1",
        kind: "CronJob",
        metadata: { name: "n", labels },
        spec: { jobTemplate: { spec: { template: pod } } },
      },
      { ...custom, metadata: { name: "n", labels }, spec: { template: template() } },
    ]);
  });
});

describe("reading", () => {
  const one = yamlOf(configMap("a"));
  test.each([
    ["a fault", `${one}---\na: [secret\n`, /^document 2 \(line 6\): line \d+ is not valid YAML$/],
    ["a text", `${one}---\nhello\n`, /^document 2 \(line 6\) is not a Kubernetes object$/],
    [
      "no name",
      "apiVersion: v1\nkind: Pod\nmetadata: {generateName: a}",
      /^document 1 \(line 1\) lacks a valid metadata.name$/,
    ],
    ["a path as a version", one.replace("v1", "../v1"), /lacks a valid apiVersion$/],
    [
      "a bare yes in a label",
      "apiVersion: v1\nkind: Pod\nmetadata: {name: a, labels: {b: yes}}",
      /metadata.labels.b is not a string/,
    ],
    ["a bad item", "kind: List\nitems: [{}]", /^item 1 of document 1/],
    ["too much", `${one}---\na: ${"x".repeat(3 << 20)}`, /^document 2 \(line 6\): it is above the limit/],
    ["an alias to itself", "a: &a [*a]", /refers to itself$/],
    ["an alias to nothing", "a: *b", /has no anchor/],
    ["deep nesting", `a: ${"[".repeat(300)}${"]".repeat(300)}`, /nests deeper than 200/],
    ["deeper nesting", `a: ${"[".repeat(50_000)}${"]".repeat(50_000)}`, /nests deeper than 200/],
    [
      "too many objects",
      JSON.stringify({ kind: "List", items: Array(2001).fill(configMap("a")) }),
      /takes the objects past 2000$/,
    ],
  ])("YAML with %s is refused", async (_, text, message) => {
    await expect(parseObjects(text)).rejects.toThrow(message);
  });

  test("a typed list gives its items their type, and one anchor may be used often", async () => {
    const data = Array.from({ length: 300 }, (_, index) => `k${index}: *v`).join(", ");
    const [item] = await parseObjects(
      `apiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: &v a}\n  data: {${data}}`,
    );
    expect([item.kind, item.apiVersion, item.data.k299]).toEqual(["ConfigMap", "v1", "a"]);
  });

  test("a result never passes its limit, and never holds a Secret's data", () => {
    const copy = { "kubectl.kubernetes.io/last-applied-configuration": "hunter2" };
    const secret = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "s", uid: "u", annotations: copy },
      data: { a: "hunter2" },
      type: "Opaque",
    };
    expect(parseYaml(resultYaml([secret]))).toEqual([
      { apiVersion: "v1", kind: "Secret", metadata: { name: "s", uid: "u" }, type: "Opaque" },
    ]);
    const many = resultYaml(Array.from({ length: 2000 }, (_, index) => configMap(`${index}`.padEnd(250, "x"))));
    expect(Buffer.byteLength(many)).toBeWithin(MAX_RESULT_YAML_BYTES - 1000, MAX_RESULT_YAML_BYTES + 1);
  });

  test.each([
    [{ a: { k: "TRUE\n" }, b: { k: "1" } }, "Disabled"],
    [{ a: { k: "true" }, b: { k: "false" } }, "Enabled"],
    [{ a: { k: "false" } }, "Error"],
    [{ a: { k: "true" }, b: {} }, "Error"],
    [{ a: { k: "true" }, b: { k: "yes" } }, "Error"],
  ])("the switches %j are %s", (maps, state) => {
    const everyConfigMap = ["a", "b"].map((name) => ({ name, key: "k" }));
    expect(readDisableState({ disableSource: { everyConfigMap } }, (name) => maps[name]).state).toBe(state);
  });
});

describe("a tenant's kubeconfig", () => {
  const secretOf = (user, cluster = {}, users = []) => {
    const config = {
      "current-context": "x",
      contexts: [{ name: "x", context: { cluster: "x", user: "x" } }],
      clusters: [{ name: "x", cluster: { server: "https://api.test", ...cluster } }],
      users: [{ name: "x", user }, ...users],
    };
    return { metadata: { name: "s" }, data: { value: btoa(JSON.stringify(config)) } };
  };

  test("with inline credentials is taken", () => {
    const user = { "client-certificate-data": "c", "client-key-data": "k" };
    expect(workloadTarget(secretOf({ ...user, exec: null }, { extensions: [] }))).toEqual({
      cluster: { server: "https://api.test" },
      user,
    });
  });

  test.each([
    ["auth-provider", secretOf({ "auth-provider": { name: "gcp" } })],
    ["token-file", secretOf({ "token-file": "/f" })],
    ["client-key", secretOf({ "client-key": "/f" })],
    ["client-certificate", secretOf({ "client-certificate": "/f" })],
    ["uses token", secretOf({ token: { toString: 1 } })],
    ["exec", secretOf({ token: "t" }, {}, [{ name: "unused", user: { exec: { command: "c" } } }])],
    ["https://", secretOf({}, { server: "http://api.test" })],
    ["https://", secretOf({}, { server: "https://api.test/other?ignored=" })],
    ["above the limit", secretOf({ token: "t".repeat(70_000) })],
    ["no key value", { metadata: { name: "s" } }],
  ])("is refused for %s", (cause, secret) => {
    expect(() => workloadTarget(secret)).toThrow(cause);
  });
});
