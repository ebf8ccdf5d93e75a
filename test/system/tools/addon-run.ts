import { describe, expect } from "bun:test";
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ADDON, ADDON_API, addons } from "../../../lib/api/addons.ts";
import { addonStatus } from "../../../lib/api/schemas/addon.ts";
import { CAPI_API, clusters } from "../../../lib/kinds/capi.ts";
import { configMaps } from "../../../lib/kube/builtin.ts";
import { parseYaml } from "../../../lib/kube/manifests.ts";
import { resource } from "../../../lib/kube/resource.ts";
import { answering, checkWrite, ctl, kubeconfigOf, onTerminal, userWith } from "../../support/ctl.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { startRegistry } from "../../support/registry.ts";
import { test } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";
import { doc, startCtl, Workstation, yamlOf } from "../../support/workstation.ts";

const TILT = "tilt.dev/v1alpha1";
const deployments = resource("apps/v1", "Deployment");

const map = (name, data = {}) => doc("ConfigMap", name, { data }, "v1");
const addon = (spec, name = "demo") => doc("KubernetesApply", name, { spec });
const holding = (names, spec = {}) => addon({ yaml: yamlOf(...names.map((name) => map(name))), ...spec });
const script = (text, more = {}) => ({ args: ["sh", "-ec", text], ...more });
const forwarding = (...forwards) => ({ portForwardTemplateSpec: { forwards } });

function deployment(...images) {
  const containers = images.map((image, index) => ({ name: `c${index}`, image, imagePullPolicy: "Always" }));
  const template = { metadata: { labels: { app: "web" } }, spec: { containers } };
  return doc("Deployment", "web", { spec: { selector: { matchLabels: { app: "web" } }, template } }, "apps/v1");
}

async function bench() {
  const ns = await TestNamespace.create();
  const labelSelector = ADDON.label;
  const applied = async () =>
    (await ns.kube.list(configMaps, { namespace: ns.namespace, labelSelector })).items.map(
      ({ metadata }) => metadata.name,
    );
  return { ns, desk: new Workstation(ns), applied };
}

