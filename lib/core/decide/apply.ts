import { ANNOTATION } from "../../api/keys.ts";
import type { InputsRecord } from "../record.ts";
import type { Snapshot } from "../snapshot.ts";
import { ownState } from "../state-verdict.ts";
import { type Check, RECHECK, wait } from "./decision.ts";
import { launch } from "./launch.ts";

/** Why an apply is due, if one is. */
export function applyCause(snapshot: Snapshot): "FirstApply" | "InputsChanged" | "LastApplyFailed" | undefined {
  const { role, record, desired } = snapshot;
  const applied = ownState(snapshot)?.inputsHash;
  if (!applied) return "FirstApply";
  if (role.mutable && desired?.rendered && desired.rendered.hash !== applied) return "InputsChanged";
  return record.verdicts.apply?.ok === false ? "LastApplyFailed" : undefined;
}

/** The recorded plan, as long as it is a plan of the current inputs. */
export function waitingPlan({ record, desired }: Snapshot): InputsRecord["plan"] {
  const current = desired?.rendered?.hash;
  return current === undefined || record.plan?.inputsHash === current ? record.plan : undefined;
}

export const applyDue: Check = (snapshot) => {
  const { role, record, desired, ref, now } = snapshot;
  const cause = applyCause(snapshot);
  if (desired?.problem && (cause || role.mutable)) {
    return wait("DependenciesNotReady", desired.problem.message, {
      wanted: "apply",
      until: desired.recheck ? now + RECHECK : undefined,
    });
  }
  // What was applied once must not be applied again with other inputs, unless its kind is mutable.
  const inputs = role.mutable || cause === "FirstApply" ? desired?.rendered : record.inputs;
  if (!cause || !inputs) return undefined;
  const plan = waitingPlan(snapshot);
  if (plan) {
    const command = `kubectl -n ${ref.namespace} annotate --overwrite ${ref.kind.toLowerCase()} ${ref.name} ${ANNOTATION.approveDestructivePlan}=${plan.hash}`;
    const message = `The plan would delete or replace ${plan.destroy} of the resources; see status.plan. Change the inputs, or approve it: ${command}`;
    return wait("AwaitingApproval", message, { wanted: "apply" });
  }
  return launch(snapshot, "apply", cause, inputs);
};
