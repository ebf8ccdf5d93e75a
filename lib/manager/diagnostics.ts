import type { Manager } from "../controllers/manager.ts";
import { AccessReview } from "../kube/access-review.ts";
import type { Kube } from "../kube/client.ts";
import { messageOf, withErrorPrefix } from "../kube/errors.ts";

export interface Address {
  hostname: string;
  port: number;
}

type Routes = Record<string, (request: Request) => Response | Promise<Response>>;

const REFUSALS = {
  401: "a valid bearer token is needed",
  403: "this user may not get /metrics",
  429: "too many reviews at once",
};

/** By the names that Kubernetes components give them. */
const TLS_VERSIONS = { VersionTLS10: 0x301, VersionTLS11: 0x302, VersionTLS12: 0x303, VersionTLS13: 0x304 };
export type TlsVersion = keyof typeof TLS_VERSIONS;

const plain = (status: number, text: string): Response => new Response(`${text}\n`, { status });

function serve({ hostname, port }: Address, routes: Routes, tls?: Bun.TLSOptions): Bun.Server<undefined> {
  const options = { hostname, port, routes, tls, development: false, maxRequestBodySize: 1024, idleTimeout: 60 };
  return withErrorPrefix(`cannot listen on ${hostname}:${port}`, () =>
    Bun.serve({ ...options, fetch: () => plain(404, "not found") }),
  );
}

/** Each probe gives the reason why it fails, if it does. */
export function serveProbes(
  address: Address,
  probes: Record<"/healthz" | "/readyz", () => string | undefined>,
): Bun.Server<undefined> {
  const answer = (fault: string | undefined): Response => (fault ? plain(503, fault) : plain(200, "ok"));
  const routes = Object.entries(probes).map(([path, probe]) => [path, () => answer(probe())]);
  return serve(address, Object.fromEntries(routes));
}

/** It lives as long as the process, and proves nothing about it: it only keeps the token from being read on the way. */
async function selfSignedCertificate(): Promise<Bun.TLSOptions> {
  const { generate } = await import("selfsigned");
  const notAfterDate = new Date(Date.now() + 10 * 365 * 86_400_000);
  const subject = [{ name: "commonName", value: "captf-manager" }];
  const { cert, private: key } = await generate(subject, { keyType: "ec", algorithm: "sha256", notAfterDate });
  return { cert, key };
}

/** With a `reviewer`, over HTTPS and only to those whom the API server allows. */
export async function serveMetrics(
  address: Address,
  { metrics, log }: Manager,
  tlsMinVersion: TlsVersion,
  reviewer?: Kube,
): Promise<Bun.Server<undefined>> {
  const review = reviewer && new AccessReview(reviewer, "/metrics");
  const scrape = async (request: Request): Promise<Response> => {
    try {
      const verdict = (await review?.check(request.headers.get("authorization"))) ?? 200;
      if (verdict !== 200) return plain(verdict, REFUSALS[verdict]);
      return new Response(await metrics.render(), { headers: { "content-type": metrics.contentType } });
    } catch (error) {
      log.warn(`A scrape failed: ${messageOf(error)}`);
      return plain(503, "the scrape failed; see the manager's log");
    }
  };
  const tls = review && { ...(await selfSignedCertificate()), minVersion: TLS_VERSIONS[tlsMinVersion] };
  return serve(address, { "/metrics": scrape }, tls);
}
