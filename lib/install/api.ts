import type { Manifest } from "../kube/builtin.ts";
import { admissionPolicies } from "./admission-policies.ts";
import { customResourceDefinitions } from "./crds.ts";

export function apiManifests(): Manifest[] {
  return [...customResourceDefinitions(), ...admissionPolicies()];
}
