import { customResourceDefinitions } from "../lib/api/crds.ts";
import { toYaml } from "../lib/api/manifests.ts";
import { admissionPolicies } from "../lib/api/policies.ts";

const HEADER = "# Generated from lib/api by: npm run generate\n";

/** Every generated file of the repository, by path. */
export function generatedFiles(): Record<string, string> {
  return {
    ...Object.fromEntries(
      customResourceDefinitions().map((crd) => [
        `crds/${crd.metadata.name.split(".")[0]}.yaml`,
        HEADER + toYaml([crd]),
      ]),
    ),
    "crds/admission-policies.yaml": HEADER + toYaml(admissionPolicies()),
  };
}
