import type { InputSources } from "./adapter.ts";
import { machineSpecOf } from "./capi.ts";

/** The inputs that machines and pools share. */
export function memberInputs({ owner, member }: InputSources): Record<string, unknown> {
  return {
    captf_cluster_outputs: member?.exports ?? {},
    bootstrap_data: member?.bootstrap.data,
    bootstrap_format: member?.bootstrap.format,
    kubernetes_version: machineSpecOf(owner).version ?? null,
  };
}
