import type { ApplySpec } from "../../api/addons.ts";
import { matchesSelector } from "../../api/selector.ts";
import type { Pod } from "../../kube/builtin.ts";

export function matchesExtraSelectors({ kubernetesDiscoveryTemplateSpec }: ApplySpec, { metadata }: Pod): boolean {
  return (
    kubernetesDiscoveryTemplateSpec?.extraSelectors?.some((selector) =>
      matchesSelector(selector, metadata.labels ?? {}),
    ) ?? false
  );
}

/** A pod that is terminating, or that failed under a controller, is about to be replaced or has been. */
export function isCurrentPod({ metadata, status }: Pod): boolean {
  return !metadata.deletionTimestamp && !(status?.phase === "Failed" && metadata.ownerReferences?.length);
}

/** Why a pod is not ready, if it is not. One that has run to its end is. */
export function whyNotReady({ status }: Pod): string | undefined {
  const { phase = "Pending", conditions = [], initContainerStatuses = [], containerStatuses = [] } = status ?? {};
  if (phase === "Succeeded" || conditions.some(({ type, status }) => type === "Ready" && status === "True"))
    return undefined;
  const waiting = [...initContainerStatuses, ...containerStatuses].map(({ state }) => state?.waiting?.reason);
  return waiting.find(Boolean) ?? (phase === "Running" ? "Running, but not ready" : phase);
}
