import { existsSync, readFileSync } from "node:fs";
import { sleep } from "../../kube/backoff.ts";
import type { ObjectKey } from "../../kube/resource.ts";
import { resource } from "../../kube/resource.ts";
import type { NodeContext } from "./container.ts";
import { podLog } from "./pod-files.ts";

const nodes = resource("v1", "Node");
const ROUTE = /^\/containerLogs\/([a-z0-9-]+)\/([a-z0-9.-]+)\/[a-z0-9-]+$/;
const POLL = 100;

async function* readLog(file: string, goesOn: () => boolean): AsyncGenerator<Uint8Array> {
  for (let sent = 0; ; await sleep(POLL)) {
    // Asked before the read, so that what is written last is not missed.
    const more = goesOn();
    const fresh = await Bun.file(file).slice(sent).bytes();
    sent += fresh.length;
    if (fresh.length > 0) yield fresh;
    if (!more) return;
  }
}

/** Registers the Node, and answers the API server's requests for pod logs as a kubelet does. */
export async function serveLogs(
  { sandbox, kube }: NodeContext,
  name: string,
  runs: (pod: ObjectKey) => boolean,
): Promise<Bun.Server<undefined>> {
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    idleTimeout: 0,
    tls: { cert: readFileSync(sandbox.caFile), key: readFileSync(sandbox.path("pki", "apiserver.key")) },
    fetch({ url, signal }) {
      const { pathname, searchParams } = new URL(url);
      const [, namespace, pod] = ROUTE.exec(pathname) ?? [];
      const file = pod && podLog(sandbox, { namespace, name: pod });
      if (!file || !existsSync(file)) return new Response("the container is waiting to start", { status: 400 });
      const follow = searchParams.get("follow") === "true";
      return new Response(readLog(file, () => follow && !signal.aborted && runs({ namespace, name: pod })));
    },
  });
  await kube.apply(nodes, { metadata: { name } });
  const status = {
    addresses: [{ type: "InternalIP", address: server.hostname }],
    daemonEndpoints: { kubeletEndpoint: { Port: server.port } },
  };
  await kube.patch(nodes, { name }, { status }, "status");
  return server;
}
