import type { ObjectMeta } from "../../kube/resource.ts";

/** A Deployment, DaemonSet, Job or the like, as far as readiness reads it. */
export interface Workload {
  metadata: ObjectMeta;
  spec?: {
    replicas?: number;
    paused?: boolean;
    updateStrategy?: { type?: string; rollingUpdate?: { partition?: number } };
  };
  status?: {
    observedGeneration?: number;
    replicas?: number;
    updatedReplicas?: number;
    desiredNumberScheduled?: number;
    updatedNumberScheduled?: number;
    conditions?: { type: string; status: string }[];
  };
}

/** The kinds that replace their pods when their template changes. */
export const ROLLING_KINDS = ["apps/DaemonSet", "apps/Deployment", "apps/StatefulSet"];

/** Whether its ready pods may still be those from before the apply. One that no controller has seen yet has no pods. */
export function isRollingOut({ metadata, spec = {}, status = {} }: Workload): boolean {
  const { replicas, paused, updateStrategy } = spec;
  if (status.observedGeneration === undefined || replicas === 0) return false;
  if (status.observedGeneration < (metadata.generation ?? 0)) return true;
  if (paused || updateStrategy?.type === "OnDelete") return false;
  const updated = status.updatedReplicas ?? status.updatedNumberScheduled ?? 0;
  const wanted = status.desiredNumberScheduled ?? Math.max(replicas ?? 1, status.replicas ?? 0);
  return updated < wanted - (updateStrategy?.rollingUpdate?.partition ?? 0);
}
