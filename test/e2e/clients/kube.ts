import { describe, expect } from "bun:test";
import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { configMaps, coreEvents, secrets } from "../../../lib/kube/builtin.ts";
import { Kube } from "../../../lib/kube/client.ts";
import { Informer } from "../../../lib/kube/informer.ts";
import { findApiTarget, inCluster } from "../../../lib/kube/kubeconfig.ts";
import { Recorder, referenceTo } from "../../../lib/kube/recorder.ts";
import { selfSigned, signedBy } from "../../support/certificates.ts";
import { TestNamespace } from "../../support/namespace.ts";
import { CAPTF, run, scratch } from "../../support/programs.ts";
import { FaultyProxy } from "../../support/proxy.ts";
import { testWithSetup } from "../../support/scenario.ts";
import { until } from "../../support/until.ts";

let ns: TestNamespace;
let server: string;
let token: string;
let ca: string;

const test = testWithSetup(async () => {
  ns = await TestNamespace.create("unmanaged");
  const { home } = ns.sandbox;
  server = home.read().server;
  token = JSON.parse(readFileSync(home.kubeconfig(), "utf8")).users[0].user.token;
  ca = readFileSync(home.caFile, "utf8");
});

function directoryWith(files) {
  const directory = scratch("kubeconfig");
  for (const [name, content] of Object.entries({ "ca.crt": ca, ...files })) {
    writeFileSync(join(directory, name), content);
    chmodSync(join(directory, name), 0o700);
  }
  return directory;
}

function configText(user, cluster = {}) {
  const clusters = [{ name: "a", cluster: { server, "certificate-authority": "ca.crt", ...cluster } }];
  return JSON.stringify({
    "current-context": "a",
    contexts: [{ name: "a", context: { cluster: "a", user: "a" } }],
    clusters,
    users: [{ name: "a", user }],
  });
}

const clientAt = (path, options = {}) => new Kube(findApiTarget(path, {}), { userAgent: "test", ...options });
const clientFor = (user, cluster = {}, files = {}) =>
  clientAt(join(directoryWith({ ...files, config: configText(user, cluster) }), "config"));

async function userOf(kube) {
  const body = { apiVersion: "authentication.k8s.io/v1", kind: "SelfSubjectReview" };
  return (await kube.request({ method: "POST", path: "/apis/authentication.k8s.io/v1/selfsubjectreviews", body }))
    .status.userInfo;
}

const whoAmI = async (kube) => (await userOf(kube)).username;

const plugin = (answer) =>
  `#!/bin/sh\necho "$KUBERNETES_EXEC_INFO" >> "$(dirname "$0")/calls"\necho '${JSON.stringify({ status: answer })}'\n`;
const exec = { apiVersion: "client.authentication.k8s.io/v1", command: "./plugin", provideClusterInfo: true };

