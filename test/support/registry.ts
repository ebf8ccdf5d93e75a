import { join } from "node:path";
import { sha256 } from "../../lib/core/json.ts";
import { freePorts, startDetached, stop } from "../../lib/sandbox/processes.ts";
import { installPinned } from "../../lib/sandbox/programs.ts";
import { selfSigned } from "./certificates.ts";
import { scratch } from "./programs.ts";
import { until } from "./until.ts";

export const LOGIN = btoa("robot:the-password");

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
    stop: () => stop(started, 1000),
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

/**
 * What a hosted registry adds, in front of the real one: TLS under a private CA, a login by the given scheme, and
 * blobs that redirect to a store which refuses any authorization.
 */
export async function guard(registry, scheme) {
  const tls = await selfSigned("registry");
  const pass = (request) =>
    fetch(`http://${registry.host}${new URL(request.url).pathname}`, {
      headers: { accept: request.headers.get("accept") },
    });
  const serve = (fetch) => Bun.serve({ hostname: "127.0.0.1", port: 0, tls, fetch });
  const store = serve((request) =>
    request.headers.has("authorization") ? new Response("", { status: 400 }) : pass(request),
  );
  const front = serve((request) => {
    const { pathname, searchParams, origin } = new URL(request.url);
    const given = request.headers.get("authorization");
    if (pathname === "/token") {
      const scope = searchParams.get("scope");
      const allowed =
        searchParams.get("service") === "test" && (given === `Basic ${LOGIN}` || scope.includes("public"));
      return allowed ? Response.json({ access_token: btoa(scope) }) : new Response("", { status: 401 });
    }
    const scope = `repository:${/^\/v2\/(.*)\/(manifests|blobs)\//.exec(pathname)?.[1]}:pull`;
    if (given !== (scheme === "Basic" ? `Basic ${LOGIN}` : `Bearer ${btoa(scope)}`)) {
      return new Response("", {
        status: 401,
        headers: { "www-authenticate": `${scheme} realm="${origin}/token",service="test"` },
      });
    }
    return pathname.includes("/blobs/")
      ? Response.redirect(`https://127.0.0.1:${store.port}${pathname}`, 307)
      : pass(request);
  });
  return {
    host: `127.0.0.1:${front.port}`,
    ca: tls.cert,
    [Symbol.dispose]: () => [front, store].map((server) => server.stop(true)),
  };
}
