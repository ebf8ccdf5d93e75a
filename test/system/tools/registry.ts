import { describe, expect } from "bun:test";
import { challengesIn } from "../../../lib/oci/challenge.ts";
import { makeImage } from "../../../lib/oci/image.ts";
import { imageDigest, imageLabels } from "../../../lib/oci/inspect.ts";
import { pushImage } from "../../../lib/oci/push.ts";
import { selfSigned, signedBy } from "../../support/certificates.ts";
import { mustRun, scratch } from "../../support/programs.ts";
import { guard, LOGIN, type startRegistry, startRegistryForRun } from "../../support/registry.ts";
import { testWithSetup } from "../../support/scenario.ts";
import { tree } from "../../support/tree.ts";

let registry: Awaited<ReturnType<typeof startRegistry>>;
let digest: string;

const test = testWithSetup(async () => {
  registry = await startRegistryForRun();
  ({ digest } = await registry.push("public/a", { a: "b" }));
  await registry.push("team/a", { a: "b" });
});

/** Stands before the real registry. `intercept` may answer in its place. */
function front(intercept, tls = undefined) {
  const requests = [];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls,
    async fetch(request) {
      const { method, headers } = request;
      const { pathname, search } = new URL(request.url);
      requests.push(`${method} ${pathname}`);
      const body = method === "PUT" ? await request.bytes() : undefined;
      const pass = () => fetch(`http://${registry.host}${pathname}${search}`, { method, headers, body });
      return (await intercept({ method, headers, pathname, pass })) ?? pass();
    },
  });
  return { host: `127.0.0.1:${server.port}`, requests, [Symbol.dispose]: () => server.stop(true) };
}

const failure = (status, code, message, headers = {}) =>
  Response.json({ errors: [{ code, message, detail: "private" }] }, { status, headers });
const randomImage = () => makeImage([[{ path: "a", content: crypto.getRandomValues(Buffer.alloc(60_000)).toHex() }]]);
const noLogins = () => ({ env: { DOCKER_CONFIG: scratch() } });

describe.concurrent("a push", () => {
  test.each([429, 502])("outlasts a %i to each of its requests", async (status) => {
    let count = 0;
    const headers = status === 429 ? { "retry-after": "0" } : {};
    using flaky = front(() => (count++ % 2 === 0 ? new Response("", { status, headers }) : undefined));
    await pushImage(`${flaky.host}/flaky:${status}`, [await randomImage()], noLogins());
    const validated = await mustRun([registry.crane, "validate", "--remote", `${registry.host}/flaky:${status}`]);
    expect(validated).toStartWith("PASS");
  });

  test("starts an upload afresh when the attempt that failed has used up its address", async () => {
    let spent: string | undefined;
    using flaky = front(({ method, pathname }) => {
      if (method !== "PUT" || (spent && spent !== pathname)) return undefined;
      if (spent) return failure(404, "BLOB_UPLOAD_UNKNOWN", "");
      spent = pathname;
      return new Response("", { status: 502 });
    });
    await pushImage(`${flaky.host}/afresh:v1`, [await randomImage()], noLogins());
    expect(await mustRun([registry.crane, "validate", "--remote", `${registry.host}/afresh:v1`])).toStartWith("PASS");
  });

  test.each([
    [400, {}, 1, "answers 400 to the start of an upload (DENIED: over quota)"],
    [403, {}, 1, "auth login (DENIED: over quota)"],
    [429, { "retry-after": "0" }, 6, "answers 429 to the start of an upload (DENIED: over quota)"],
    [429, { "retry-after": "3600" }, 1, "answers 429 to the start of an upload (DENIED: over quota)"],
  ])("that gets %i with %j ends after %i tries, and names the cause", async (status, headers, tries, message) => {
    using full = front(() => failure(status, "DENIED", "over quota", headers));
    await expect(pushImage(`${full.host}/a:v1`, [await randomImage()], noLogins())).rejects.toThrow(message);
    expect(full.requests.filter((request) => request.startsWith("POST"))).toHaveLength(tries);
  });

  test("is interrupted while it waits", async () => {
    const stop = new AbortController();
    using busy = front(() => {
      setImmediate(() => stop.abort());
      return failure(429, "TOOMANYREQUESTS", "", { "retry-after": "60" });
    });
    const access = { ...noLogins(), signal: stop.signal };
    await expect(pushImage(`${busy.host}/a:v1`, [await randomImage()], access)).rejects.toThrow("abort");
    expect(busy.requests).toHaveLength(1);
  });
});

