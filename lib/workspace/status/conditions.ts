import type { Condition } from "../../api/schemas/fields.ts";
import type { Finding } from "../../catalog/conditions.ts";
import { timestamp } from "../../encoding/text.ts";

export function conditionOf(
  status: { conditions?: Condition[] } | undefined,
  type: Finding["type"],
): (Condition & Finding) | undefined {
  return status?.conditions?.find((condition): condition is Condition & Finding => condition.type === type);
}

/** Dates each finding: a condition keeps its time for as long as it keeps its status. */
export function stamp(
  findings: Omit<Condition, "lastTransitionTime">[],
  object: { metadata: { generation?: number }; status?: { conditions?: Condition[] } },
  now: number,
): Condition[] {
  return findings.map(({ type, status, reason, message }) => {
    const before = object.status?.conditions?.find((condition) => condition.type === type);
    const lastTransitionTime = before?.status === status ? before.lastTransitionTime : timestamp(now);
    return { type, status, reason, message, observedGeneration: object.metadata.generation, lastTransitionTime };
  });
}