describe.concurrent("addon run", () => {
  test("names the context and the commands, and changes nothing without consent", async () => {
    const { ns, desk, applied } = await bench();
    desk.save(holding(["a"], { deleteCmd: { args: ["echo", "a b"] } }));
    const [{ "current-context": context }] = parseYaml(readFileSync(kubeconfigOf(ns)));
    const refused = await desk.run("--once");
    expect(refused.code).toBe(1);
    expect(refused.stderr.split("\n")).toEqual([
      `Apply demo to the context ${context} (${ns.kube.server}, namespace ${ns.namespace}).`,
      "The deleteCmd of demo runs on this machine: echo 'a b'",
      expect.stringMatching(/^captf: there is no terminal.*--yes/),
      "",
    ]);
    expect((await answering(ns, [...desk.args, "--once"], "n\n")).code).toBe(1);
    expect(await applied()).toEqual([]);
    expect((await answering(ns, [...desk.args, "--once"], "y\n")).code).toBe(0);
    expect(await applied()).toEqual(["a"]);
  });

  test("prints the CRD's status, prunes across runs, and removes on --delete", async () => {
    const { ns, desk, applied } = await bench();
    const manager = { clusterName: "elsewhere", commandImage: "unused", jobs: { priorityClassName: "x" } };
    const { status, code } = await desk.once(holding(["a", "b"], manager));
    expect([code, addonStatus.parse(status)]).toEqual([0, status]);
    expect(status).toMatchObject({
      appliedInputHash: expect.stringMatching(/=$/),
      disableStatus: { state: "Enabled", disabled: false },
    });
    expect(status.lastApplyTime >= status.lastApplyStartTime).toBe(true);
    const live = await ns.kube.get(configMaps, ns.key("a"));
    expect(parseYaml(status.resultYAML)[0].metadata.uid).toBe(live.metadata.uid);

    const failed = await desk.once(holding(["a", "Not_A_Name"]));
    expect(failed).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/\ncaptf: demo: ConfigMap .*Not_A_Name.*\n$/),
    });
    expect([failed.status.error.includes("Not_A_Name"), failed.status.resultYAML]).toEqual([true, undefined]);
    expect(await applied()).toEqual(["a", "b"]);

    expect((await desk.once(holding(["a"]))).stderr).toContain(`Deleted ConfigMap ${ns.namespace}/b.`);
    expect(await desk.run("--delete", "--yes")).toMatchObject({ code: 0, stdout: expect.stringContaining("Removed.") });
    expect(await applied()).toEqual([]);
    expect((await desk.run("--delete", "--yes")).stdout).toContain("Nothing to remove");
  });

  test("prunes what a run that was killed in mid-apply had made", async () => {
    const { desk, applied } = await bench();
    desk.save(holding(Array.from({ length: 1000 }, (_, index) => `part-${index}`)));
    using run = await desk.start();
    await until("the first objects", async () => (await applied()).length > 0);
    expect((await run.end("SIGKILL")).text).not.toContain("Applied");
    expect((await desk.once(holding(["a"], { timeout: "2m" }))).code).toBe(0);
    expect(await applied()).toEqual(["a"]);
  });

  test("works for a user of one namespace, and names an inventory that is damaged", async () => {
    const { ns, desk, applied } = await bench();
    Object.assign(desk.env, await userWith(ns, "author", [[[""], ["configmaps"], ["*"]]]));
    await desk.once(holding(["a", "b"]));
    await desk.once(holding(["b"]));
    expect(await applied()).toEqual(["b"]);
    const state = desk.env.XDG_STATE_HOME;
    const inventoryFile = join(
      state,
      readdirSync(state, { recursive: true }).find((path) => path.endsWith("demo.json")),
    );
    writeFileSync(inventoryFile, "{");
    expect((await desk.once(holding(["c"]))).status.error).toStartWith(`the inventory ${inventoryFile} is damaged`);
    expect(await applied()).toEqual(["b"]);
  });

  test("refuses a bad file in one line that names the document", async () => {
    const { desk, applied } = await bench();
    const good = holding(["a"]);
    const CASES = [
      [
        [map("x"), holding(["a"], { timeuot: "1s" })],
        "document 2 (line 6), KubernetesApply demo: unknown field spec.timeuot",
      ],
      [
        [holding(["a"], forwarding({ containerPort: 80, port: 1 }))],
        "unknown field spec.portForwardTemplateSpec.forwards[0].port",
      ],
      [[holding(["a"], { constructor: 1 })], "unknown field spec.constructor"],
      [[holding(["a"], { timeout: "soon" })], "spec.timeout: is not a duration"],
      [[holding(["a"], { podLogStreamTemplateSpec: { sinceTime: "noon" } })], "sinceTime: is not a time"],
      [[holding(["a"], { applyCmd: script("true") })], "exactly one of yaml and applyCmd"],
      [[addon({ applyCmd: {} })], "spec.applyCmd.args: is missing"],
      [[good, map("switch", { off: true })], "ConfigMap switch: data.off: is not a string; put it in quotes"],
      [[good, good], "an earlier document has the same kind and name"],
      [[good, deployment("a")], "Deployment web: a file holds only"],
      [[{ ...good, apiVersion: "tilt.dev/v1" }], "its apiVersion must be"],
      [[map("x")], "it holds no KubernetesApply"],
    ];
    for (const [documents, message] of CASES) {
      const { code, stderr } = await desk.once(...documents);
      expect(stderr).toContain(message);
      expect([code, stderr.split("\n").length]).toEqual([1, 2]);
    }
    desk.save(holding(["a"], forwarding({ containerPort: 80, host: "0.0.0.0" })));
    expect(await desk.run()).toMatchObject({ code: 1, stderr: expect.stringContaining("pass --expose") });
    expect(await desk.run("-o", "json")).toMatchObject({ code: 2, stderr: expect.stringContaining("add --once") });
    expect(await applied()).toEqual([]);
  });

  test("reads Tilt's documents as Windows saves them, and warns of what only Tilt does", async () => {
    const { desk, applied } = await bench();
    const restartOn = { uiButtons: ["demo:go"], fileWatches: ["absent"] };
    const text = yamlOf(
      { ...holding(["a"], { cluster: "default", deleteCmd: null, restartOn }), apiVersion: TILT, status: {} },
      doc("UIButton", "demo:go", { spec: { location: { componentID: "nav" }, text: "Go" } }, TILT),
    );
    desk.write("addon.yaml", `\ufeff# Mine\n---\n${text}---\n`.replaceAll("\n", "\r\n"));
    const { code, stderr, stdout } = await desk.run("--once", "--yes", "-o", "yaml");
    expect([code, await applied()]).toEqual([0, ["a"]]);
    expect(parseYaml(stdout)[0].items[0]).toMatchObject({ apiVersion: ADDON_API, metadata: { name: "demo" } });
    for (const part of [
      "demo: only Tilt acts on spec.cluster.",
      "only Tilt acts on spec.location.",
      "FileWatch absent",
    ])
      expect(stderr).toContain(part);
  });

  test("injects images from a registry and from a status, and applies nothing until all are there", async () => {
    const { ns, desk } = await bench();
    const registry = await startRegistry();
    try {
      const image = `${registry.host}/web:v1`;
      const documents = [
        addon({
          yaml: yamlOf(deployment("web", "side:1", "side:2"), map("settings", { image: "web:old" })),
          imageMaps: ["web", "side"],
          imageLocators: [{ objectSelector: { kindRegexp: "ConfigMap" }, path: "{.data.image}" }],
        }),
        doc("ImageMap", "web", { spec: { selector: "web", image } }),
        doc("ImageMap", "side", { spec: { selector: "side:1", matchExact: true }, status: { image: "side:3" } }),
      ];
      expect((await desk.once(...documents)).status.error).toStartWith(`the ImageMap web cannot find ${image}`);
      const { digest } = await registry.push("web", {});
      expect((await desk.once(...documents.slice(0, 2))).status.error).toBe("the file has no ImageMap side");
      expect(await ns.kube.get(deployments, ns.key("web"))).toBeUndefined();
      expect((await desk.once(...documents)).code).toBe(0);
      const { containers } = (await ns.kube.get(deployments, ns.key("web"))).spec.template.spec;
      expect(containers.map(({ image, imagePullPolicy }) => [image, imagePullPolicy])).toEqual([
        [`${image}@${digest}`, "IfNotPresent"],
        ["side:3", "IfNotPresent"],
        ["side:2", "Always"],
      ]);
      expect((await ns.kube.get(configMaps, ns.key("settings"))).data.image).toBe(`${image}@${digest}`);
    } finally {
      await registry.stop();
    }
  });

  test("runs commands on the chosen context, with their directory, variables and timeout", async () => {
    const { ns, desk } = await bench();
    const [config] = parseYaml(readFileSync(kubeconfigOf(ns)));
    config.contexts = [{ ...config.contexts[0], name: "chosen" }];
    desk.write("kubeconfig", JSON.stringify({ ...config, "current-context": "absent" }));
    desk.args.push("--kubeconfig", join(desk.directory, "kubeconfig"), "--context", "chosen");
    desk.write("chart/made.yaml", yamlOf(map("made")));
    const applyCmd = script(
      'echo "$(kubectl config current-context) $TILT_IMAGE_MAP_0 $TILT_IMAGE_0 $OWN" >&2; echo $KUBECONFIG > used; kubectl apply -f made.yaml -o yaml',
      { dir: "chart", env: ["OWN=a=b"] },
    );
    const deleteCmd = script("kubectl delete configmap made; touch deleted");
    const image = doc("ImageMap", "web", { spec: { selector: "web" }, status: { imageFromCluster: "web:2" } }, TILT);
    const { stderr, status } = await desk.once(addon({ applyCmd, deleteCmd, imageMaps: ["web"] }), image);
    expect(stderr).toContain("[sh] chosen web web:2 a=b\n");
    expect(status.resultYAML).toContain((await ns.kube.get(configMaps, ns.key("made"))).metadata.uid);
    expect(existsSync(readFileSync(join(desk.directory, "chart/used"), "utf8").trim())).toBe(false);

    expect((await desk.run("--delete", "--yes")).code).toBe(0);
    expect(existsSync(join(desk.directory, "deleted"))).toBe(true);
    expect(await ns.kube.get(configMaps, ns.key("made"))).toBeUndefined();
    expect(await desk.run("--delete", "--yes")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/demo: sh exited with 1: .*not found/),
    });
    const slow = await desk.once(addon({ applyCmd: script("sleep 100"), timeout: "1s" }));
    expect(slow.status.error).toBe("sh timed out after 1 s");
  });

  test("follows its file and the disable ConfigMaps in it, and leaves all on Ctrl-C", async () => {
    const { desk, applied } = await bench();
    const everyConfigMap = ["one", "two"].map((name) => ({ name, key: "off" }));
    const save = (names, one, two) =>
      desk.save(
        holding(names, { disableSource: { everyConfigMap } }),
        map("one", { off: one }),
        map("two", { off: two }),
      );
    save(["a", "b"], "false", "false");
    using run = await desk.start();
    await run.shows("Applied 2 objects.");
    save(["a", "b"], "true", "false");
    await run.shows("Changed.");
    desk.write("addon.yaml", "a: [");
    await run.shows("Continuing with the last good version");
    // As many editors save.
    desk.write("draft", yamlOf(holding(["a"])));
    renameSync(join(desk.directory, "draft"), desk.file);
    await run.shows("Applied 1 object.");
    expect([run.count("Applied"), await applied()]).toEqual([2, ["a"]]);

    save(["c"], "true", "perhaps");
    await run.shows("is neither true nor false. Nothing was changed.");
    expect(await applied()).toEqual(["a"]);
    save(["c"], "true", "true");
    await run.shows("Removed.");
    expect(await applied()).toEqual([]);
    save(["c"], "false", "true");
    await run.shows("Applied 1 object.", 2);
    expect(await run.end("SIGINT")).toMatchObject({ code: 0, text: expect.stringContaining("--delete") });
    expect(await applied()).toEqual(["c"]);

    const switched = holding(["c"], { disableSource: { configMap: everyConfigMap[0] } });
    expect(await desk.once(switched)).toMatchObject({ code: 1, status: { disableStatus: { state: "Error" } } });
    const off = await desk.once(switched, map("one", { off: "true" }));
    expect([off.code, off.status.disableStatus.disabled, await applied()]).toEqual([0, true, []]);
  });

  test("retries a failure, and applies again for a FileWatch but not for what it ignores", async () => {
    const { desk } = await bench();
    const ignores = [{ basePath: "chart", patterns: ["**/*.md", "cache", "!cache/kept"] }, { basePath: "chart/out" }];
    desk.write("chart/cache/kept", "");
    desk.save(
      addon({ applyCmd: script("cat ready"), restartOn: { fileWatches: ["chart"] } }),
      doc("FileWatch", "chart", { spec: { watchedPaths: ["chart", "later.txt"], ignores } }),
    );
    using run = await desk.start();
    await run.shows("Failed, and trying again in 2s: sh exited with 1");
    desk.write("ready", "");
    await run.shows("Applied");
    for (const [index, path] of ["chart/new/deep/values.yaml", "chart/cache/kept", "later.txt"].entries()) {
      desk.write(path, "x");
      for (const ignored of ["chart/cache/README.md", "chart/cache/blob", "chart/out/a", "beside.txt"])
        desk.write(ignored, path);
      await run.shows(`demo: ${path} has changed.`);
      await run.shows("Applied", index + 2);
    }
    expect(run.text()).not.toMatch(/README|blob|out\/|beside/);
  });

  test("gives each button a key", async () => {
    const { ns, desk, applied } = await bench();
    desk.save(
      holding(["a"], { restartOn: { uiButtons: ["plain", "off", "named"] } }),
      doc("UIButton", "off", { spec: { disabled: true } }),
      doc("UIButton", "named", { spec: { text: "Mend it" } }),
    );
    const terminal = await onTerminal(ns, desk.args, { NO_COLOR: "1", ...desk.env });
    await terminal.shows("[y/N]");
    terminal.type("y\n");
    await terminal.shows("Press 1 for: plain\naddon.yaml: Press 2 for: Mend it\ndemo: Applied");
    await ns.kube.delete(configMaps, ns.key("a"));
    terminal.type("2");
    await terminal.shows("demo: Pressed: Mend it\ndemo: Applied");
    terminal.type("\x03");
    expect([(await terminal.end()).code, await applied()]).toEqual([0, ["a"]]);
  });

  test("prints a link for each forward, and waits for a port that is taken", async () => {
    const { desk } = await bench();
    const squatter = Bun.listen({ hostname: "127.0.0.1", port: 0, socket: { data() {} } });
    const { port } = squatter;
    desk.save(
      holding(
        ["a"],
        forwarding({ containerPort: 80, name: "ui", path: "/a?b" }, { containerPort: 81, localPort: port }),
      ),
    );
    using run = await desk.start();
    const [, link] = await run.match(/demo: ui: (http:\/\/127\.0\.0\.1:\d+\/a\?b) forwards to port 80\./);
    await run.shows(`Cannot listen on port ${port} of 127.0.0.1: it is in use`);
    squatter.stop();
    await run.shows(`demo: http://127.0.0.1:${port}/ forwards to port 81.`);
    expect(await fetch(link).catch(() => "closed")).toBe("closed");
    await run.shows("Cannot forward to port 80: no pod is running.");
  });
});

