import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ADDON_API, addons } from "../../../../lib/api/addons.ts";
import { sha256 } from "../../../../lib/encoding/json.ts";
import { CAPI_API, clusters } from "../../../../lib/kinds/capi.ts";
import { configMaps, pods, serviceAccounts } from "../../../../lib/kube/builtin.ts";
import { parseYaml } from "../../../../lib/kube/manifests.ts";
import { makeImage, NON_ROOT } from "../../../../lib/oci/image.ts";
import { pushImage } from "../../../../lib/oci/push.ts";
import { pinnedPrefix } from "../../../support/programs.ts";
import { until } from "../../../support/until.ts";
import { doc, startCtl, Workstation, yamlOf } from "../../../support/workstation.ts";
import { debianRoot } from "../../lab/debian.ts";
import { inLab } from "../../lab/suite.ts";
import { nodeCluster } from "../cluster.ts";
import { nodeNamespace } from "../modules.ts";
import { NODE_IP } from "../network.ts";
import { oldGlibc } from "../programs.ts";

/** Answers with its pod's name, and sends back what is posted to /cgi-bin/echo. */
const SERVE = `cd /tmp; busybox mkdir cgi-bin; echo $HOSTNAME > index.html
printf '#!/bin/sh\\nprintf "\\\\r\\\\n"; head -c $CONTENT_LENGTH > body; busybox cat body' > cgi-bin/echo; busybox chmod +x cgi-bin/echo
httpd -p 8080; printf 'serving \\033[2J\\n'`;

/** A container's main process ignores SIGTERM, so there is no grace. */
async function podSpec(scripts, { init = {}, ...rest } = {}) {
  const image = (await nodeCluster()).bases.musl;
  const securityContext = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };
  const containers = (all, end) =>
    Object.entries(all).map(([name, script]) => ({
      name,
      image,
      securityContext,
      command: ["sh", "-c", `${script}\n${end}`],
      volumeMounts: [{ name: "tmp", mountPath: "/tmp" }],
    }));
  return {
    terminationGracePeriodSeconds: 0,
    securityContext: { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: "RuntimeDefault" } },
    volumes: [{ name: "tmp", emptyDir: {} }],
    initContainers: containers(init, ""),
    containers: containers(scripts, "sleep 1000"),
    ...rest,
  };
}

function deployment(name, spec) {
  const labels = { app: name };
  return doc(
    "Deployment",
    name,
    { spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } } },
    "apps/v1",
  );
}

async function readyNamespace() {
  const ns = await nodeNamespace();
  await until("the default account", () => ns.kube.get(serviceAccounts, ns.key("default")));
  return ns;
}

async function stray(ns, name) {
  const spec = await podSpec({ main: `echo ${name} speaks` });
  await ns.apply("v1", "Pod", { name, labels: { stray: name } }, { spec });
}

const selecting = (name) => ({
  kubernetesDiscoveryTemplateSpec: { extraSelectors: [{ matchLabels: { stray: name } }] },
});
const answer = async (link) => (await (await fetch(link)).text()).trim();

/** Has the manager keep an add-on on its own cluster. */
async function keep(ns, spec) {
  const { kube, namespace, sandbox } = ns;
  const [config] = parseYaml(readFileSync(sandbox.home.kubeconfig()));
  config.contexts[0].context.namespace = namespace;
  config.clusters[0].cluster = {
    server: "https://10.96.0.1",
    "certificate-authority-data": readFileSync(sandbox.home.caFile, "base64"),
  };
  await ns.secret("c-kubeconfig", { value: JSON.stringify(config) }, { "cluster.x-k8s.io/cluster-name": "c" });
  await ns.apply(CAPI_API, "Cluster", { name: "c" }, { spec: { paused: false } });
  await kube.patch(clusters, ns.key("c"), { status: { initialization: { controlPlaneInitialized: true } } }, "status");
  await ns.apply(ADDON_API, "KubernetesApply", { name: "demo" }, { spec: { clusterName: "c", ...spec } });
  const get = () => kube.get(addons, ns.key("demo"));
  const reaches = (reason, part = "") =>
    until(
      `Ready to be ${reason} ${part}`,
      async () => {
        const { metadata, status } = await get();
        const ready = status?.conditions?.find(({ type }) => type === "Ready");
        return (
          ready?.reason === reason &&
          ready.message.includes(part) &&
          ready.observedGeneration === metadata.generation &&
          status
        );
      },
      async () => JSON.stringify((await get()).status),
    );
  return { reaches, change: (spec) => kube.patch(addons, ns.key("demo"), { spec }) };
}