describe.concurrent("an error shows of a body", () => {
  test.each([
    [{ errors: [{ code: "DENIED", message: "a\nb\u001b[2J", detail: "private" }] }, " (DENIED: a b\\u001b[2J)"],
    [{ errors: [{ code: "DENIED", message: "x".repeat(999) }] }, ` (DENIED: ${"x".repeat(289)}...)`],
    [{ errors: [{ code: "DENIED", message: { private: 1 } }] }, " (DENIED)"],
    [{ errors: [{ code: "private", message: "private" }] }, ""],
    [{ errors: ["private"] }, ""],
    [{ message: "private", code: "DENIED" }, ""],
    ["private", ""],
  ])("only the registry's code and message, case %#", async (body, shown) => {
    using odd = front(() => Response.json(body, { status: 400 }));
    expect(await imageDigest(`${odd.host}/a:v1`).catch(({ message }) => message)).toBe(
      `${odd.host} answers 400${shown}`,
    );
  });

  test("no login that the registry repeats", async () => {
    using echo = front(({ headers }) =>
      failure(401, "DENIED", `${headers.get("authorization")} the-password`, { "www-authenticate": "Basic" }),
    );
    await expect(imageDigest(`${echo.host}/a:v1`, { logins: [LOGIN] })).rejects.toThrow("(DENIED: Basic *** ***)");
  });
});

describe.concurrent("a challenge", () => {
  test.each([
    [
      'Basic realm="a", Bearer realm="b",scope="r:a:pull,push"',
      [
        ["bearer", { realm: "b", scope: "r:a:pull,push" }],
        ["basic", { realm: "a" }],
      ],
    ],
    [
      'Negotiate, BEARER Realm=https://a/b?c=d, error="say \\"Basic\\""',
      [["bearer", { realm: "https://a/b?c=d", error: 'say "Basic"' }]],
    ],
    ["NTLM", []],
  ])("%s is read", (header, expected) =>
    expect(challengesIn(header).map(({ scheme, parameters }) => [scheme, Object.fromEntries(parameters)])).toEqual(
      expected,
    ),
  );

  test("with two schemes is answered", async () => {
    using guarded = await guard(registry, 'Basic realm="other", Bearer');
    expect(await imageLabels(`${guarded.host}/team/a:v1`, { ca: guarded.ca, logins: [LOGIN] })).toEqual({ a: "b" });
  });

  test("after a redirect is answered with that host's own login, and never with the first one's", async () => {
    using guarded = await guard(registry, "Bearer");
    using alias = front(({ pathname }) => Response.redirect(`https://${guarded.host}${pathname}`, 307));
    const options = { ca: guarded.ca, logins: [LOGIN] };
    expect(await imageLabels(`${alias.host}/public/a:v1`, options)).toEqual({ a: "b" });
    await expect(imageLabels(`${alias.host}/team/a:v1`, options)).rejects.toThrow(`${guarded.host} refuses access`);
    const DOCKER_CONFIG = tree({ "config.json": JSON.stringify({ auths: { [guarded.host]: { auth: LOGIN } } }) });
    const pushed = await pushImage(`${alias.host}/team/b:v1`, [await randomImage()], {
      ca: guarded.ca,
      env: { DOCKER_CONFIG },
    });
    expect(await imageDigest(`${registry.host}/team/b:v1`)).toBe(pushed);
  });
});

describe.concurrent("a tag", () => {
  test("is polled with HEAD alone, also under an intermediate CA", async () => {
    const intermediate = await signedBy(await selfSigned("root"), "intermediate");
    using counting = front(() => undefined, await signedBy(intermediate, "registry"));
    expect(await imageDigest(`${counting.host}/public/a:v1`, { ca: intermediate.cert })).toBe(digest);
    expect(counting.requests).toEqual(["HEAD /v2/public/a/manifests/v1"]);
  });

  test.each([200, 405])("is read whole where HEAD gets a bare %i", async (status) => {
    using bare = front(({ method }) => (method === "HEAD" ? new Response("", { status }) : undefined));
    expect(await imageDigest(`${bare.host}/public/a:v1`)).toBe(digest);
  });
});
