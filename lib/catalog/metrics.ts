import { ERROR_KINDS, OPERATIONS, STEPS } from "../api/contract.ts";
import { STATE_STORE_NAME } from "../api/schemas/state-store.ts";
import type { ADDON_METRICS } from "./addons.ts";
import type { CONTROLLER_METRICS } from "./controller-metrics.ts";
import { DECISION_REASONS } from "./decisions.ts";

export type LabelSets = Record<"kinds" | "controllers", string[]>;

export interface MetricEntry {
  type: "counter" | "gauge" | "histogram";
  help: string;
  /** Each label with its closed set of values, the name of a set that follows the list of kinds, or null for free text. */
  labels: Record<string, readonly string[] | keyof LabelSets | null>;
  buckets?: readonly number[];
  /** Every series exists from the start, so that `increase` sees the first increment. */
  zeroed?: boolean;
  /** A counter whose whole value is read at scrape time. */
  scraped?: boolean;
}

const JOB_RESULTS = ["succeeded", "failed", "deadline", "interrupted", "blocked", "plan_changed"] as const;
export type JobResult = (typeof JOB_RESULTS)[number];

const kind = "kinds";
const op = OPERATIONS;
const object = { kind, namespace: null, name: null } as const;
const SECONDS = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1200, 1800, 3600];

export const METRICS = {
  captf_jobs_total: {
    type: "counter",
    zeroed: true,
    help: "Jobs that have ended.",
    labels: { kind, op, result: JOB_RESULTS },
  },
  captf_job_duration_seconds: {
    type: "histogram",
    help: "How long Jobs took.",
    labels: { kind, op, result: JOB_RESULTS },
    buckets: SECONDS,
  },
  captf_job_step_duration_seconds: {
    type: "histogram",
    help: "How long the runner's steps took.",
    labels: { kind, op, step: [...STEPS, "other"] },
    buckets: [0.1, 0.5, ...SECONDS],
  },
  captf_job_queue_seconds: {
    type: "histogram",
    help: "How long Jobs waited before the module's container started.",
    labels: { kind, op },
    buckets: SECONDS,
  },
  captf_job_errors_total: {
    type: "counter",
    help: "Jobs that ended without success, by what stopped them and where.",
    labels: { kind, op, error_kind: [...ERROR_KINDS, "deadline", "unknown"], step: [...STEPS, "none"] },
  },
  captf_jobs_active: { type: "gauge", zeroed: true, help: "Jobs that have not ended.", labels: { kind, op } },
  captf_job_attempts: {
    type: "histogram",
    help: "The attempt on which an operation succeeded.",
    labels: { kind, op },
    buckets: [1, 2, 3, 5, 10, 20],
  },
  captf_resources_changed_total: {
    type: "counter",
    help: "Resources that applies and destroys have touched.",
    labels: { kind, op, action: ["add", "change", "destroy", "import"] },
  },
  captf_drift_resources_total: {
    type: "counter",
    help: "Resources that drift checks found to differ.",
    labels: { kind, action: ["add", "change", "destroy"] },
  },
  captf_reconcile_op_decisions_total: {
    type: "counter",
    help: "Decisions taken, by the operation chosen and its cause.",
    labels: { kind, op: [...OPERATIONS, "none"], reason: DECISION_REASONS },
  },
  captf_state_read_errors_total: {
    type: "counter",
    zeroed: true,
    help: "Times a state became unusable.",
    labels: { kind, reason: ["inconsistent", "encrypted", "corrupt", "lost", "locked"] },
  },
  captf_outputs_invalid_total: {
    type: "counter",
    zeroed: true,
    help: "Times a module's outputs became invalid.",
    labels: { kind, reason: ["OutputsMissing", "OutputsInvalid", "FailureDomainMismatch", "ProviderIDChanged"] },
  },
  captf_drift_detected: { type: "gauge", help: "Whether the object has drifted: 1 or 0.", labels: object },
  captf_ready: { type: "gauge", help: "The Ready condition: 1 true, 0 false, -1 unknown.", labels: object },
  captf_infrastructure_healthy: {
    type: "gauge",
    help: "The InfrastructureHealthy condition: 1 true, 0 false, -1 unknown.",
    labels: object,
  },
  captf_state_resources: { type: "gauge", help: "Managed resources that the state lists.", labels: object },
  captf_state_bytes: { type: "gauge", help: "The state's size after compression, over all its parts.", labels: object },
  captf_inputs_bytes: { type: "gauge", help: "The size of the generated root; the limit is 1000000.", labels: object },
  captf_last_success_timestamp_seconds: {
    type: "gauge",
    help: "When the operation last succeeded, in Unix time.",
    labels: { ...object, op },
  },
  captf_apply_outcome_unknown: {
    type: "gauge",
    help: "1 while an apply may have made resources that the state lacks, and absent otherwise.",
    labels: object,
  },
  captf_unhealthy_samples: {
    type: "gauge",
    help: "Health samples in a row that found the machine unhealthy.",
    labels: { namespace: null, name: null },
  },
  captf_lock_force_unlocks_total: {
    type: "counter",
    zeroed: true,
    help: "Locks of dead runners that were removed.",
    labels: { kind },
  },
  captf_identity_denied_total: {
    type: "counter",
    zeroed: true,
    help: "Times an object was denied its identity.",
    labels: { reason: ["notfound", "namespace"] },
  },
  captf_image_inspect_errors_total: {
    type: "counter",
    help: "Failed attempts to read a machine template's capacity.",
    labels: { reason: ["ImageInspectFailed", "CapacityLabelInvalid"] },
  },
  captf_inputs_hash_changes_total: {
    type: "counter",
    help: "Applies that were started by new inputs.",
    labels: { kind },
  },
  captf_remediation_requests_total: {
    type: "counter",
    zeroed: true,
    help: "Requests to replace a Machine, made and withdrawn.",
    labels: { action: ["requested", "withdrawn"] },
  },
  captf_destructive_plan_approvals_consumed_total: {
    type: "counter",
    help: "Approvals of destructive plans that were used.",
    labels: { kind },
  },
  captf_lease_waits_total: {
    type: "counter",
    help: "Times an operation began to wait for another.",
    labels: { kind, reason: ["run_lease", "cluster_operation", "machine_operations"] },
  },
  captf_state_backups_total: {
    type: "counter",
    zeroed: true,
    help: "Backups taken, pruned and skipped.",
    labels: { kind, result: ["taken", "pruned", "skipped"] },
  },
  captf_state_store_copies_total: {
    type: "counter",
    zeroed: true,
    help: "Copies of states that the TerraformStateStore has been given.",
    labels: { kind },
  },
  captf_state_store_lag_seconds: {
    type: "gauge",
    help: "The age of the oldest change that the TerraformStateStore lacks. With no store there is no series.",
    labels: { name: [STATE_STORE_NAME] },
  },
  captf_state_store_up: {
    type: "gauge",
    help: "1 if the TerraformStateStore can be written, read and decrypted, else 0.",
    labels: { name: [STATE_STORE_NAME] },
  },
  captf_state_restores_total: {
    type: "counter",
    zeroed: true,
    help: "Requested restores, by how they ended.",
    labels: { kind, result: ["succeeded", "failed", "not_found"] },
  },
  captf_plan_approvals_total: {
    type: "counter",
    help: "Approvals under applyPolicy Manual, by whether the plan was still the same.",
    labels: { kind, result: ["approved", "changed"] },
  },
  captf_build_info: {
    type: "gauge",
    help: "Always 1; the labels identify the build.",
    labels: { version: null, commit: null, contract: null },
  },
} as const satisfies Record<string, MetricEntry>;

