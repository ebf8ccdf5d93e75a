import { join } from "node:path";
import { sha256 } from "../../lib/encoding/json.ts";
import { freePorts, startDetached, stopProcess } from "../../lib/sandbox/processes.ts";
import { installPinned } from "../../lib/sandbox/programs.ts";
import { selfSigned } from "./certificates.ts";
import { scratch } from "./programs.ts";
import { until } from "./until.ts";

export const LOGIN = btoa("robot:the-password");
export const IDENTITY_TOKEN = "a:refresh/token";

export const cranePrefix = () => installPinned(console.error, "crane", ["crane=0.21.6"]);

/** crane's registry, on loopback. */
export async function startRegistry() {
  const crane = join(await cranePrefix(), "bin/crane");
  const host = `127.0.0.1:${freePorts(1)[0]}`;
  const cwd = scratch("registry");
  const started = startDetached([crane, "registry", "serve", "--address", host], join(cwd, "log"), { cwd, env: {} });
  await until("the registry", () => fetch(`http://${host}/v2/`).catch(() => false));

  async function put(method, path, mediaType, value) {
    const body = JSON.stringify(value);
    const digest = `sha256:${sha256(body)}`;
    const response = await fetch(`http://${host}/v2/${path.replace("DIGEST", digest)}`, {
      method,
      body,
      headers: { "content-type": mediaType },
    });
    if (!response.ok) throw new Error(await response.text());
    return { mediaType, digest, size: body.length };
  }
  const manifest = (name, tag, mediaType, value) =>
    put("PUT", `${name}/manifests/${tag}`, mediaType, { schemaVersion: 2, mediaType, ...value });
  return {
    host,
    crane,
    stop: () => stopProcess(started, 1000),
    async push(name, Labels, tag = "v1") {
      const config = await put(
        "POST",
        `${name}/blobs/uploads/?digest=DIGEST`,
        "application/vnd.oci.image.config.v1+json",
        { config: { Labels } },
      );
      return manifest(name, tag, "application/vnd.oci.image.manifest.v1+json", { config, layers: [] });
    },
    pushIndex: (name, manifests) => manifest(name, "v1", "application/vnd.oci.image.index.v1+json", { manifests }),
  };
}

const kept = [];

/** A registry that the tests of a file share, which runs until all tests have ended. */
export async function startRegistryForRun() {
  const registry = await startRegistry();
  kept.push(registry);
  return registry;
}

export const stopRegistries = () => Promise.all(kept.splice(0).map((registry) => registry.stop()));

/**
 * What a hosted registry adds, in front of the real one: TLS under a private CA, a login by the given scheme, and
 * blobs that redirect to a store which refuses any authorization.
 */
export async function guard(registry, scheme) {
  const tls = await selfSigned("registry");
  async function pass(request) {
    const { pathname, search } = new URL(request.url);
    const { method, headers } = request;
    return fetch(`http://${registry.host}${pathname}${search}`, {
      method,
      headers: [...headers].filter(([name]) => name === "accept" || name === "content-type"),
      body: method === "PUT" ? await request.bytes() : undefined,
    });
  }
  const serve = (fetch) => Bun.serve({ hostname: "127.0.0.1", port: 0, tls, maxRequestBodySize: 2 ** 30, fetch });
  const store = serve((request) =>
    request.headers.has("authorization") ? new Response("", { status: 400 }) : pass(request),
  );
  const front = serve(async (request) => {
    const { pathname, searchParams, origin } = new URL(request.url);
    const given = request.headers.get("authorization");
    if (pathname === "/token") {
      const asked = request.method === "POST" ? await request.formData() : searchParams;
      const scope = asked.get("scope");
      const known = given === `Basic ${LOGIN}` || asked.get("refresh_token") === IDENTITY_TOKEN;
      const allowed = asked.get("service") === "test" && (known || /public.*:pull$/.test(scope));
      return allowed ? Response.json({ access_token: btoa(scope) }) : new Response("", { status: 401 });
    }
    const scope = `repository:${/^\/v2\/(.*)\/(manifests|blobs)\//.exec(pathname)?.[1]}:pull`;
    const scopes = [`${scope},push`, ...(["GET", "HEAD"].includes(request.method) ? [scope] : [])];
    const accepted = scheme === "Basic" ? [`Basic ${LOGIN}`] : scopes.map((one) => `Bearer ${btoa(one)}`);
    if (!accepted.includes(given)) {
      return new Response("", {
        status: 401,
        headers: { "www-authenticate": `${scheme} realm="${origin}/token",service="test"` },
      });
    }
    return request.method === "GET" && pathname.includes("/blobs/")
      ? Response.redirect(`https://127.0.0.1:${store.port}${pathname}`, 307)
      : pass(request);
  });
  return {
    host: `127.0.0.1:${front.port}`,
    ca: tls.cert,
    [Symbol.dispose]: () => [front, store].map((server) => server.stop(true)),
  };
}
