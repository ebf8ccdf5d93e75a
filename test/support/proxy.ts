import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { selfSigned } from "./certificates.ts";
import { scratch } from "./programs.ts";

/**
 * Stands between a client and the real API server, on loopback. `intercept` may answer in the server's place or
 * hold a request up; `relay` may delay or swallow each chunk of a watch.
 */
export class FaultyProxy {
  intercept = async (_request: Request, _url: URL, _body?: ArrayBuffer): Promise<Response | undefined> => undefined;
  relay = async (chunk: Uint8Array): Promise<Uint8Array | undefined> => chunk;
  openWatches = 0;
  requests: string[] = [];

  /** Speaks TLS. `cluster` is its entry for a kubeconfig. */
  static async secure(sandbox) {
    const proxy = new FaultyProxy(sandbox, undefined, await selfSigned("proxy"));
    return Object.assign(proxy, {
      cluster: { server: `https://127.0.0.1:${proxy.server.port}`, "insecure-skip-tls-verify": true },
    });
  }

  constructor(sandbox, component = undefined, serving = undefined) {
    const upstream = sandbox.home.read().server;
    const tls = { ca: readFileSync(sandbox.home.caFile) };
    this.server = Bun.serve({
      hostname: "127.0.0.1",
      port: 0,
      idleTimeout: 0,
      tls: serving,
      fetch: (request) => this.forward(request, upstream, tls),
    });
    const config = JSON.parse(readFileSync(sandbox.home.kubeconfig(component), "utf8"));
    config.clusters[0].cluster = { server: `http://127.0.0.1:${this.server.port}` };
    this.kubeconfig = join(scratch("proxy"), "kubeconfig");
    writeFileSync(this.kubeconfig, JSON.stringify(config));
  }

  async forward(request, upstream, tls) {
    const url = new URL(request.url);
    const { method, signal } = request;
    this.requests.push(`${method} ${url.pathname}${url.search}`);
    const body = method === "GET" ? undefined : await request.arrayBuffer();
    const answer = await this.intercept(request, url, body);
    if (answer) return answer;
    const headers = Object.fromEntries(
      ["authorization", "accept", "content-type", "user-agent"].map((name) => [name, request.headers.get(name) ?? ""]),
    );
    const response = await fetch(upstream + url.pathname + url.search, {
      method,
      headers,
      body,
      tls,
      signal,
      timeout: false,
    }).catch(() => undefined);
    if (!response) return new Response("the upstream is gone", { status: 502 });
    const init = { status: response.status, headers: { "content-type": "application/json" } };
    if (!url.searchParams.has("watch")) return new Response(await response.arrayBuffer().catch(() => ""), init);
    this.openWatches++;
    const closed = new Promise((resolve) => signal.addEventListener("abort", resolve));
    return new Response(this.watch(response, closed), init);
  }

  async *watch(response, closed) {
    let silenced = false;
    try {
      yield "\n";
      for await (const chunk of response.body) {
        const passed = await this.relay(chunk);
        silenced ||= !passed;
        if (!silenced) yield passed;
      }
      // A dead connection does not even end.
      if (silenced) await closed;
    } catch {
      // The client has left.
    } finally {
      this.openWatches--;
    }
  }

  [Symbol.dispose]() {
    this.server.stop(true);
  }
}
