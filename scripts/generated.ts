import { yamlStream } from "../lib/encoding/yaml/write.ts";
import { admissionPolicies } from "../lib/install/admission-policies.ts";
import { customResourceDefinitions } from "../lib/install/crds.ts";
import { dashboard } from "./dashboard.ts";
import { referencePages } from "./reference.ts";

const HEADER = "# Generated from lib/api by: npm run generate\n";

/** Every generated file of the repository, by path. */
export async function generatedFiles(): Promise<Record<string, string>> {
  return {
    ...Object.fromEntries(
      Object.entries(await referencePages()).map(([name, text]) => [`docs/reference/${name}.md`, text]),
    ),
    "monitoring/dashboard.json": dashboard(),
    ...Object.fromEntries(
      customResourceDefinitions().map((crd) => [
        `crds/${crd.metadata.name.split(".")[0]}.yaml`,
        HEADER + yamlStream([crd]),
      ]),
    ),
    "crds/admission-policies.yaml": HEADER + yamlStream(admissionPolicies()),
  };
}
