import { describe, expect } from "bun:test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { API_VERSION } from "../../../lib/api/kinds.ts";
import { machineTemplates } from "../../../lib/api/schemas/machine.ts";
import { coreEvents } from "../../../lib/kube/builtin.ts";
import { imageLabels } from "../../../lib/oci/inspect.ts";
import { selfSigned } from "../../support/certificates.ts";
import { startManager } from "../../support/manager.ts";
import { base64, TestNamespace } from "../../support/namespace.ts";
import { scratch } from "../../support/programs.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { guard, LOGIN, type startRegistry, startRegistryForRun } from "../../support/registry.ts";
import { testWithSetup } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

const LABELS = {
  "io.captf.capacity": '{"cpu": "4", "memory": "16Gi"}',
  "io.captf.node-info": '{"architecture": "arm64", "operatingSystem": "linux"}',
};

let registry: Awaited<ReturnType<typeof startRegistry>>;
let digest: string;

const test = testWithSetup(async () => {
  registry = await startRegistryForRun();
  ({ digest } = await registry.push("team/machine", LABELS));
  await registry.push("public/machine", LABELS);
});

describe.concurrent("the registry client", () => {
  test("reads labels by tag and by digest, and says what is not there", async () => {
    for (const version of [":v1", `@${digest}`])
      expect(await imageLabels(`${registry.host}/team/machine${version}`)).toEqual(LABELS);
    await expect(imageLabels(`${registry.host}/team/machine:v9`)).rejects.toThrow("answers 404: it has no v9");
  });

  test("takes this machine's platform from an index, and never an attestation", async () => {
    const on = async (os, architecture) => ({
      ...(await registry.push("multi", { built: `${os}/${architecture}` }, "DIGEST")),
      platform: { os, architecture },
    });
    const own = process.arch === "x64" ? "amd64" : process.arch;
    const entries = [
      await on("unknown", "unknown"),
      await on("windows", own),
      await on("linux", "s390x"),
      await on("linux", own),
    ];
    const read = (count) =>
      registry.pushIndex("multi", entries.slice(0, count)).then(() => imageLabels(`${registry.host}/multi:v1`));
    expect([await read(4), await read(3)]).toEqual([{ built: `linux/${own}` }, { built: "linux/s390x" }]);
    await expect(read(2)).rejects.toThrow("no image for Linux");
  });

  test.each(["Basic", "Bearer"])(
    "logs in by %s under a private CA, and keeps the login from the blob store",
    async (scheme) => {
      using front = await guard(registry, scheme);
      const read = (options, name = "team") =>
        imageLabels(`${front.host}/${name}/machine:v1`, { ca: front.ca, ...options });
      expect(await read({ logins: [btoa("robot:outdated"), LOGIN] })).toEqual(LABELS);
      await expect(read({ logins: [btoa("robot:outdated")] })).rejects.toThrow("refuses the login in the pull secrets");
      await expect(read({})).rejects.toThrow("refuses access without a pull secret");
      await expect(read({ ca: undefined, logins: [LOGIN] })).rejects.toThrow(/certificate/);
      if (scheme === "Bearer") expect(await read({}, "public")).toEqual(LABELS);
    },
  );

  const endless = () =>
    new Response(new ReadableStream({ pull: (controller) => controller.enqueue(new Uint8Array(65_536)) }));
  test.each([
    ["an endless body", endless, "sent more than 4194304 bytes"],
    [
      "a compressed bomb",
      () => new Response(Bun.gzipSync(new Uint8Array(2 ** 26)), { headers: { "content-encoding": "gzip" } }),
      "sent more than",
    ],
    ["a redirect loop", (request) => Response.redirect(request.url), "redirects more than 5 times"],
    ["a redirect to plain HTTP", () => Response.redirect(`http://${registry.host}/v2/`), "which is not HTTPS"],
    [
      "a token service on plain HTTP",
      () =>
        new Response("", { status: 401, headers: { "www-authenticate": `Bearer realm="http://${registry.host}"` } }),
      "which is not HTTPS",
    ],
    [
      "a page that is no manifest",
      () => new Response("<html>private</html>"),
      /^the registry's answer is not an image manifest$/,
    ],
    ["other content than its digest names", () => Response.json({ config: { digest } }), "does not match its digest"],
    ["silence", () => new Promise(() => {}), "did not answer within 3 s"],
  ])("gives up on %s", async (_name, fetch, message) => {
    const tls = await selfSigned("odd");
    using odd = Bun.serve({ hostname: "127.0.0.1", port: 0, tls, fetch });
    await expect(imageLabels(`127.0.0.1:${odd.port}/m:v1`, { ca: tls.cert, timeout: 3000 })).rejects.toThrow(message);
  });
});

