import type { MetricEntry } from "./metrics.ts";

/** Beside these, each kind that runs a module has a controller of its own name. */
export const OTHER_CONTROLLERS = [
  "terraformmachinetemplate",
  "terraformclusteridentity",
  "terraformpreview",
  "terraformpolicy",
  "terraformstatestore",
  "statecopy",
  "clustercopy",
  "namespace",
  "kubernetesapply",
  "kubernetesapplyset",
  "imagemap",
];

const controller = "controllers";
const queue = { controller, name: controller } as const;
const buckets = [0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 60, 300];

/** The families that any Kubernetes controller has. Those with a usual name keep it, so that stock dashboards work. */
export const CONTROLLER_METRICS = {
  controller_runtime_reconcile_total: {
    type: "counter",
    help: "Reconciles, by how they ended.",
    labels: { controller, result: ["success", "error", "requeue", "requeue_after"] },
    zeroed: true,
  },
  controller_runtime_reconcile_errors_total: {
    type: "counter",
    help: "Reconciles that failed.",
    labels: { controller },
    zeroed: true,
  },
  controller_runtime_reconcile_time_seconds: {
    type: "histogram",
    help: "How long reconciles took.",
    labels: { controller },
    buckets,
  },
  controller_runtime_active_workers: { type: "gauge", help: "Reconciles in progress.", labels: { controller } },
  controller_runtime_max_concurrent_reconciles: {
    type: "gauge",
    help: "The most reconciles at once. Clusters, machines and pools share one limit.",
    labels: { controller },
  },
  workqueue_depth: { type: "gauge", help: "Objects that wait for a reconcile.", labels: queue },
  workqueue_adds_total: { type: "counter", help: "Times an object was queued.", labels: queue },
  workqueue_retries_total: {
    type: "counter",
    help: "Times an object was queued again after a failure.",
    labels: queue,
  },
  workqueue_queue_duration_seconds: {
    type: "histogram",
    help: "How long objects waited in the queue.",
    labels: queue,
    buckets,
  },
  workqueue_work_duration_seconds: {
    type: "histogram",
    help: "How long objects were worked on.",
    labels: queue,
    buckets,
  },
  workqueue_unfinished_work_seconds: {
    type: "gauge",
    help: "The summed age of the reconciles in progress.",
    labels: queue,
  },
  workqueue_longest_running_processor_seconds: {
    type: "gauge",
    help: "The age of the oldest reconcile in progress.",
    labels: queue,
  },
  captf_cached_objects: { type: "gauge", help: "Objects in the manager's caches.", labels: { resource: null } },
  rest_client_requests_total: {
    type: "counter",
    help: "Requests to the API server.",
    labels: { code: null, method: null, host: null },
  },
  leader_election_master_status: {
    type: "gauge",
    help: "1 on the leader and 0 on a standby, under --leader-elect.",
    labels: { name: null },
  },
  process_cpu_seconds_total: {
    type: "counter",
    help: "Processor time used, in user and system mode.",
    labels: {},
    scraped: true,
  },
  process_resident_memory_bytes: { type: "gauge", help: "Resident memory.", labels: {} },
  process_start_time_seconds: { type: "gauge", help: "When the process started, in Unix time.", labels: {} },
  process_open_fds: { type: "gauge", help: "Open file descriptors.", labels: {} },
} as const satisfies Record<string, MetricEntry>;
