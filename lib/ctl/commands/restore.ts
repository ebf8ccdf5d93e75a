import { ANNOTATION } from "../../api/keys.ts";
import { hasAnnotation } from "../../kube/resource.ts";
import { conditionOf } from "../../workspace/status/conditions.ts";
import type { Ctl } from "../context.ts";
import { pauseWarning } from "../mutation/brakes.ts";
import { restored } from "../mutation/goal.ts";
import { patchPlan } from "../mutation/patch-plan.ts";
import type { Plan } from "../mutation/plan.ts";
import { findTarget } from "../refs.ts";
import { compareStates } from "../state/compare.ts";
import { Shelf } from "../state/shelf.ts";
import { forgettingWarning, swapDetails } from "../views/state.ts";

export async function restore(ctl: Ctl, text: string, serial: number): Promise<Plan> {
  const target = await findTarget(ctl, text);
  const { name, object, adapter } = target;
  const shelf = await Shelf.open(ctl, target);
  const backup = shelf.backup(serial);
  const current = await shelf.currentOrNone();
  const difference = compareStates(current, await shelf.read(serial));
  const failed = conditionOf(object.status, "RestoreJobSucceeded")?.reason === "RestoreFailed";
  const again = failed && object.metadata.annotations?.[ANNOTATION.restoreState] === String(serial);
  const reapplied =
    adapter.mutable && !hasAnnotation(object, ANNOTATION.hold) && backup.inputsHash !== shelf.inputsHash;
  const hold = ctl.suggest(ctl.namespace).ctl("cancel", name);
  return patchPlan(
    target,
    { annotations: { [ANNOTATION.restoreState]: String(serial), ...(again && { [ANNOTATION.run]: "retry" }) } },
    {
      reason: "RestoreRequested",
      summary: `Restore the state of ${name} to serial ${serial}, taken ${backup.takenAt}.`,
      already: `that restore of ${name} has been asked for`,
      details: swapDetails(difference),
      warnings: [
        ...(current ? [] : ["The current state cannot be read, so what it would forget is not known."]),
        ...forgettingWarning(difference),
        ...(reapplied
          ? [`If the inputs have changed since, they are applied right after. To look first, hold it: ${hold}`]
          : []),
        ...pauseWarning(ctl, target),
      ],
      goals: [restored(target)],
    },
    ({ status }) => [status?.observedStateSerial, status?.activeJob?.operation === "apply"],
  );
}