describe.concurrent("a kubeconfig", () => {
  test("with a token, a token file or impersonation is honoured", async () => {
    expect(await whoAmI(clientFor({ token }))).toBe("admin");
    expect(await whoAmI(clientFor({ tokenFile: "token" }, {}, { token: `${token}\n` }))).toBe("admin");
    expect(await whoAmI(clientFor({ token, as: "alice" }))).toBe("alice");
  });

  test.each([
    [{ "as-groups": ["a, b"], "as-uid": "7" }],
    [{ "as-groups": ["a", "b"], "as-user-extra": { "example.com/(Scopes)": ["x", "y"], one: ["z"] } }],
  ])("with %j is the user that kubectl is", async (more) => {
    const config = join(directoryWith({ config: configText({ token, as: "alice", ...more }) }), "config");
    const { stdout } = await run(["kubectl", "--kubeconfig", config, "auth", "whoami", "-o=json"]);
    expect(await userOf(clientAt(config))).toEqual(JSON.parse(stdout).status.userInfo);
  });

  test("with several groups watches, is refused and checks the certificate as any other", async () => {
    const user = { token, as: "alice", "as-groups": ["a", "system:masters"] };
    const { namespace, kube } = await TestNamespace.create("unmanaged");
    const [informer, stop] = [new Informer(clientFor(user), configMaps, { namespace }), new AbortController()];
    const running = informer.run(stop.signal, console.error);
    await informer.synced;
    await kube.create(configMaps, { metadata: { namespace, name: "new" } });
    await until("the event", () => informer.get({ namespace, name: "new" }));
    stop.abort();
    await running;
    await expect(clientFor({ ...user, "as-groups": ["a", "b"] }).list(secrets, {})).rejects.toThrow(/alice.*\(403\)/);
    const wrong = { "ca.crt": (await selfSigned("other")).cert };
    await expect(whoAmI(clientFor(user, {}, wrong))).rejects.toThrow(/certificate/i);
    await expect(whoAmI(clientFor(user, { "tls-server-name": "wrong.test" }))).rejects.toThrow();
  });

  test("may name an intermediate CA, which vouches only for what it has signed", async () => {
    const root = await selfSigned("root");
    const [own, other] = await Promise.all([signedBy(root, "own"), signedBy(root, "other")]);
    const tls = await signedBy(own, "server");
    await using peer = Bun.serve({ hostname: "127.0.0.1", port: 0, tls, fetch: () => new Response("let in") });
    const knock = ({ cert }) =>
      clientFor({}, { server: peer.url.href }, { "ca.crt": cert }).text({ method: "GET", path: "/" });
    expect(await knock(own)).toBe("let in");
    await expect(knock(other)).rejects.toThrow(/certificate/i);
  });

  test("gives an exec plugin longer than a request, and shows what it says", async () => {
    const waiting = plugin({ token }).replace("\n", '\nuntil [ -e "$0.done" ]; do sleep 0.1; done\n');
    const directory = directoryWith({ config: configText({ exec }), plugin: waiting });
    const asked = whoAmI(clientAt(join(directory, "config"), { timeout: 3000 }));
    using silent = new FaultyProxy(ns.sandbox);
    silent.intercept = () => new Promise(() => {});
    await expect(whoAmI(clientAt(silent.kubeconfig, { timeout: 3100 }))).rejects.toThrow("timed out");
    writeFileSync(join(directory, "plugin.done"), "");
    expect(await asked).toBe("admin");

    writeFileSync(join(directory, "plugin"), plugin({ token }).replace("\n", "\necho Enter the code ABCD >&2\n"));
    const shown = await run([CAPTF, "ctl", "status", "--kubeconfig", join(directory, "config")]);
    expect(shown).toMatchObject({ code: 0, stderr: expect.stringMatching(/^Enter the code ABCD\n/) });
  });

  test.each([
    [{ command: "./absent", installHint: "See the wiki." }, "", /absent is not installed.*See the wiki\.$/],
    [{}, "exit 3", /plugin failed with exit code 3$/],
    [{}, "echo a-token", /printed no ExecCredential with a token or a certificate$/],
  ])("names the fault of the exec plugin %j %p", (changes, script, message) =>
    expect(
      whoAmI(clientFor({ exec: { ...exec, ...changes } }, {}, { plugin: `#!/bin/sh\n${script}\n` })),
    ).rejects.toThrow(message),
  );

  test("for loopback uses no proxy of the environment", async () => {
    await using proxy = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response("", { status: 502 }) });
    const env = { HTTPS_PROXY: proxy.url.href, https_proxy: proxy.url.href };
    const status = await run([CAPTF, "ctl", "status", "--kubeconfig", ns.sandbox.home.kubeconfig()], { env });
    expect(status.code, status.stderr).toBe(0);
  });

  test("has the server's certificate checked as it says", async () => {
    const wrong = { "ca.crt": (await selfSigned("other")).cert };
    await expect(whoAmI(clientFor({ token }, {}, wrong))).rejects.toThrow(/certificate/i);
    await expect(whoAmI(clientFor({ token }, { "tls-server-name": "wrong.test" }))).rejects.toThrow();
    expect(await whoAmI(clientFor({ token }, { "tls-server-name": "kubernetes.default" }))).toBe("admin");
    expect(
      await whoAmI(clientFor({ token }, { "certificate-authority": undefined, "insecure-skip-tls-verify": true })),
    ).toBe("admin");
  });

  test("with a client certificate, as files, as data or from a plugin, presents it", async () => {
    const [own, theirs] = await Promise.all([selfSigned("server"), selfSigned("client")]);
    const tls = { ...own, ca: theirs.cert, requestCert: true, rejectUnauthorized: true };
    await using strict = Bun.serve({ hostname: "127.0.0.1", port: 0, tls, fetch: () => new Response("let in") });
    const files = {
      "ca.crt": own.cert,
      ...theirs,
      plugin: plugin({ clientCertificateData: theirs.cert, clientKeyData: theirs.key }).replace(
        "echo '",
        "printf %s '",
      ),
    };
    const knock = (user) =>
      clientFor(user, { server: `https://127.0.0.1:${strict.port}` }, files).text({ method: "GET", path: "/" });
    expect(await knock({ "client-certificate": "cert", "client-key": "key" })).toBe("let in");
    expect(await knock({ "client-certificate-data": btoa(theirs.cert), "client-key-data": btoa(theirs.key) })).toBe(
      "let in",
    );
    expect(await knock({ exec })).toBe("let in");
    await expect(knock({})).rejects.toThrow();
  });

  test("with an exec plugin runs it once, tells it the cluster, and asks again when its token is refused", async () => {
    const directory = directoryWith({ config: configText({ exec }), plugin: plugin({ token: "expired" }) });
    const kube = clientAt(join(directory, "config"));
    await expect(whoAmI(kube)).rejects.toThrow("401");
    writeFileSync(join(directory, "plugin"), plugin({ token }));
    expect(await whoAmI(kube)).toBe("admin");
    writeFileSync(join(directory, "calls"), "");
    const fresh = clientAt(join(directory, "config"));
    expect(await Promise.all([whoAmI(fresh), whoAmI(fresh), whoAmI(fresh)])).toEqual(["admin", "admin", "admin"]);
    expect(JSON.parse(readFileSync(join(directory, "calls"), "utf8"))).toEqual({
      apiVersion: exec.apiVersion,
      kind: "ExecCredential",
      spec: { interactive: false, cluster: { server, "certificate-authority-data": btoa(ca) } },
    });
  });

  test.each([[{}], [{ as: "admin", "as-groups": ["a", "b"] }]])(
    "with a proxy-url and %j goes through that proxy",
    async (more) => {
      const tunnels = [];
      const proxy = createServer((client) =>
        client.once("data", (head) => {
          tunnels.push(head.toString().split("\r\n")[0]);
          const upstream = connect(Number(new URL(server).port), "127.0.0.1", () =>
            client.write("HTTP/1.1 200 OK\r\n\r\n"),
          );
          client
            .on("error", () => {})
            .pipe(upstream.on("error", () => {}))
            .pipe(client);
        }),
      );
      await new Promise((resolve) => proxy.listen(0, "127.0.0.1", resolve));
      expect(
        await whoAmI(clientFor({ token, ...more }, { "proxy-url": `http://127.0.0.1:${proxy.address().port}` })),
      ).toBe("admin");
      expect(tunnels).toEqual([`CONNECT ${new URL(server).host} HTTP/1.1`]);
      proxy.close();
    },
  );

  test("in a list is merged, and the first file wins", async () => {
    const first = "\ufeff---\r\n# only a user\r\nusers:\r\n- name: a\r\n  user: {tokenFile: token}\r\n---\r\n";
    const directory = directoryWith({ first, token, second: configText({ token: "loses" }) });
    const KUBECONFIG = ["absent", "first", "second"].map((name) => join(directory, name)).join(":");
    expect(await whoAmI(new Kube(findApiTarget(undefined, { KUBECONFIG }), { userAgent: "test" }))).toBe("admin");
  });

  test("is not needed in a pod, whose token may rotate", async () => {
    const directory = directoryWith({ token });
    const env = { KUBERNETES_SERVICE_HOST: "127.0.0.1", KUBERNETES_SERVICE_PORT: new URL(server).port };
    const kube = new Kube(inCluster(directory, env), { userAgent: "test" });
    expect(await whoAmI(kube)).toBe("admin");
    writeFileSync(
      join(directory, "token"),
      JSON.parse(readFileSync(ns.sandbox.home.kubeconfig("manager"), "utf8")).users[0].user.token,
    );
    expect(await whoAmI(kube)).toBe("system:serviceaccount:captf-system:captf-manager");
  });
});