inLab("add-ons on a real node", () => {
  test("run streams logs and keeps a port forwarded across a pod's replacement", async () => {
    const ns = await readyNamespace();
    const desk = new Workstation(ns);
    const crash = "[ -e /tmp/ran ] || { echo first run; echo > /tmp/ran; exit 1; }; echo second run";
    const forwards = [
      { containerPort: 8080, name: "ui" },
      { containerPort: 8080, name: "open", host: NODE_IP },
      { containerPort: 9, name: "deaf" },
    ];
    const save = (spec) =>
      desk.save(
        doc("KubernetesApply", "demo", {
          spec: {
            yaml: yamlOf(deployment("web", spec)),
            portForwardTemplateSpec: { forwards },
            podLogStreamTemplateSpec: { ignoreContainers: ["noisy"] },
          },
        }),
      );
    save(await podSpec({ web: SERVE, crash, noisy: "echo noise" }, { init: { setup: "echo prepared" } }));
    using run = await desk.start("--expose");
    const link = async (name) => (await run.match(new RegExp(`${name}: (http\\S+)`)))[1];
    const [, first] = await run.match(/Forwarding to the pod (\S+)\./);
    await run.shows(`[${first}/web] serving \\u001b[2J\n`);
    expect(await link("open")).toContain(NODE_IP);
    expect([await answer(await link("ui")), await answer(await link("open"))]).toEqual([first, first]);
    const body = crypto.getRandomValues(new Uint8Array(16 * 1024 * 1024));
    const echoed = await fetch(`${await link("ui")}cgi-bin/echo`, { method: "POST", body });
    expect(sha256(await echoed.bytes())).toBe(sha256(body));
    expect(await answer(await link("deaf")).catch(() => "closed")).toBe("closed");
    await run.match(/Cannot forward to port 9 of .*connection refused/);

    await run.shows(`[${first}/crash] second run`);
    save(await podSpec({ web: SERVE }));
    const [, second] = await run
      .match(/\[(\S+)\/web\] serving.*\[(\S+)\/web\] serving/s)
      .then((found) => found.slice(1));
    await run.shows(`Forwarding to the pod ${second}.`);
    expect([second === first, await answer(await link("ui"))]).toEqual([false, second]);
    const lines = ["/setup] prepared", "/crash] first run", "/crash] second run", "noise", "ui: http"];
    expect(lines.map(run.count)).toEqual([1, 1, 1, 0, 1]);
    expect((await run.end("SIGINT")).code).toBe(0);
  });

  test("run finds pods by owner and by extraSelectors, or by those alone, and cuts their logs", async () => {
    const ns = await readyNamespace();
    const desk = new Workstation(ns);
    await Promise.all([stray(ns, "wanted"), stray(ns, "unwanted")]);
    const yaml = yamlOf(
      deployment("web", await podSpec({ main: "while :; do echo tick $((i+=1)).; sleep 1; done", side: "echo aside" })),
    );
    const start = (spec) => {
      desk.save(doc("KubernetesApply", "demo", { spec: { yaml, ...selecting("wanted"), ...spec } }));
      return desk.start();
    };
    using all = await start({});
    for (const part of ["[wanted/main] wanted speaks", "/side] aside", "/main] tick 3."]) await all.shows(part);
    expect((await all.end("SIGINT")).text).not.toContain("unwanted");

    using selected = await start({
      discoveryStrategy: "selectors-only",
      portForwardTemplateSpec: { forwards: [{ containerPort: 80 }] },
    });
    await selected.shows("wanted speaks");
    await selected.shows("Forwarding to the pod wanted.");
    expect((await selected.end("SIGINT")).text).not.toContain("[web-");

    using recent = await start({ podLogStreamTemplateSpec: { sinceTime: new Date().toISOString() } });
    await recent.shows("tick", 2);
    expect((await recent.end("SIGINT")).text).not.toMatch(/tick 1\.|aside|speaks/);

    using only = await start({ podLogStreamTemplateSpec: { onlyContainers: ["side"] } });
    await only.shows("aside");
    expect((await only.end("SIGINT")).text).not.toContain("/main]");
  });

  test("the manager's Ready follows the pods, and attach follows their replacement", async () => {
    const ns = await readyNamespace();
    const yamlWith = async (more) => yamlOf(deployment("web", await podSpec({ web: SERVE }, more)));
    const portForwardTemplateSpec = { forwards: [{ containerPort: 8080, path: "index.html" }] };
    const addon = await keep(ns, {
      yaml: await yamlWith({ nodeSelector: { no: "node" } }),
      portForwardTemplateSpec,
    });
    await addon.reaches("PodsNotReady", "is Pending");
    using run = await startCtl(ns, ["addon", "attach", "demo"]);
    const [link] = await run.match(/http\S+index\.html/);
    await addon.change({ yaml: await yamlWith({}) });
    await addon.reaches("Ready", "its pods are ready");
    const [, first] = await run.match(/Forwarding to the pod (\S+)\./);
    await run.shows(`[${first}/web] serving`);
    expect(await answer(link)).toBe(first);

    await ns.kube.delete(pods, ns.key(first));
    await run.shows("/web] serving", 2);
    await run.shows("Forwarding to the pod", 2);
    expect(await answer(link)).toMatch(new RegExp(`^(?!${first})web-`));

    await addon.change({ discoveryStrategy: "selectors-only", ...selecting("late") });
    await addon.reaches("PodsNotReady", "no pod matches the extraSelectors");
    await stray(ns, "late");
    await addon.reaches("Ready", "its pods are ready");
    await run.shows("[late/main] late speaks");
    expect((await run.end("SIGINT")).code).toBe(0);
  });

  test("applyCmd runs in a Job, whose kubeconfig reaches the cluster", async () => {
    const ns = await readyNamespace();
    const { registry } = await nodeCluster();
    const commandImage = `${registry.host}/kubectl:v1`;
    const files = [
      { path: "/bin/sh", from: join(await debianRoot(), "bin/busybox"), executable: true },
      {
        path: "/lib64/ld-linux-x86-64.so.2",
        from: join(await oldGlibc(), "lib64/ld-linux-x86-64.so.2"),
        executable: true,
      },
      { path: "/bin/kubectl", from: join(await pinnedPrefix(), "bin/kubectl"), executable: true },
    ];
    await pushImage(commandImage, [await makeImage([files], { Env: ["PATH=/bin"], User: NON_ROOT })]);
    const applyCmd = {
      args: ["sh", "-c", "kubectl create configmap made --from-literal=by=$WHO -o yaml"],
      env: ["WHO=job"],
    };
    const addon = await keep(ns, { applyCmd, commandImage, jobs: { resources: { requests: { cpu: "50m" } } } });
    const { resultYAML } = await addon.reaches("Ready");
    const { metadata, data } = await ns.kube.get(configMaps, ns.key("made"));
    expect([data.by, parseYaml(resultYAML)[0].metadata.uid]).toEqual(["job", metadata.uid]);
  });
});