/** An add-on that the manager keeps, on a Cluster that is the sandbox itself. */
async function managed(spec) {
  const ns = await TestNamespace.create();
  await ns.apply(CAPI_API, "Cluster", { name: "c" }, { spec: { paused: false } });
  const status = { initialization: { controlPlaneInitialized: true } };
  await ns.kube.patch(clusters, ns.key("c"), { status }, "status");
  const [config] = parseYaml(readFileSync(kubeconfigOf(ns)));
  config.clusters[0].cluster = {
    server: ns.kube.server,
    "certificate-authority-data": readFileSync(ns.sandbox.home.caFile, "base64"),
  };
  const setKubeconfig = () =>
    ns.secret("c-kubeconfig", { value: JSON.stringify(config) }, { "cluster.x-k8s.io/cluster-name": "c" });
  await setKubeconfig();
  await ns.apply(
    ADDON_API,
    "KubernetesApply",
    { name: "demo" },
    { spec: { clusterName: "c", ...holding(["a"], spec).spec } },
  );
  const get = () => ns.kube.get(addons, ns.key("demo"));
  await until(
    "the first apply",
    async () => (await get()).status?.resultYAML,
    async () => JSON.stringify((await get()).status),
  );
  return { ns, config, setKubeconfig, get, patch: (body) => ns.kube.patch(addons, ns.key("demo"), body) };
}