describe.concurrent("a request", () => {
  test("is sent again after Retry-After, and after nothing else", async () => {
    using proxy = new FaultyProxy(ns.sandbox);
    const kube = clientAt(proxy.kubeconfig);
    const arrivals = [];
    proxy.intercept = async () =>
      arrivals.push(Date.now()) === 1 ? new Response("", { status: 429, headers: { "retry-after": "1" } }) : undefined;
    expect(await whoAmI(kube)).toBe("admin");
    expect(arrivals[1] - arrivals[0]).toBeGreaterThanOrEqual(990);
    proxy.intercept = async () => Response.json({ message: "etcd is sad" }, { status: 500 });
    await expect(kube.get(secrets, ns.key("a"))).rejects.toThrow(
      `GET /api/v1/namespaces/${ns.namespace}/secrets/a: etcd is sad (500)`,
    );
    expect(proxy.requests).toHaveLength(3);
  });

  test("has a deadline that covers the body too", async () => {
    using proxy = new FaultyProxy(ns.sandbox);
    proxy.intercept = async () => new Response(new ReadableStream({ start: (controller) => controller.enqueue("{") }));
    await expect(whoAmI(clientAt(proxy.kubeconfig, { timeout: 300 }))).rejects.toThrow("timed out after 0.3 s");
  });

  test("keeps a name from steering its path", async () => {
    using proxy = new FaultyProxy(ns.sandbox);
    await clientAt(proxy.kubeconfig)
      .get(secrets, ns.key("../a?b"))
      .catch(() => {});
    expect(proxy.requests).toEqual([`GET /api/v1/namespaces/${ns.namespace}/secrets/..%2Fa%3Fb`]);
    expect(() => ns.kube.get(secrets, ns.key(".."))).toThrow("not a valid name");
  });
});

