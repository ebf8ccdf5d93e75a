import type { Manifest } from "./builtin.ts";
import { customResourceDefinitions } from "./crds.ts";
import { admissionPolicies } from "./policies.ts";

export function apiManifests(): Manifest[] {
  return [...customResourceDefinitions(), ...admissionPolicies()];
}