test("a machine template reports its image's capacity, or why it cannot", async () => {
  using front = await guard(registry, "Bearer");
  const ns = await TestNamespace.create("unmanaged");
  const bundle = join(scratch(), "ca.pem");
  writeFileSync(bundle, `\ufeff# our CA\r\n${front.ca.replaceAll("\n", "\r\n")}`);
  await using _manager = await startManager(ns, [`--ca-bundle=${bundle}`]);
  await registry.push("public/plain", {});
  await registry.push("public/wrong", { "io.captf.capacity": "4 cores" });
  const make = (name, image, metadata = {}) =>
    ns.apply(
      API_VERSION,
      machineTemplates.kind,
      { name, ...metadata },
      { spec: { template: { spec: { source: { image: `${front.host}/${image}:v1` } } } } },
    );
  const reaches = (name, reason) =>
    until(`${name} to reach ${reason}`, async () => {
      const { status } = await ns.kube.get(machineTemplates, ns.key(name));
      return status?.conditions[0].reason === reason && status;
    });

  await ns.externalCluster({ defaults: { jobs: { imagePullSecrets: [{ name: "pull" }] } } });
  await make("private", "team/machine", { labels: { "cluster.x-k8s.io/cluster-name": "c" } });
  expect((await reaches("private", "ImageInspectFailed")).conditions[0].message).toContain("without a pull secret");
  const data = { ".dockerconfigjson": base64(JSON.stringify({ auths: { [front.host]: { auth: LOGIN } } })) };
  await ns.apply("v1", "Secret", { name: "pull" }, { type: "kubernetes.io/dockerconfigjson", data });
  expect(await reaches("private", "CapacityResolved")).toMatchObject({
    capacity: { cpu: "4", memory: "16Gi" },
    nodeInfo: { architecture: "arm64", operatingSystem: "linux" },
    capacitySource: { source: "Image", image: `${front.host}/team/machine:v1` },
  });
  await make("plain", "public/plain");
  await make("wrong", "public/wrong");
  expect((await reaches("plain", "CapacityNotDeclared")).capacity).toBeUndefined();
  await reaches("wrong", "CapacityLabelInvalid");
  const { items } = await ns.kube.list(coreEvents, {
    namespace: ns.namespace,
    fieldSelector: "involvedObject.name=private",
  });
  expect(items.map(({ reason }) => reason)).toEqual(["ImageInspectFailed", "CapacityResolved"]);
});

test("a write by Cluster API to a new template fails no reconcile", async () => {
  const ns = await TestNamespace.create("unmanaged");
  const key = ns.key("raced");
  using proxy = new FaultyProxy(ns.sandbox, "manager");
  proxy.intercept = async (_request, { pathname }) => {
    if (pathname.endsWith("/raced/status"))
      await ns.kube.patch(machineTemplates, key, { metadata: { annotations: { written: "meanwhile" } } });
  };
  await using manager = await startManager(ns, [], proxy.kubeconfig);
  const spec = { template: { spec: { source: { image: `${registry.host}/public/machine:v1` } } } };
  await ns.apply(API_VERSION, machineTemplates.kind, key, { spec });
  await until("its capacity", async () => (await ns.kube.get(machineTemplates, key)).status?.capacity);
  expect(proxy.requests.filter((request) => request.includes("/raced/status"))).toHaveLength(2);
  expect(manager.log()).not.toContain("A reconcile failed");
});