describe.concurrent("addon trigger", () => {
  test("is a write like the others, and --wait tells how the apply ended", async () => {
    const { ns, get, patch } = await managed({ restartOn: { uiButtons: ["go"] } });
    const args = ["addon", "trigger", "demo", "go"];
    await checkWrite(ns, args, {
      reason: "Triggered",
      written: async () => (await get()).metadata.annotations?.[ADDON.trigger],
      disturb: () => patch({ metadata: { labels: { a: "b" } } }),
      again: async () => void (await patch({ metadata: { annotations: null } })),
    });
    expect((await get()).metadata.annotations[ADDON.trigger]).toMatch(/^go@\d{4}-[\d-]+T[\d:]+\.\d{3}Z$/);
    await ns.kube.delete(configMaps, ns.key("a"));
    expect((await ctl(ns, [...args, "--yes", "--wait"])).code).toBe(0);
    expect(await ns.kube.get(configMaps, ns.key("a"))).toBeDefined();

    expect(await ctl(ns, ["addon", "trigger", "demo", "stop", "--yes"])).toMatchObject({
      code: 1,
      stderr: "captf: addon/demo has no button stop; it has go\n",
    });
    await patch({ spec: { yaml: yamlOf(map("Not_A_Name")) } });
    await until("the failure", async () => (await get()).status.error);
    expect(await ctl(ns, [...args, "--yes", "--wait"])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/The apply failed: .*Not_A_Name/),
    });
    await ns.kube.patch(clusters, ns.key("c"), { spec: { paused: true } });
    await until("the pause", async () => (await get()).status.conditions.some(({ reason }) => reason === "Paused"));
    expect(await ctl(ns, [...args, "--yes", "--wait"])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/Warning: Nothing is applied.*paused/),
    });
  });
});