describe.concurrent("an informer", () => {
  test("whose watch goes silent and then gets 410 lists again, sees the deletion, and piles up no sockets", async () => {
    const { sandbox, namespace, kube } = await TestNamespace.create("unmanaged");
    using proxy = new FaultyProxy(sandbox);
    const make = (name) => kube.create(configMaps, { metadata: { namespace, name, labels: { test: "yes" } } });
    await make("doomed");
    const informer = new Informer(clientAt(proxy.kubeconfig, { timeout: 2000 }), configMaps, {
      namespace,
      labelSelector: "test",
      watchSeconds: 1,
    });
    const [changes, errors] = [[], []];
    informer.onChange((before, after) => changes.push(`${before?.metadata.name} to ${after?.metadata.name}`));
    const stop = new AbortController();
    const running = informer.run(stop.signal, ({ message }) => errors.push(message));
    await informer.synced;

    proxy.relay = async () => undefined;
    await kube.delete(configMaps, { namespace, name: "doomed" });
    await make("new");
    await until("three dead watches", () => errors.filter((message) => message.includes("timed out")).length >= 3);
    expect(proxy.openWatches).toBeLessThanOrEqual(2);
    expect(informer.get({ namespace, name: "doomed" })).toBeDefined();

    proxy.intercept = async (_request, url) => {
      if (url.searchParams.has("watch"))
        return new Response('{"type": "ERROR", "object": {"code": 410, "message": "too old"}}\n');
      if (url.searchParams.get("limit") === "1") return undefined;
      proxy.intercept = async () => undefined;
      proxy.relay = async (chunk) => chunk;
      return undefined;
    };
    await until("the new list", () => !informer.get({ namespace, name: "doomed" }));
    await make("last");
    await until("the watch to work again", () => informer.get({ namespace, name: "last" }));
    expect(changes).toEqual(["undefined to doomed", "doomed to undefined", "undefined to new", "undefined to last"]);
    stop.abort();
    await running;
    await until("the sockets to close", () => proxy.openWatches === 0);
  });

  test("lists again only after the server was away, whose etcd may since have passed its version", async () => {
    const { sandbox, namespace, kube } = await TestNamespace.create("unmanaged");
    using proxy = new FaultyProxy(sandbox);
    const informer = new Informer(clientAt(proxy.kubeconfig), configMaps, { namespace, watchSeconds: 1 });
    const [stop, errors] = [new AbortController(), []];
    const sent = (mark) => proxy.requests.filter((request) => request.includes(mark)).length;
    void informer.run(stop.signal, (error) => errors.push(error));
    await until("three watches", () => sent("watch=") >= 3);
    expect(sent("limit=250")).toBe(1);

    proxy.intercept = async () => new Response("", { status: 502 });
    await until("two failures", () => errors.length >= 2);
    await kube.create(configMaps, { metadata: { namespace, name: "new" } });
    proxy.intercept = async () => undefined;
    await until("the new object", () => informer.get({ namespace, name: "new" }));
    expect(sent("limit=250")).toBeGreaterThan(1);
    stop.abort();
  });

  test("waits longer for a page than for another answer", async () => {
    using proxy = new FaultyProxy(ns.sandbox);
    proxy.intercept = () => new Promise(() => {});
    const [stop, failure] = [new AbortController(), Promise.withResolvers()];
    void new Informer(clientAt(proxy.kubeconfig, { timeout: 100 }), configMaps).run(stop.signal, failure.resolve);
    expect((await failure.promise).message).toEndWith("timed out after 0.4 s");
    stop.abort();
  });

  test("of changes only holds nothing from before, until that changes", async () => {
    const { namespace, kube } = await TestNamespace.create("unmanaged");
    const key = (name) => ({ namespace, name });
    for (const name of ["idle", "changing"]) await kube.create(configMaps, { metadata: key(name) });
    const informer = new Informer(kube, configMaps, { namespace, changesOnly: true });
    const stop = new AbortController();
    void informer.run(stop.signal, console.error);
    await informer.synced;
    await kube.patch(configMaps, key("changing"), { data: { a: "b" } });
    await until("the change", () => informer.get(key("changing")));
    expect(informer.get(key("idle"))).toBeUndefined();
    stop.abort();
  });

  test("lists in pages, indexes, holds metadata only, and never goes back behind a write", async () => {
    const { namespace, kube } = await TestNamespace.create("unmanaged");
    const make = (index) =>
      kube.create(secrets, {
        metadata: { namespace, name: `s${index}`, labels: { group: `g${index % 3}` } },
        data: { a: "YQ==" },
      });
    for (let batch = 0; batch < 510; batch += 30)
      await Promise.all(Array.from({ length: 30 }, (_, index) => make(batch + index)));
    const indexes = { group: ({ metadata }) => [metadata.labels.group] };
    const informer = new Informer(kube, secrets, { namespace, labelSelector: "group", metadataOnly: true, indexes });
    const stop = new AbortController();
    void informer.run(stop.signal, console.error);
    await informer.synced;
    const key = { namespace, name: "s0" };
    expect([informer.count("group", "g0"), Object.keys(informer.get(key))]).toEqual([170, ["metadata"]]);

    const older = await kube.patch(secrets, key, { metadata: { labels: { group: "older" } } });
    informer.put(await kube.patch(secrets, key, { metadata: { labels: { group: "newer" } } }));
    informer.put(older);
    expect(["g0", "older", "newer"].map((group) => informer.count("group", group))).toEqual([169, 0, 1]);
    await kube.delete(secrets, key);
    await until("the deletion", () => !informer.get(key));
    informer.put(older);
    expect(informer.get(key)).toBeUndefined();
    stop.abort();

    // With the watch stopped, only `put` can tell what has left the selection, or never was in it.
    const left = informer.put(await kube.patch(secrets, { namespace, name: "s1" }, { metadata: { labels: null } }));
    const outside = informer.put(await kube.create(secrets, { metadata: { namespace, name: "outside" } }));
    expect([informer.get(left.metadata), informer.get(outside.metadata), informer.size]).toEqual([
      undefined,
      undefined,
      508,
    ]);
  });
});

test("the recorder cuts a long note to what the server takes, and survives a refusal", async () => {
  const errors = [];
  const recorder = new Recorder(
    ns.kube,
    { controller: "test.example/test", instance: "test", action: "Test" },
    (error) => errors.push(error),
  );
  const about = (namespace) => referenceTo(secrets, { metadata: { namespace, name: "x".repeat(253) } });
  recorder.record(about("no-such-namespace"), { reason: "Lost", type: "Normal", note: "" });
  recorder.record(about(ns.namespace), { reason: "Long", type: "Warning", note: "é".repeat(2000) });
  await recorder.flush(60_000);
  const { items } = await ns.kube.list(coreEvents, { namespace: ns.namespace, fieldSelector: "reason=Long" });
  expect([items.map(({ message }) => message), errors.length]).toEqual([["é".repeat(512)], 1]);
});
