type Panel = [title: string, unit: string, query: string, legend: string];

const OBJECTS = '{namespace=~"$namespace"}';
const rate = (series: string): string => `rate(${series}[$__rate_interval])`;
const p90 = (histogram: string, by: string, selector = ""): string =>
  `histogram_quantile(0.9, sum by (le, ${by}) (${rate(`${histogram}_bucket${selector}`)}))`;
const largest = (gauge: string): string => `topk(10, max by (namespace, name) (${gauge}${OBJECTS}))`;

const PANELS: Panel[] = [
  ["Objects that are not Ready", "short", `sum by (kind) (captf_ready${OBJECTS} != bool 1)`, "{{kind}}"],
  ["Unhealthy objects", "short", `sum by (kind) (captf_infrastructure_healthy${OBJECTS} == bool 0)`, "{{kind}}"],
  ["Drifted objects", "short", `sum by (kind) (captf_drift_detected${OBJECTS})`, "{{kind}}"],
  // A standby counts the same Jobs.
  ["Running Jobs", "short", "sum by (op) (max by (kind, op) (captf_jobs_active))", "{{op}}"],
  ["Jobs by result", "ops", `sum by (result) (${rate("captf_jobs_total")})`, "{{result}}"],
  ["Job duration, 90th percentile", "s", p90("captf_job_duration_seconds", "op"), "{{op}}"],
  ["Step duration, 90th percentile", "s", p90("captf_job_step_duration_seconds", "step"), "{{step}}"],
  ["Wait for a pod, 90th percentile", "s", p90("captf_job_queue_seconds", "op"), "{{op}}"],
  ["Resources changed", "ops", `sum by (action) (${rate("captf_resources_changed_total")})`, "{{action}}"],
  ["Largest states", "bytes", largest("captf_state_bytes"), "{{namespace}}/{{name}}"],
  ["Largest inputs", "bytes", largest("captf_inputs_bytes"), "{{namespace}}/{{name}}"],
  ["State errors", "ops", `sum by (reason) (${rate("captf_state_read_errors_total")})`, "{{reason}}"],
  ["Decisions", "ops", `sum by (reason) (${rate("captf_reconcile_op_decisions_total")})`, "{{reason}}"],
  [
    "Wait in the queue, 90th percentile",
    "s",
    p90("workqueue_queue_duration_seconds", "controller", '{controller=~"terraform.*"}'),
    "{{controller}}",
  ],
  [
    "API requests",
    "reqps",
    `sum by (code) (${rate("rest_client_requests_total")} and on (job, instance) captf_build_info)`,
    "{{code}}",
  ],
  ["Manager memory", "bytes", "process_resident_memory_bytes and on (job, instance) captf_build_info", "{{instance}}"],
  [
    "Manager CPU",
    "short",
    `${rate("process_cpu_seconds_total")} and on (job, instance) captf_build_info`,
    "{{instance}}",
  ],
];

export function dashboard(): string {
  const datasource = { type: "prometheus", uid: "$datasource" };
  const namespace = {
    type: "query",
    name: "namespace",
    datasource,
    query: "label_values(captf_ready, namespace)",
    refresh: 2,
    multi: true,
    includeAll: true,
    allValue: ".*",
  };
  const panels = PANELS.map(([title, unit, expr, legendFormat], index) => ({
    id: index + 1,
    type: "timeseries",
    title,
    datasource,
    gridPos: { x: (index % 3) * 8, y: Math.floor(index / 3) * 8, w: 8, h: 8 },
    fieldConfig: { defaults: { unit, min: 0 }, overrides: [] },
    targets: [{ refId: "A", expr, legendFormat }],
  }));
  const templating = { list: [{ type: "datasource", name: "datasource", query: "prometheus" }, namespace] };
  return `${JSON.stringify({ uid: "captf", title: "CAPTF", schemaVersion: 39, refresh: "1m", time: { from: "now-6h", to: "now" }, templating, panels }, null, 2)}\n`;
}
