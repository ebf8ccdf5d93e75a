import type { KubeObject, Resource } from "../kube/resource.ts";
import type { Observation } from "../observe/index.ts";
import type { Observer } from "../observe/observer.ts";
import type { Logger } from "../term/logger.ts";
import type { Report } from "../workspace/report/report.ts";
import type { JobEngine } from "./jobs.ts";
import type { Metrics } from "./metrics.ts";
import type { ManagedStore } from "./store/indexes.ts";

export interface ManagerScope {
  namespace?: string;
  watchFilter?: string;
  syncPeriod: number;
}

/** What every controller works with. */
export interface Manager extends Observer {
  scope: ManagerScope;
  jobs: JobEngine;
  /** Whether this manager leads, for writes that do not go through `kube`. */
  mayWrite(): boolean;
  /** Whether or not there is a TerraformStateStore. */
  store?: ManagedStore;
  metrics: Metrics;
  log: Logger;
  report(resource: Resource<unknown>, object: KubeObject, ...reports: Report[]): void;
}

export type ManagerObservation = Observation<Manager>;

/** How the controllers read images. */
export interface RegistryAccess {
  /** Further roots to trust. */
  ca?: string;
  signal: AbortSignal;
}