type AllMetrics = typeof METRICS & typeof CONTROLLER_METRICS & typeof ADDON_METRICS;
export type MetricName = keyof AllMetrics;

type Value<V> = V extends readonly (infer Member)[] ? Member : string;
type LabelsOf<M extends MetricName> = {
  -readonly [L in keyof AllMetrics[M]["labels"]]: Value<AllMetrics[M]["labels"][L]>;
};

/** One increment of a counter, one value of a gauge, or one observation of a histogram. */
export interface Sample {
  metric: MetricName;
  labels: Record<string, string>;
  value: number;
}

export function sample<M extends MetricName>(metric: M, labels: LabelsOf<M>, value = 1): Sample {
  return { metric, labels: labels as Record<string, string>, value };
}

/** Every combination of a metric's closed labels. */
export function everyLabelSet({ labels }: MetricEntry, named: LabelSets): Record<string, string>[] {
  let sets: Record<string, string>[] = [{}];
  for (const [label, given] of Object.entries(labels)) {
    const values = typeof given === "string" ? named[given] : (given ?? []);
    sets = sets.flatMap((set) => values.map((value) => ({ ...set, [label]: value })));
  }
  return sets;
}

/** The decisions that alerts watch for. The whole product of that counter's labels would be a thousand series. */
export function watchedDecisions(kind: string): Sample[] {
  return (["AwaitingApproval", "StateUnusable"] as const).map((reason) =>
    sample("captf_reconcile_op_decisions_total", { kind, op: "none", reason }, 0),
  );
}
