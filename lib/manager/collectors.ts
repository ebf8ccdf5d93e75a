import { readdirSync } from "node:fs";
import type { Operation } from "../api/contract.ts";
import { LABEL } from "../api/keys.ts";
import { COMMIT, CONTRACT, VERSION } from "../api/version.ts";
import { type Sample, sample } from "../catalog/metrics.ts";
import type { Informer } from "../kube/informer.ts";
import type { KubeObject } from "../kube/resource.ts";
import type { Caches } from "../observe/caches.ts";

export function activeJobs({ jobs }: Caches): Sample[] {
  return jobs
    .indexed("active")
    .flatMap((key) => [...jobs.by("active", key)])
    .map(({ metadata: { labels } }) =>
      sample("captf_jobs_active", { kind: labels?.[LABEL.ownerKind] ?? "", op: labels?.[LABEL.op] as Operation }),
    );
}

export function cachedObjects(informers: Informer<KubeObject>[]): Sample[] {
  return informers.map(({ resource, size }) => sample("captf_cached_objects", { resource: resource.plural }, size));
}

/** prom-client's own collector would also run a timer many times a second, to measure the event loop. */
export function processSamples(): Sample[] {
  const { user, system } = process.cpuUsage();
  return [
    sample("captf_build_info", { version: VERSION, commit: COMMIT, contract: CONTRACT }),
    sample("process_cpu_seconds_total", {}, (user + system) / 1e6),
    sample("process_resident_memory_bytes", {}, process.memoryUsage.rss()),
    sample("process_start_time_seconds", {}, Math.round(performance.timeOrigin / 1000)),
    sample("process_open_fds", {}, readdirSync(process.platform === "linux" ? "/proc/self/fd" : "/dev/fd").length),
  ];
}
