import { type Condition, newCondition } from "../../catalog/conditions.ts";
import { memoize } from "../../io/memoize.ts";
import { ownState, wasProvisioned } from "../decide/state.ts";
import type { OutputFacts, Snapshot } from "../snapshot.ts";
import type { KindStatus, ParsedOutputs } from "../workspace.ts";
import { readHealth } from "./validate.ts";

const NOT_YET: Condition = newCondition("OutputsValid", "OutputsPending", "No apply has succeeded yet.");

function outputsOf(snapshot: OutputFacts): ParsedOutputs | undefined {
  const state = ownState(snapshot);
  const before = wasProvisioned(snapshot);
  if (!state?.inputsHash) return state && !before ? { validity: NOT_YET, provisioned: false } : undefined;
  // Only the runner knows every secret, so the words come from its result.
  const { healthMessage } = snapshot.record;
  const words = healthMessage?.serial === state.serial ? healthMessage.text : undefined;
  const { health, problem } = readHealth(state.outputs, before, words);
  const own = snapshot.parseOutputs(state.outputs, snapshot);
  // Nothing is written from outputs of which any is invalid.
  if (problem) return { validity: problem, health: own.health, vanished: own.vanished, provisioned: before };
  const complete = own.validity.status === "True" && health?.reason !== "InstancePending";
  return { ...own, health: own.health ?? health, provisioned: before || complete };
}

/** What the outputs say. Undefined when there is no state to ask, so that what was known before stands. */
export const readOutputs = memoize(1, outputsOf);

/** What the kind adds to the status, the record and the owner, given the outputs. */
export const kindStatusOf = memoize(
  1,
  (snapshot: Snapshot): KindStatus => snapshot.describe(snapshot, readOutputs(snapshot)),
);

/** The infrastructure is still coming up, so the outputs will say more later. */
export function isPending({ health, validity }: ParsedOutputs): boolean {
  return health?.reason === "InstancePending" || validity.reason === "OutputsPending";
}

/**
 * A failed apply writes outputs too, a destroy empties them, and a restore brings back old ones. Others may build only
 * on those of a successful apply, or of a refresh after one.
 */
export function outputsTrusted({ record, object }: OutputFacts): boolean {
  const { apply, driven } = record.verdicts;
  return apply?.ok !== false && driven?.ok !== false && !record.unverified && !object.metadata.deletionTimestamp;
}
