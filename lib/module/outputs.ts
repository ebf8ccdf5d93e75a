import type { Workload } from "../api/kinds.ts";
import { printable } from "../encoding/text.ts";
import type { InputSources, Reading, Role } from "../kinds/adapter.ts";
import { readOutputs } from "../workspace/outputs/read.ts";
import { healthWords } from "../workspace/outputs/validate.ts";
import { BLANK_RECORD } from "../workspace/record/format.ts";

/**
 * What the manager makes of the outputs of a successful apply.
 * Given its reading of earlier ones, it has written that back and holds the module to it.
 */
export function readAsManager(
  role: Role,
  { object, cluster, owner }: InputSources,
  outputs: Record<string, unknown>,
  earlier?: Reading,
): Reading {
  const spec: Workload["spec"] = { ...object.spec, ...earlier?.writeBack?.spec };
  const reading = readOutputs({
    role,
    object: { ...object, spec },
    family: { cluster, owner },
    record: {
      ...BLANK_RECORD,
      provisioned: earlier?.provisioned ?? false,
      healthMessage: { serial: 1, text: printable(healthWords(outputs)) },
    },
    state: { is: "read", lineage: "", serial: 1, resources: 0, bytes: 0, inputsHash: "applied", outputs },
    backups: [],
  });
  if (!reading) throw new Error("the outputs of an applied state were not read");
  return reading;
}
