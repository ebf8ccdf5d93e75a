import { UsageError } from "../lib/term/usage-error.ts";
import { command } from "./command.ts";
import { address, choice, duration, kubeName, path, text, toggle, whole } from "./flags.ts";
import { untilTerminated } from "./termination.ts";

export const manager = command({
  description: "Reconcile clusters, machines and pools, and start their Jobs",
  examples: ["--leader-elect --runner-image registry.example/captf:v0.1.0"],
  flags: {
    kubeconfig: path("FILE", "The cluster to manage (default $KUBECONFIG, the pod's own, or ~/.kube/config)"),
    namespace: kubeName("Manage only this namespace"),
    "watch-filter": text("VALUE", "Manage only objects with this value in the label cluster.x-k8s.io/watch-filter"),
    "sync-period": duration("The longest that an object goes without a look", "10m"),
    concurrency: whole("Objects reconciled at once", 32, 1),
    "max-active-jobs": whole("Jobs that may run at once", 100, 1),
    "drift-default-interval": duration("The time between drift checks where no object sets one; 0 for none", "30m", 0),
    "hold-first-apply": toggle("Start no first apply until captf.io/run=retry asks for it"),
    "job-defaults": path("FILE", "A jobs policy, in YAML, under those of all objects"),
    "ca-bundle": path("FILE", "Further certificates to trust when reading images from registries"),
    "retry-base-delay": duration("The wait after a first failure; it doubles up to 10m", "30s"),
    "state-backups": whole("Backups to keep of each state; 0 takes none", 5, 0),
    "cluster-operation-gate": toggle("Keep a cluster's applies and destroys apart from its machines'", true),
    "runner-image": text(
      "REF",
      "The image that Jobs copy the runner from (default $CAPTF_MANAGER_IMAGE, or that of the manager's pod)",
    ),
    "runner-events": toggle("Have runners report their progress as Events", true),
    "leader-elect": toggle("Act only while holding a Lease, so that several replicas can run"),
    "leader-elect-id": kubeName("That Lease's name (default captf-manager, plus any --namespace and --watch-filter)"),
    "leader-elect-lease-duration": duration("How long a standby waits for a silent leader", "15s"),
    "leader-elect-renew-deadline": duration("How long the leader acts without a renewal", "10s"),
    "leader-elect-retry-period": duration("The time between attempts to take or renew the Lease", "2s"),
    "diagnostics-address": address("Where metrics are served", ":8443"),
    "insecure-diagnostics": toggle("Serve metrics over plain HTTP, to anyone"),
    "health-addr": address("Where /healthz and /readyz are served", ":9440"),
    "logging-format": choice("How to write the log", "text", ["text", "json"]),
    v: { ...whole("Above 0, also log every decision", 0, 0), short: "v", bare: "1" },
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
    const { findControllerTarget: findOwnTarget } = await import("../lib/kube/kubeconfig.ts");
    const { createLogger: createLog } = await import("../lib/term/logger.ts");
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
        runnerImage: flags["runner-image"] ?? process.env.CAPTF_MANAGER_IMAGE ?? "",
        runnerEvents: flags["runner-events"],
      },
      scope: {
        namespace: flags.namespace || undefined,
        watchFilter: flags["watch-filter"],
        syncPeriod: flags["sync-period"],
      },
      concurrency: flags.concurrency,
      maxActiveJobs: flags["max-active-jobs"],
      registryCa: flags["ca-bundle"] && readCaBundle(flags["ca-bundle"]),
      healthAddress: flags["health-addr"] ?? undefined,
      metricsAddress: flags["diagnostics-address"] ?? undefined,
      insecureMetrics: flags["insecure-diagnostics"],
      leader: flags["leader-elect"] ? leader : undefined,
      target: findOwnTarget(flags.kubeconfig, process.env),
      log: createLog(flags["logging-format"], flags.v > 0),
    };
    await runManager(options, untilTerminated());
    return 0;
  },
});
