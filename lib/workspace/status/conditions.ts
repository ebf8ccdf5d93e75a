import type { StatusCondition } from "../../api/schemas/fields.ts";
import type { Condition } from "../../catalog/conditions.ts";
import { timestamp } from "../../encoding/text.ts";
import type { KubeObject } from "../../kube/resource.ts";

export function conditionOf(
  status: { conditions?: StatusCondition[] } | undefined,
  type: Condition["type"],
): (StatusCondition & Condition) | undefined {
  return status?.conditions?.find((condition): condition is StatusCondition & Condition => condition.type === type);
}

/** A condition keeps its time for as long as it keeps its status. */
export function withTransitionTimes(
  conditions: Omit<StatusCondition, "lastTransitionTime">[],
  object: { metadata: { generation?: number }; status?: { conditions?: StatusCondition[] } },
  now: number,
): StatusCondition[] {
  return conditions.map(({ type, status, reason, message }) => {
    const before = object.status?.conditions?.find((condition) => condition.type === type);
    const lastTransitionTime = before?.status === status ? before.lastTransitionTime : timestamp(now);
    return { type, status, reason, message, observedGeneration: object.metadata.generation, lastTransitionTime };
  });
}

export function isObserved({ metadata, status }: KubeObject & { status?: { observedGeneration?: number } }): boolean {
  return status?.observedGeneration === metadata.generation;
}
