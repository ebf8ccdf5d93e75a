import type { Snapshot } from "../snapshot.ts";
import type { DrivenStep } from "../workspace.ts";
import type { Start, Wait } from "./decision.ts";
import { startOrWait } from "./preconditions.ts";
import { requestedRun } from "./requests.ts";
import { ownState } from "./state.ts";

/** The next change of Cluster API's that may be applied with no approval. */
export function drivenStep(snapshot: Snapshot): DrivenStep | undefined {
  const { driven, record } = snapshot;
  // A restored state may lack what exists, and a step would make that again.
  if (!ownState(snapshot)?.inputsHash || record.restored) return undefined;
  const refused = requestedRun(snapshot) === "retry" ? [] : (record.refused ?? []);
  return driven?.steps.find(({ inputs }) => !refused.some(({ inputsHash }) => inputsHash === inputs.hash));
}

/** Why new inputs of Cluster API's were not applied at once, if they were not. */
export function drivenRefusal({ driven, record }: Snapshot): string | undefined {
  return record.refused?.find(({ inputsHash }) => driven?.steps.some(({ inputs }) => inputs.hash === inputsHash))?.why;
}

export function drivenDue(snapshot: Snapshot): Start | Wait | undefined {
  const step = drivenStep(snapshot);
  if (!step) return undefined;
  const decision = startOrWait(snapshot, {
    op: "apply",
    reason: "InputsChanged",
    inputs: step.inputs,
    driven: step.kind,
  });
  // An edit may be what fixes a step that keeps failing.
  const { desired, driven } = snapshot;
  const edited = desired?.rendered && desired.rendered.hash !== driven?.finalHash;
  return decision.reason === "Backoff" && edited ? undefined : decision;
}
