import type { WorkspaceRecord } from "../record/format.ts";
import type { Snapshot } from "../snapshot.ts";
import type { DrivenStep } from "../workspace.ts";
import type { Start, Wait } from "./decision.ts";
import { isPolicyOutdated, windowWait } from "./policy.ts";
import { startOrWait } from "./preconditions.ts";
import { requestedRun } from "./requests.ts";
import { ownState } from "./state.ts";

/** A refusal by a policy ends when that changes. */
function refusals(snapshot: Snapshot): NonNullable<WorkspaceRecord["refused"]> {
  return (snapshot.record.refused ?? []).filter(
    (refusal) => !refusal.policyHash || !isPolicyOutdated(snapshot, refusal),
  );
}

/** The next change of Cluster API's that may be applied with no approval. */
function drivenStep(snapshot: Snapshot): DrivenStep | undefined {
  const { driven, record } = snapshot;
  // A restored state may lack what exists, and a step would make that again.
  if (!driven || !ownState(snapshot)?.inputsHash || record.restored) return undefined;
  const refused = requestedRun(snapshot) === "retry" ? [] : refusals(snapshot);
  const refusalOf = ({ inputs }: DrivenStep): (typeof refused)[number] | undefined =>
    refused.find(({ inputsHash }) => inputsHash === inputs.hash);
  const postponed = windowWait(snapshot) || driven.steps.some((step) => refusalOf(step)?.policyHash);
  return [...((postponed && driven.meanwhile) || []), ...driven.steps].find((step) => !refusalOf(step));
}

/** Why the guard did not let new inputs of Cluster API's be applied at once, if it did not. */
export function drivenRefusal({ driven, record }: Snapshot): string | undefined {
  const byGuard = record.refused?.filter(({ policyHash }) => !policyHash);
  return byGuard?.find(({ inputsHash }) => driven?.steps.some(({ inputs }) => inputs.hash === inputsHash))?.why;
}

export function drivenDue(snapshot: Snapshot): Start | Wait | undefined {
  const step = drivenStep(snapshot);
  if (!step) return undefined;
  const decision = startOrWait(snapshot, {
    op: "apply",
    reason: "InputsChanged",
    inputs: step.inputs,
    driven: step.kind,
    rollout: step.rollout,
  });
  // An edit may be what fixes a step that keeps failing, and can be planned for approval while a rollout waits.
  const { desired, driven } = snapshot;
  const edited = desired?.rendered && desired.rendered.hash !== driven?.finalHash;
  return ["Backoff", "WaitingForChangeWindow"].includes(decision.reason) && edited ? undefined : decision;
}
