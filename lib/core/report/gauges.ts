import { OPERATIONS } from "../../api/contract.ts";
import type { WorkloadStatus } from "../../api/kinds.ts";
import type { ConditionType } from "../../catalog/conditions.ts";
import { type Sample, sample } from "../../catalog/metrics.ts";
import type { Snapshot } from "../snapshot.ts";
import { conditionOf } from "../status/conditions.ts";

const LEVEL = { True: 1, False: 0, Unknown: -1 };

/** One object's gauges. Those of the state are left out while it is not read, and keep their last value. */
export function gaugesOf({ ref, state, record, desired }: Snapshot, status: WorkloadStatus): Sample[] {
  const labels = { kind: ref.kind, namespace: ref.namespace, name: ref.name };
  const level = (type: ConditionType): number => LEVEL[conditionOf(status, type)?.status ?? "Unknown"];
  const inputs = desired?.rendered ?? record.inputs;
  return [
    sample("captf_ready", labels, level("Ready")),
    sample("captf_infrastructure_healthy", labels, level("InfrastructureHealthy")),
    ...(state.is === "read"
      ? [sample("captf_state_resources", labels, state.resources), sample("captf_state_bytes", labels, state.bytes)]
      : []),
    ...(inputs ? [sample("captf_inputs_bytes", labels, inputs.bytes)] : []),
    ...OPERATIONS.flatMap((op) => {
      const at = record.succeededAt[op];
      return at ? [sample("captf_last_success_timestamp_seconds", { ...labels, op }, Math.floor(at / 1000))] : [];
    }),
  ];
}