describe.concurrent("addon attach", () => {
  test("follows later applies, opens no port to the network unasked, and ends with the add-on", async () => {
    const { ns, patch } = await managed(forwarding({ containerPort: 80 }));
    using run = await startCtl(ns, ["addon", "attach", "demo"]);
    await run.shows("forwards to port 80.");
    await patch({ spec: holding(["a", "b"]).spec });
    await run.shows("Following the pods of 2 objects");
    await patch({ spec: { yaml: yamlOf(map("Not_A_Name")) } });
    await run.shows("The last apply failed: ");
    // Only a literal address or localhost passes for loopback.
    await patch({ spec: forwarding({ containerPort: 80, host: "127.1" }) });
    await run.shows("pass --expose");
    expect(await ctl(ns, ["addon", "attach", "demo"])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^captf: demo would listen on/),
    });
    await ns.kube.delete(addons, ns.key("demo"));
    expect(await run.end()).toMatchObject({ code: 0, text: expect.stringMatching(/It is gone\.\n$/) });
    expect(run.count("forwards to port")).toBe(1);
  });

  test("refuses a kubeconfig that would run a program", async () => {
    const { ns, config, setKubeconfig } = await managed({});
    const mark = join(ns.cloud, "ran");
    config.users[0].user = { exec: { apiVersion: "client.authentication.k8s.io/v1", command: "touch", args: [mark] } };
    await setKubeconfig();
    expect(await ctl(ns, ["addon", "attach", "demo"])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/is refused: it uses exec/),
    });
    expect(existsSync(mark)).toBe(false);
    expect((await ctl(ns, ["addon", "attach", "absent"])).stderr).toContain("there is no KubernetesApply absent");
  });
});
