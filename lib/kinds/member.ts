import type { KindDefinition } from "../api/kinds.ts";
import type { InputSources } from "./adapter.ts";
import { machineSpecOf } from "./capi.ts";

/** The inputs that machines and pools share. */
export function memberInputs({ owner, member }: InputSources): Record<string, unknown> {
  return {
    captf_cluster_outputs: member?.exports ?? {},
    bootstrap_data: member?.bootstrap?.data,
    bootstrap_format: member?.bootstrap?.format,
    kubernetes_version: (member?.heldVersion ?? machineSpecOf(owner).version) || null,
  };
}

export const hasNodes = ({ inputs }: KindDefinition): boolean => "bootstrap_data" in inputs;
