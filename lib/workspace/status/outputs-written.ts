import type { Condition, ReasonOf } from "../../catalog/conditions.ts";
import { newCondition } from "../../catalog/conditions.ts";
import { fingerprint } from "../../encoding/json.ts";
import { truncate } from "../../encoding/text.ts";
import { chosenOutputs, MAX_CHOSEN_BYTES } from "../outputs/chosen.ts";
import type { Snapshot } from "../snapshot.ts";
import type { ParsedOutputs } from "../workspace.ts";
import { conditionOf } from "./conditions.ts";

/** Only an object with `writeOutputsToSecret` has this condition. */
export function outputsWrittenConditions(snapshot: Snapshot, parsed: ParsedOutputs | undefined): Condition[] {
  const { object, storedSecrets } = snapshot;
  if (!object.spec.writeOutputsToSecret) return [];
  const { name, outputs } = object.spec.writeOutputsToSecret;
  const says = (reason: ReasonOf<"OutputsWritten">, message: string): Condition[] => [
    newCondition("OutputsWritten", reason, message),
  ];
  const written = says("OutputsWritten", `The Secret ${name} has the chosen outputs.`);
  const stored = storedSecrets?.get(name);
  if (stored && !stored.owned)
    return says(
      "OutputSecretConflict",
      `The Secret ${name} exists, and was not made by CAPTF for this object. Choose another name, or delete it.`,
    );
  const chosen = chosenOutputs(snapshot, parsed);
  if (!chosen) {
    const before = conditionOf(object.status, "OutputsWritten");
    const current = before?.observedGeneration === object.metadata.generation;
    if (before && current && ["OutputNotFound", "OutputsTooLarge"].includes(before.reason)) return [before];
    return outputs.every((entry) => stored?.keys.includes(entry))
      ? written
      : says("WaitingForOutputs", `The Secret ${name} waits for the outputs of a successful apply or refresh.`);
  }
  if (chosen.bytes > MAX_CHOSEN_BYTES)
    return says(
      "OutputsTooLarge",
      `The chosen outputs take ${chosen.bytes} bytes, and the limit is ${MAX_CHOSEN_BYTES}, so the Secret ${name} is not written. Choose fewer.`,
    );
  if (chosen.missing.length > 0)
    return says(
      "OutputNotFound",
      `The Secret ${name} lacks ${truncate(chosen.missing.join(", "), 600)}: the module has no such output, or its value is null or ephemeral.`,
    );
  return stored?.checksum === fingerprint(chosen.data)
    ? written
    : says("WaitingForOutputs", `The Secret ${name} is not up to date. If this lasts, see the object's Events.`);
}
