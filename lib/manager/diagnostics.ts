import type { Operation } from "../api/contract.ts";
import { LABEL } from "../api/keys.ts";
import type { WorkloadKind } from "../api/kinds.ts";
import { COMMIT, CONTRACT, VERSION } from "../api/version.ts";
import { type Sample, sample } from "../catalog/metrics.ts";
import { jobEnd } from "../core/outcome.ts";
import { messageOf } from "../kube/errors.ts";
import type { Caches } from "./caches.ts";

export interface Address {
  hostname: string;
  port: number;
}

export function serve(
  { hostname, port }: Address,
  routes: Record<string, () => Response | Promise<Response>>,
): Bun.Server<undefined> {
  try {
    return Bun.serve({
      hostname,
      port,
      routes,
      development: false,
      fetch: () => new Response("not found\n", { status: 404 }),
    });
  } catch (cause) {
    throw new Error(`cannot listen on ${hostname}:${port}: ${messageOf(cause)}`, { cause });
  }
}

/** The gauges that are counted when they are scraped. */
export function scrapeTimeGauges({ jobs }: Caches): Sample[] {
  const active = [...jobs.values()].filter((job) => !jobEnd(job));
  return [
    sample("captf_build_info", { version: VERSION, commit: COMMIT, contract: CONTRACT }),
    ...active.map(({ metadata: { labels } }) =>
      sample("captf_jobs_active", {
        kind: labels?.[LABEL.ownerKind] as WorkloadKind,
        op: labels?.[LABEL.op] as Operation,
      }),
    ),
  ];
}
