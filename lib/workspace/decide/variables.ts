import type { Condition } from "../../catalog/conditions.ts";
import { newCondition } from "../../catalog/conditions.ts";
import { printable, truncate } from "../../encoding/text.ts";
import type { RenderedInputs } from "../inputs/render.ts";
import { valuesIn } from "../inputs/render.ts";
import type { ValueSchema } from "../inputs/schema.ts";
import { variableErrors } from "../inputs/schema.ts";
import type { Snapshot } from "../snapshot.ts";
import { conditionOf } from "../status/conditions.ts";
import type { Wait } from "./decision.ts";
import { POLL_INTERVAL, wait } from "./decision.ts";

const REFUSAL = "The variables do not fit the image";
const MAX_LISTED = 5;

/**
 * The inputs of the next apply, if no run has taken their variables yet. Nothing else is checked against the image's
 * label: what was applied or planned before runs a recorded digest, which the tag may have left.
 */
export function untriedInputs(snapshot: Snapshot): RenderedInputs | undefined {
  const { object, desired, record, driven, state, mutable } = snapshot;
  const inputs = desired?.rendered;
  if (!inputs || object.metadata.deletionTimestamp || record.plan?.inputsHash === inputs.baseHash) return undefined;
  const applied = state.is === "read" ? state.inputsHash : undefined;
  return (applied && !mutable) || [applied, record.inputs?.hash, driven?.finalHash].includes(inputs.hash)
    ? undefined
    : inputs;
}

export function schemaRefusal({ desired }: Snapshot, schema: ValueSchema): Condition | undefined {
  if (!desired?.rendered) return undefined;
  const { files, image } = desired.rendered;
  const errors = variableErrors(schema, valuesIn(files), desired.variables ?? [])
    .take(MAX_LISTED + 1)
    .toArray();
  if (errors.length === 0) return undefined;
  const listed = errors.map((error, index) => (index < MAX_LISTED ? truncate(error, 300) : "and more"));
  const message = `${REFUSAL} ${truncate(image, 700)}: ${listed.join("; ")}.`;
  return newCondition("DependenciesReady", "VariablesInvalid", printable(message));
}

/** While the label is not at hand, as after a restart, during a check or in ctl, the last refusal of this spec stands. */
export function variablesProblem(snapshot: Snapshot): Condition | undefined {
  const { variablesSchema: observed, object, run } = snapshot;
  if (observed?.is === "read") return observed.schema && schemaRefusal(snapshot, observed.schema);
  const last = conditionOf(object.status, "DependenciesReady");
  if (!last?.message.startsWith(REFUSAL) || last.observedGeneration !== object.metadata.generation) return undefined;
  const inputs = untriedInputs(snapshot);
  return inputs && inputs.hash !== run?.run.inputsHash
    ? newCondition("DependenciesReady", "VariablesInvalid", last.message)
    : undefined;
}

export function variablesWait(snapshot: Snapshot): Wait | undefined {
  const { variablesSchema: observed, now } = snapshot;
  const problem = variablesProblem(snapshot);
  const more = { wanted: "apply", until: observed?.is === "read" ? observed.expires : now + POLL_INTERVAL } as const;
  if (problem) return wait("DependenciesNotReady", problem.message, more);
  return observed?.is === "reading"
    ? wait("ReadingImageLabels", "Reading from the registry which variables the image has.", more)
    : undefined;
}
