import { isCheck, OPERATIONS, type Operation } from "../../api/contract.ts";
import type { TerraformStatus } from "../../api/kinds.ts";
import type { ConditionType } from "../../catalog/conditions.ts";
import { type Sample, sample } from "../../catalog/metrics.ts";
import { driftInterval } from "../decide/schedule.ts";
import type { Snapshot } from "../snapshot.ts";
import { conditionOf } from "../status/conditions.ts";
import type { KindStatus } from "../workspace.ts";

const LEVEL = { True: 1, False: 0, Unknown: -1 };

/** The checks that are on a schedule. The last success of any other would only grow old and set off alerts. */
function scheduledOps(snapshot: Snapshot, { refresh }: KindStatus): Operation[] {
  const { object, paused } = snapshot;
  if (object.metadata.deletionTimestamp || paused) return [];
  return [...(driftInterval(snapshot) > 0 ? (["drift"] as const) : []), ...(refresh ? (["refresh"] as const) : [])];
}

/** One object's gauges. Those of the state keep their `previous` value while it is not read. */
export function gaugesOf(snapshot: Snapshot, status: TerraformStatus, previous: Sample[] = []): Sample[] {
  const { ref, state, record, desired } = snapshot;
  const labels = { kind: ref.kind, namespace: ref.namespace, name: ref.name };
  const level = (type: ConditionType): number => LEVEL[conditionOf(status, type)?.status ?? "Unknown"];
  const inputs = desired?.rendered ?? record.inputs;
  const own = snapshot.describe(snapshot);
  const scheduled = scheduledOps(snapshot, own);
  return [
    sample("captf_ready", labels, level("Ready")),
    sample("captf_infrastructure_healthy", labels, level("InfrastructureHealthy")),
    sample("captf_drift_detected", labels, Number(level("DriftDetected") === 1)),
    ...(state.is === "read"
      ? [sample("captf_state_resources", labels, state.resources), sample("captf_state_bytes", labels, state.bytes)]
      : previous.filter(({ metric }) => metric.startsWith("captf_state_"))),
    ...(record.outcomeUnknown ? [sample("captf_apply_outcome_unknown", labels, 1)] : []),
    ...(inputs ? [sample("captf_inputs_bytes", labels, inputs.bytes)] : []),
    ...OPERATIONS.flatMap((op) => {
      const at = Math.max(record.succeededAt[op] ?? 0, (op === "apply" && record.succeededAt.driven) || 0);
      const shown = at && (!isCheck(op) || scheduled.includes(op));
      return shown ? [sample("captf_last_success_timestamp_seconds", { ...labels, op }, Math.floor(at / 1000))] : [];
    }),
    ...(own.gauges ?? []),
  ];
}
