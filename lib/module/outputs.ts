import type { TerraformObject } from "../api/kinds.ts";
import { printable } from "../encoding/text.ts";
import type { InputSources, KindAdapter } from "../kinds/adapter.ts";
import { readOutputs } from "../workspace/outputs/read.ts";
import { healthText } from "../workspace/outputs/validate.ts";
import { EMPTY_RECORD } from "../workspace/record/format.ts";
import type { ParsedOutputs } from "../workspace/workspace.ts";

/**
 * Parses the outputs of a successful apply as the manager does.
 * What `earlier` outputs wrote back to the spec, such as the provider ID, must not change.
 */
export function readAsManager(
  adapter: KindAdapter,
  { object, cluster, owner }: InputSources,
  outputs: Record<string, unknown>,
  earlier?: ParsedOutputs,
): ParsedOutputs {
  const spec: TerraformObject["spec"] = { ...object.spec, ...earlier?.writeBack?.spec };
  const reading = readOutputs({
    object: { ...object, spec },
    parseOutputs: (values, facts) => adapter.parseOutputs(values, facts, { cluster, owner }),
    record: {
      ...EMPTY_RECORD,
      provisioned: earlier?.provisioned ?? false,
      healthMessage: { serial: 1, text: printable(healthText(outputs)) },
    },
    state: { is: "read", lineage: "", serial: 1, resources: 0, bytes: 0, inputsHash: "applied", outputs },
    backups: [],
  });
  if (!reading) throw new Error("the outputs of an applied state were not read");
  return reading;
}
