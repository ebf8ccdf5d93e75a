import { ANNOTATION } from "../api/keys.ts";
import { type Condition, newCondition } from "../catalog/conditions.ts";
import { newEvent } from "../catalog/events.ts";
import { hasAnnotation } from "../kube/resource.ts";
import type { OwnerChange } from "./adapter.ts";
import type { Member } from "./capi.ts";

const CLAIM = "captf";

export interface Autoscaling {
  enabled: boolean;
  min: number;
  max: number;
}

export function autoscalingOf(pool: Member | undefined): Autoscaling {
  const [min = Number.NaN, max = Number.NaN] = [ANNOTATION.autoscalerMin, ANNOTATION.autoscalerMax].map((key) => {
    const text = pool?.metadata.annotations?.[key]?.trim() ?? "";
    return /^\d{1,9}$/.test(text) ? Number(text) : undefined;
  });
  return min <= max ? { enabled: true, min, max } : { enabled: false, min: 0, max: 0 };
}

export function autoscalingCondition(pool: Member | undefined): Condition {
  const { enabled, min, max } = autoscalingOf(pool);
  if (enabled)
    return newCondition(
      "AutoscalingActive",
      "ReplicasManagedByModule",
      `The module keeps between ${min} and ${max} instances.`,
    );
  if (!pool || ![ANNOTATION.autoscalerMin, ANNOTATION.autoscalerMax].some((key) => hasAnnotation(pool, key))) {
    return newCondition("AutoscalingActive", "AutoscalingDisabled", "The MachinePool's replicas set the size.");
  }
  const message = `The MachinePool needs both ${ANNOTATION.autoscalerMin} and -max-size, as whole numbers with the minimum not above the maximum.`;
  return newCondition("AutoscalingActive", "AutoscalingAnnotationsInvalid", message);
}

/** Claims the MachinePool's replicas while the module scales, and keeps them at what it reports. Another's claim stands. */
export function replicasPatch(pool: Member, observed: number | undefined): OwnerChange | undefined {
  const holder = pool.metadata.annotations?.[ANNOTATION.replicasManagedBy];
  const claim = (value: string | null): OwnerChange => ({
    annotations: { [ANNOTATION.replicasManagedBy]: value },
    reports: [],
  });
  if (!autoscalingOf(pool).enabled) return holder === CLAIM ? claim(null) : undefined;
  // To Cluster API, "false" means that nobody holds it.
  if (holder === undefined || holder === "false") return claim(CLAIM);
  const wanted = pool.spec?.replicas ?? 1;
  if (holder !== CLAIM || observed === undefined || observed === wanted) return undefined;
  return {
    spec: { replicas: observed },
    reports: [newEvent("ReplicasWrittenBack", `The MachinePool's replicas: ${wanted} → ${observed}.`)],
  };
}
