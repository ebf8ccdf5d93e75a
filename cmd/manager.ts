import { formatDuration } from "../lib/encoding/text.ts";
import { isLabelValue } from "../lib/kube/selector.ts";
import { UsageError } from "../lib/term/usage-error.ts";
import { DEFAULT_SETTINGS } from "../lib/workspace/default-settings.ts";
import { command } from "./command.ts";
import { address, choice, duration, kubeName, path, textFlag, toggle, whole } from "./flags.ts";
import { untilTerminated } from "./termination.ts";

export const manager = command({
  meta: { description: "Reconcile clusters, control planes, machines and pools, and start their Jobs" },
  examples: ["--leader-elect --runner-image registry.example/captf:v0.1.0"],
  args: {
    kubeconfig: path("FILE", "The cluster to manage (default $KUBECONFIG, the pod's own, or ~/.kube/config)"),
    namespace: kubeName("Manage only this namespace"),
    "watch-filter": textFlag("VALUE", "Manage only objects with this value in the label cluster.x-k8s.io/watch-filter"),
    "sync-period": duration("Reconcile each object at least this often", "10m"),
    concurrency: whole("How many objects are reconciled at once", 32, 1),
    "max-active-jobs": whole("How many Jobs may run at once; each shard has its own limit", 100, 1),
    "cluster-max-active-jobs": whole(
      "How many Jobs one cluster may run at once, unless it sets spec.maxActiveJobs; 0 is no cap",
      0,
      0,
    ),
    "drift-default-interval": duration(
      "The time between drift checks for objects that set none; 0 turns them off",
      formatDuration(DEFAULT_SETTINGS.driftInterval),
      0,
    ),
    "hold-first-apply": toggle(
      "Hold each object's first apply until it is annotated captf.io/run=retry",
      DEFAULT_SETTINGS.holdFirstApply,
    ),
    "job-defaults": path("FILE", "A YAML file with defaults for every object's spec.jobs"),
    "ca-bundle": path("FILE", "Extra CA certificates to trust when reading images from registries"),
    "retry-base-delay": duration(
      "The delay before the first retry; it doubles with each failure, up to 10m",
      formatDuration(DEFAULT_SETTINGS.retryBaseDelay),
    ),
    "state-backups": whole(
      "How many backups to keep of each state; 0 turns backups off",
      DEFAULT_SETTINGS.stateBackups,
      0,
    ),
    "cluster-operation-gate": toggle(
      "Never apply or destroy a cluster at the same time as its machines",
      DEFAULT_SETTINGS.clusterOperationGate,
    ),
    "runner-image": textFlag(
      "REF",
      "The image that Jobs copy the runner from (default $CAPTF_MANAGER_IMAGE, or that of the manager's pod)",
    ),
    "runner-image-volume": toggle(
      "Mount that image in each Job, instead of copying the runner with an init container. Every node must support image volumes.",
      DEFAULT_SETTINGS.runnerImageVolume,
    ),
    "runner-events": toggle("Report the progress of Jobs as Events", DEFAULT_SETTINGS.runnerEvents),
    "leader-elect": toggle("Enable leader election, so that several replicas can run"),
    "leader-elect-id": kubeName(
      "The name of the leader election Lease (default captf-manager, plus any --namespace and --watch-filter)",
    ),
    "leader-elect-lease-duration": duration(
      "How long a standby waits before it takes over a Lease that is not renewed",
      "15s",
    ),
    "leader-elect-renew-deadline": duration("How long the leader keeps working when it cannot renew the Lease", "10s"),
    "leader-elect-retry-period": duration("The time between attempts to take or renew the Lease", "2s"),
    "diagnostics-address": address("Where metrics are served", ":8443"),
    "insecure-diagnostics": toggle("Serve metrics over plain HTTP, without authentication"),
    "tls-min-version": choice("The oldest TLS version that metrics are served over", "VersionTLS12", [
      "VersionTLS10",
      "VersionTLS11",
      "VersionTLS12",
      "VersionTLS13",
    ]),
    "health-addr": address("Where /healthz and /readyz are served", ":9440"),
    "logging-format": choice("The log format", "text", ["text", "json"]),
    v: { ...whole("The log level; above 0, every decision is logged too", 0, 0), alias: "v", bare: "1" },
  },
  async run(flags) {
    const leader = {
      id: flags["leader-elect-id"] || undefined,
      leaseDuration: flags["leader-elect-lease-duration"],
      renewDeadline: flags["leader-elect-renew-deadline"],
      retryPeriod: flags["leader-elect-retry-period"],
    };
    if (leader.leaseDuration <= leader.renewDeadline || leader.renewDeadline <= leader.retryPeriod) {
      throw new UsageError(
        "--leader-elect-lease-duration must be above the renew deadline, and that above the retry period",
      );
    }
    if (!isLabelValue(flags["watch-filter"] ?? ""))
      throw new UsageError(
        "--watch-filter must be one label value: up to 63 letters, digits, -, _ and ., with a letter or digit at each end",
      );
    const { findControllerTarget } = await import("../lib/kube/kubeconfig.ts");
    const { createLogger } = await import("../lib/term/logger.ts");
    const { runManager } = await import("../lib/manager/run.ts");
    const { readCaBundle, readJobDefaults } = await import("../lib/manager/flag-files.ts");
    const options = {
      settings: {
        retryBaseDelay: flags["retry-base-delay"],
        driftInterval: flags["drift-default-interval"],
        holdFirstApply: flags["hold-first-apply"],
        jobDefaults: flags["job-defaults"] ? readJobDefaults(flags["job-defaults"]) : undefined,
        stateBackups: flags["state-backups"],
        clusterOperationGate: flags["cluster-operation-gate"],
        runnerImage: flags["runner-image"] ?? process.env.CAPTF_MANAGER_IMAGE ?? DEFAULT_SETTINGS.runnerImage,
        runnerImageVolume: flags["runner-image-volume"],
        runnerEvents: flags["runner-events"],
      },
      scope: {
        namespace: flags.namespace || undefined,
        watchFilter: flags["watch-filter"],
        syncPeriod: flags["sync-period"],
      },
      concurrency: flags.concurrency,
      maxActiveJobs: flags["max-active-jobs"],
      clusterMaxActiveJobs: flags["cluster-max-active-jobs"],
      tlsMinVersion: flags["tls-min-version"],
      registryCa: flags["ca-bundle"] && readCaBundle(flags["ca-bundle"]),
      healthAddress: flags["health-addr"] ?? undefined,
      metricsAddress: flags["diagnostics-address"] ?? undefined,
      insecureMetrics: flags["insecure-diagnostics"],
      leader: flags["leader-elect"] ? leader : undefined,
      target: findControllerTarget(flags.kubeconfig, process.env),
      log: createLogger(flags["logging-format"], flags.v > 0),
    };
    await runManager(options, untilTerminated());
  },
});
