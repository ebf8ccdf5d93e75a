import { stringify } from "yaml";
import type { Manifest } from "./builtin.ts";
import { customResourceDefinitions } from "./crds.ts";
import { admissionPolicies } from "./policies.ts";

export function apiManifests(): Manifest[] {
  return [...customResourceDefinitions(), ...admissionPolicies()];
}

/** kubectl reads YAML 1.1, where a bare `yes` or `on` is a boolean. */
export function toYaml(manifests: Manifest[]): string {
  const options = { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false } as const;
  return manifests.map((manifest) => `---\n${stringify(manifest, options)}`).join("");
}
